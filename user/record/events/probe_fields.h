/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The record of a probe: its format, and the plan that fetches what is not in a register. */
#pragma once

#include "record/events/event.h"
#include "record/events/probe_scope.h"

/*
 * Adds a place to the probe, which is the list's last event, with the fields of the scope and those
 * in event->probe_fields. The first place gives it its format. Returns -EINVAL for a wrong field.
 */
int probe_fields_add_site(struct event_list *list, const struct probe_scope *scope,
			  struct probe_site site, struct error *err);
