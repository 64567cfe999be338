/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Warnings gathered for whoever shows the result. Zero-initialized, there are none. */
#pragma once

#include "base/macros.h"
#include "base/vec.h"

struct warnings {
	char **items; /* untrusted text */
	size_t count, capacity;
};

void warnings_deinit(struct warnings *warnings);
/* Out of memory, it logs the note instead. */
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2);
/* Logs each as a warning, and forgets it. */
void warnings_flush(struct warnings *warnings);
