/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Getting round the kernel's limits on return probes, or telling of them. See bpf/returns.h. */
#pragma once

#include "hytrace/control.h"
#include "record/core/notes.h"
#include "record/events/event.h"

/* Chooses the kretprobes that fexit stands in for, and finds what it takes to watch the others. */
void return_probes_configure(const struct event_list *list, struct notes *notes,
			     struct hy_config *config);

/* The number of the fexit program that stands in for the event at `index`, or -1. */
int return_probes_fexit(const struct hy_config *config, size_t index);

/* Names the limits that have been met so far. It may be called again and again. */
void return_probes_note_limits(const struct hy_control *control, struct notes *notes);
/* For the end: tells of the missed returns that no count of losses has. */
void return_probes_note_unjudged(const struct hy_control *control, struct notes *notes);
