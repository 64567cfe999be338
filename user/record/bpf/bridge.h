/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The perf events that run the bridge's programs: one for each tracepoint, one per CPU otherwise.
 */
#pragma once

#include "record/bpf/programs.h"

struct bridge;

/* Borrows both. The per-CPU events start out running. */
int bridge_new(const struct programs *programs, const struct event_list *events,
	       struct bridge **out, struct error *err);
void bridge_free(struct bridge *bridge);

/* For a CPU that has come online. Any thread. */
int bridge_renew_cpu(struct bridge *bridge, int cpu);

/*
 * The per-CPU events that rings can stand in for would only double the interrupts of threads that
 * have rings, so they run only while somebody holds them. The creator has the first hold. Any
 * thread.
 */
void bridge_hold_timers(struct bridge *bridge);
void bridge_release_timers(struct bridge *bridge);
