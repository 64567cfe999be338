/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that a view leaves out for having no samples, named in one line. */
#pragma once

#include "base/buf.h"
#include "perfdata/attr_table.h"

/* Zero-initialized, it is empty. */
struct empty_events {
	VEC(const struct attr_entry *) events;
};

void empty_events_deinit(struct empty_events *empty);

/* Passes over an event that only carries maps and names. Returns 0 or -ENOMEM. */
int empty_events_add(struct empty_events *empty, const struct attr_entry *event);

/* Appends "no samples of A, B, C and 12 more events", which is untrusted text; or nothing. */
void empty_events_describe(const struct empty_events *empty, struct buf *out);
