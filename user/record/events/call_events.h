/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of `hytrace trace` and `--syscalls`. */
#pragma once

#include "calls/call_plan.h"
#include "record/events/event.h"

/* Adds all of enum hy_call_event, and their plans. Borrows opts. */
int call_events_add(struct event_list *list, const struct call_opts *opts, struct error *err);
