/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Diagnostics on stderr, a line a call, from any thread. Control characters and invalid UTF-8 are
 * escaped, so untrusted text may be passed as it is.
 */
#pragma once

#include "base/macros.h"

enum log_level {
	LOG_QUIET, /* errors, hints and warnings */
	LOG_NORMAL,
	LOG_VERBOSE,
};

void log_set_level(enum log_level level);
enum log_level log_get_level(void);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_hint(const char *format, ...) PRINTF_LIKE(1);
void log_warn(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);

/* One line that each call redraws and any other message erases. Shown only on a terminal. */
void log_status(const char *format, ...) PRINTF_LIKE(1);
void log_status_clear(void);
/* Leaves the line as it is: somebody else has written to the terminal since. */
void log_status_abandon(void);
