/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The times in which a recording's events were disabled, by -D or --control. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct pause {
	uint64_t from_ns, to_ns; /* to_ns is UINT64_MAX while it lasts */
	uint64_t earlier_ns;	 /* the sum of those before it */
};

/* Zero-initialized, there are none. */
struct pauses {
	VEC(struct pause) spans; /* in order, and apart */
};

void pauses_deinit(struct pauses *pauses);

/*
 * Passes over a span that does not follow the last one, and over more than a manifest can hold.
 * Returns 0 or -ENOMEM.
 */
int pauses_add(struct pauses *pauses, uint64_t from_ns, uint64_t to_ns);
/* Ends the one that lasts, if one does. */
void pauses_resume(struct pauses *pauses, uint64_t now_ns);
/* How many starts and ends there have been. */
size_t pauses_changes(const struct pauses *pauses);

/* How much of a span lies in pauses. */
uint64_t pauses_within(const struct pauses *pauses, uint64_t from_ns, uint64_t to_ns);
