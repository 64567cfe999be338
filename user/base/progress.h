/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A percentage on the status line, for work that turns out to be long. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *label; /* NULL shows nothing */
	uint64_t total;
	_Atomic uint64_t done, next_draw_ns;
	atomic_bool drawn;
};

void progress_init(struct progress *progress, const char *label, uint64_t total);
/* Erases it. */
void progress_deinit(struct progress *progress);
/* From any thread. It reads the clock, so call it per batch. */
void progress_add(struct progress *progress, uint64_t amount);
