// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

void error_describe(struct error *err, int cause, const char *format, ...)
{
	char text[sizeof(err->message) - 128], reason[120];
	va_list args;

	/* Through a copy, so that an argument may be the previous message. */
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(err->message, sizeof(err->message), "%s%s%.120s", text, cause ? ": " : "",
		 cause ? strerror_r(-cause, reason, sizeof(reason)) : "");
	err->hint[0] = '\0';
}

void error_add_context(struct error *err, const char *format, ...)
{
	char context[sizeof(err->message) / 2], cause[sizeof(err->message) / 2 - 2];
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	snprintf(cause, sizeof(cause), "%.*s", (int)sizeof(cause) - 1, err->message);
	snprintf(err->message, sizeof(err->message), "%s: %s", context, cause);
}

void error_hint(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->hint, sizeof(err->hint), format, args);
	va_end(args);
}

void error_print(const struct error *err)
{
	log_error("%s", err->message);
	if (err->hint[0])
		log_hint("%s", err->hint);
}
