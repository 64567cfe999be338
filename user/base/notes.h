/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Warnings gathered for whoever shows the result. Zero-initialized, there are none. */
#pragma once

#include "base/macros.h"
#include "base/vec.h"

struct notes {
	char **items; /* untrusted text */
	size_t count, capacity;
};

void notes_deinit(struct notes *notes);
/* Out of memory, it logs the note instead. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);
/* Logs each as a warning, and forgets it. */
void notes_flush(struct notes *notes);
