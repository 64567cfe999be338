/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Warnings about a recording: shown when they arise, and kept for whoever reads it. Any thread. */
#pragma once

#include <pthread.h>

#include "base/macros.h"
#include "perfdata/manifest.h"

struct note {
	const char *format;
	char *text;
};

struct notes {
	pthread_mutex_t lock;
	VEC(struct note) items;
};

void notes_init(struct notes *notes);
void notes_deinit(struct notes *notes);

/* Only the first call with a given format counts. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);

int notes_copy_to(struct notes *notes, struct manifest *manifest);
