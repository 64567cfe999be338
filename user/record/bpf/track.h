/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The track: maps, names and kernel symbols from a small ring on each CPU, and births and exits
 * from BPF. The rings see the whole machine; only what concerns members goes to the sink.
 */
#pragma once

#include "record/engine/engine.h"
#include "record/bpf/programs.h"

struct track;

/* Borrows both. The rings start recording at once. */
int track_new(const struct engine_host *host, struct programs *programs, struct track **out,
	      struct error *err);
void track_free(struct track *track);

/* Adds its descriptors to an epoll set, with the track as data. */
int track_watch(struct track *track, int epoll_fd);

/* For a CPU that has come online; the next drain sees to it. Any thread. */
void track_renew_cpu(struct track *track, int cpu);

/* Passes on all that happened before the call. One thread at a time. */
int track_drain(struct track *track);

/* Records, of any process, that did not fit the rings. Any thread. */
uint64_t track_lost(const struct track *track);
