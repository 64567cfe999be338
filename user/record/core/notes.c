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

void notes_init_relay(struct notes *notes, struct notes *to)
{
	notes_init(notes);
	notes->is_relay = true;
	notes->relays_to = to;
}

void notes_cut_relay(struct notes *notes)
{
	pthread_mutex_lock(&notes->lock);
	notes->relays_to = NULL;
	pthread_mutex_unlock(&notes->lock);
}

static void keep(struct notes *notes, const char *format, const char *text)
{
	struct note note = { .format = format };
	size_t alike = 0;

	vec_for_each(other, &notes->items) {
		if (!strcmp(other->text, text))
			return;
		alike += other->format == format;
	}
	if (alike > NOTES_OF_ONE_KIND ||
	    asprintf(&note.text, "%s%s", text,
		     alike < NOTES_OF_ONE_KIND ? ""
					       : " (further warnings like this are left out)") < 0)
		return;
	log_warn("%s", note.text);
	if (vec_push(&notes->items, note))
		free(note.text);
}

static void add(struct notes *notes, const char *format, const char *text)
{
	pthread_mutex_lock(&notes->lock);
	if (!notes->is_relay)
		keep(notes, format, text);
	else if (notes->relays_to)
		add(notes->relays_to, format, text);
	pthread_mutex_unlock(&notes->lock);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return;
	add(notes, format, text);
	free(text);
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
