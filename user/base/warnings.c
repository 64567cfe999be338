// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

void warnings_deinit(struct warnings *warnings)
{
	vec_for_each(note, warnings)
		free(*note);
	vec_deinit(warnings);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
	char text[1024], *copy;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	copy = strdup(text);
	if (copy && !vec_push(warnings, copy))
		return;
	free(copy);
	log_warn("%s", text);
}

void warnings_flush(struct warnings *warnings)
{
	vec_for_each(note, warnings)
		log_warn("%s", *note);
	warnings_deinit(warnings);
}
