/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events that the kernel counts: software, hardware, cache, raw and PMU events, and breakpoints. */
#pragma once

#include "record/events/event.h"

/* Returns -ENOENT, and leaves err, if the name is none of them. */
int counter_add(struct event_list *list, const char *name, struct error *err);

/*
 * Calls visit with each name that needs no parameters, whether or not this machine has the event.
 */
void counter_for_each(void (*visit)(const char *name, const char *kind, void *context),
		      void *context);

/* Why the kernel refused the event with `cause`. Returns cause. */
int counter_explain(const struct event *event, int cause, struct error *err);
