/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Warnings about a recording: shown when they arise, and kept for whoever reads it. Any thread. */
#pragma once

#include <pthread.h>

#include "base/macros.h"
#include "perfdata/manifest.h"

/* Notes with one format are of one kind. Some name a thread or a path, so there may be no end. */
#define NOTES_OF_ONE_KIND 5

struct note {
	const char *format;
	char *text;
};

struct notes {
	pthread_mutex_t lock;
	VEC(struct note) items;
	bool is_relay;
	struct notes *relays_to; /* NULL once it is cut off */
};

void notes_init(struct notes *notes);
void notes_deinit(struct notes *notes);

/*
 * For a thread that may outlive `to`: notes that keep nothing, and pass each note on. Once
 * notes_cut_relay() has returned, they drop it instead, and `to` may go.
 */
void notes_init_relay(struct notes *notes, struct notes *to);
void notes_cut_relay(struct notes *notes);

/* A text counts once. Past NOTES_OF_ONE_KIND, a last note says that the rest are left out. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);

int notes_copy_to(struct notes *notes, struct manifest *manifest);
