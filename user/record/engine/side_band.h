/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's records of maps, names, births and exits, from a ring on each CPU, put in time
 * order. One thread at a time, except where it says otherwise.
 */
#pragma once

#include <stdatomic.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"
#include "sys/perf_ring.h"

struct side_band_opts {
	bool sees_machine; /* otherwise only the threads that it follows, and their descendants */
	bool with_data_maps;
	bool is_urgent;	   /* every record wakes the reader */
	size_t least_size; /* of each ring, if memory allows; may be 0 */
};

struct side_band_cpu {
	int fd;
	struct perf_ring ring;
};

/* A record, or a notice of the caller's, at `offset` in the stage. */
struct side_band_item {
	uint64_t time_ns;
	size_t offset;
	bool is_notice;
};

/* Zero-initialized, it can be deinitialized. */
struct side_band {
	struct side_band_opts opts;
	struct perf_event_attr attr;
	VEC(struct side_band_cpu) cpus;
	VEC(int) followers;
	atomic_bool *renewals; /* by CPU */
	int epoll_fd;
	void *epoll_data;
	struct buf stage;
	VEC(struct side_band_item) order;
	atomic_uint_fast64_t lost; /* records that did not fit; any thread */
	uint64_t lost_in_records, drops_of_closed;
	/* Before Linux 6.0 there may then be a loss that is not counted yet. The caller clears it.
	 */
	bool was_full;
};

/* The rings start recording at once. */
int side_band_init(struct side_band *band, const struct side_band_opts *opts, struct error *err);
void side_band_deinit(struct side_band *band);

/* Adds the rings to an epoll set, edge-triggered. */
int side_band_watch(struct side_band *band, int epoll_fd, void *data);

/*
 * Follows a thread, now or from its exec on, and the threads or all the tasks that descend from it.
 * That takes a descriptor for each CPU until the end.
 */
int side_band_follow(struct side_band *band, pid_t tid, bool from_exec, bool with_processes);

/* The locked memory that the rings take. */
size_t side_band_size(const struct side_band *band);

/* For a CPU that has come online; the next side_band_clear() sees to it. Any thread. */
void side_band_renew_cpu(struct side_band *band, int cpu);

/* Room in the stage for a notice, or NULL. */
void *side_band_stage_notice(struct side_band *band, uint64_t time_ns, size_t size);
/*
 * Stages the records up to that time whose type has its bit set, and a LOST record for any that did
 * not fit, and sorts `order`.
 */
void side_band_stage(struct side_band *band, uint64_t horizon_ns, uint64_t types);
/* Empties the stage. Returns a failure since the last call. */
int side_band_clear(struct side_band *band);
