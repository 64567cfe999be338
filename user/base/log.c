// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define LINE_SIZE 4096

static enum log_level current_level = LOG_NORMAL;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool status_shown;

void log_set_level(enum log_level level)
{
	current_level = level;
}

enum log_level log_get_level(void)
{
	return current_level;
}

static void emit(const char *prefix, const char *text, bool is_status)
{
	pthread_mutex_lock(&lock);
	fprintf(stderr, "%s%s%s%s", status_shown ? ERASE_LINE : "", prefix, text,
		is_status ? "" : "\n");
	status_shown = is_status && text[0];
	pthread_mutex_unlock(&lock);
}

#define FORMAT_SAFELY(safe, format)                        \
	do {                                               \
		char raw[LINE_SIZE];                       \
		va_list args;                              \
		va_start(args, format);                    \
		vsnprintf(raw, sizeof(raw), format, args); \
		va_end(args);                              \
		text_escape(raw, safe, sizeof(safe));      \
	} while (0)

#define DEFINE_LOG(name, level, prefix)                \
	void name(const char *format, ...)             \
	{                                              \
		char text[LINE_SIZE];                  \
		if ((int)current_level < (int)(level)) \
			return;                        \
		FORMAT_SAFELY(text, format);           \
		emit(prefix, text, false);             \
	}

DEFINE_LOG(log_error, LOG_QUIET, "hytrace: ")
DEFINE_LOG(log_hint, LOG_QUIET, "hint: ")
DEFINE_LOG(log_warn, LOG_QUIET, "hytrace: warning: ")
DEFINE_LOG(log_info, LOG_NORMAL, "hytrace: ")
DEFINE_LOG(log_debug, LOG_VERBOSE, "hytrace: debug: ")

void log_status(const char *format, ...)
{
	struct winsize window;
	char text[LINE_SIZE];

	if (current_level < LOG_NORMAL || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	FORMAT_SAFELY(text, format);
	/* A line that wraps cannot be erased. */
	if (window.ws_col && strlen(text) >= window.ws_col)
		text[window.ws_col - 1] = '\0';
	emit("", text, true);
}

void log_status_clear(void)
{
	emit("", "", true);
}

void log_status_abandon(void)
{
	pthread_mutex_lock(&lock);
	status_shown = false;
	pthread_mutex_unlock(&lock);
}
