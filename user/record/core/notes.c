// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/core/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

void notes_init(struct notes *notes)
{
	*notes = (struct notes){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void notes_deinit(struct notes *notes)
{
	vec_for_each(note, &notes->items)
		free(note->text);
	vec_deinit(&notes->items);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	struct note note = { .format = format };
	bool known = false;
	va_list args;

	pthread_mutex_lock(&notes->lock);
	vec_for_each(other, &notes->items)
		known |= other->format == format;
	va_start(args, format);
	if (!known && vasprintf(&note.text, format, args) >= 0) {
		log_warn("%s", note.text);
		if (vec_push(&notes->items, note))
			free(note.text);
	}
	va_end(args);
	pthread_mutex_unlock(&notes->lock);
}

int notes_copy_to(struct notes *notes, struct manifest *manifest)
{
	int ret = 0;

	pthread_mutex_lock(&notes->lock);
	vec_for_each(note, &notes->items)
		ret = ret ?: manifest_add_note(manifest, note->text);
	pthread_mutex_unlock(&notes->lock);
	return ret;
}
