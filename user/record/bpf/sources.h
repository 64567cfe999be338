/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The perf events that run the BPF programs: one for each tracepoint or probe, or one per CPU. */
#pragma once

#include "record/bpf/programs.h"

struct sources;

/* Borrows both. The per-CPU events start out running. */
int sources_new(const struct programs *programs, const struct event_list *events,
		struct sources **out, struct error *err);
void sources_free(struct sources *sources);

/* For a CPU that has come online. Any thread. */
int sources_renew_cpu(struct sources *sources, int cpu);

/*
 * The per-CPU timers would only double the interrupts of threads that have their own, so they run
 * only while somebody holds them. The creator has the first hold. Any thread.
 */
void sources_hold_timers(struct sources *sources);
void sources_release_timers(struct sources *sources);
