/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BPF programs, loaded, and the memory that they share with the recorder. */
#pragma once

#include "base/error.h"
#include "hytrace/control.h"
#include "hytrace/watch.h"
#include "hytrace/matcher.h"
#include "record/events/event.h"
#include "record/core/notes.h"
#include "record/bpf/table_shelf.h"
#include "record/core/options.h"
#include "record/core/target.h"
#include "sys/bpf_ring.h"

struct programs_opts {
	const struct target *target;
	const struct event_list *events;
	const struct record_options *options;
	struct notes *notes;
	size_t smallest_ring; /* 0 for no rings */
};

struct programs {
	struct hy_config config;
	struct hy_control *control;
	struct bpf_ring ringbufs[HY_MAX_READERS + 1]; /* each reader's, then the track's */
	struct hy_slot *slots;
	struct hy_matcher *matchers;
	struct hy_watch *watch;
	struct hytrace_bpf *skeleton;
	struct table_maps tables; /* its descriptors are the skeleton's */
	int anchor_fd;
	int tick_fd; /* unless it is -1, the skeleton has only a stand-in for hytrace_tick */
};

/* Loads the programs, and attaches none. */
int programs_new(const struct programs_opts *opts, struct programs **out, struct error *err);
void programs_free(struct programs *programs);

/* For a program that the kind of some event names. */
int programs_fd_of(const struct programs *programs, const char *name);

int programs_map_fd(const struct programs *programs, const char *name);

/* Gives BPF the perf event of the ring in this slot; with -1, takes it away. */
int programs_set_ring(const struct programs *programs, uint32_t slot, int perf_fd);

/* Gives BPF the perf event to read on one CPU, for the counter with this index. */
int programs_set_counter(const struct programs *programs, size_t event, int cpu, int perf_fd);
/* Charges what they have counted since the last switch to the threads that are running. */
void programs_read_counters(const struct programs *programs);

/*
 * Attaches the programs that take no perf event. The sources must be attached first, so that a
 * tracepoint which both use records a thread's last hit before the thread ends.
 */
int programs_attach(struct programs *programs, struct error *err);

/* Hits, of any task, for which the kernel did not run our program because another was running. */
uint64_t programs_skipped_hits(const struct programs *programs, const struct event_list *list);

/* Tells BPF which cgroup is the target or, if it does not exist yet, how to know it. */
void programs_set_cgroup(struct programs *programs, const struct cgroup_target *cgroup);

/* Visits every task once. Then control->scan_changes and scan_members tell what it found. */
int programs_scan(struct programs *programs, enum hy_scan scan);
/* If system calls are decoded, records the entries of those that members are asleep in. */
int programs_find_blocked_calls(struct programs *programs);
