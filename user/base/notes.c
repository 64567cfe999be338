// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

void notes_deinit(struct notes *notes)
{
	vec_for_each(note, notes)
		free(*note);
	vec_deinit(notes);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	char text[1024], *copy;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	copy = strdup(text);
	if (copy && !vec_push(notes, copy))
		return;
	free(copy);
	log_warn("%s", text);
}

void notes_flush(struct notes *notes)
{
	vec_for_each(note, notes)
		log_warn("%s", *note);
	notes_deinit(notes);
}
