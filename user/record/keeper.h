/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The keeper: a thread for all that touches the target's files and /proc, either of which can be
 * slow. It describes processes that were there before tracing, and finds build ids that the kernel
 * did not give.
 */
#pragma once

#include "base/vec.h"
#include "record/describe.h"
#include "record/mapped_file.h"
#include "record/notes.h"
#include "record/sink.h"

struct keeper;

struct keeper_opts {
	struct sink *sink;
	struct notes *notes;
};

/* Work that is collected, and then handed over in one go. Zero-initialized, it is empty. */
struct keeper_jobs {
	VEC(struct describe_request) processes;
	struct buf mappings; /* MMAP2 records */
};

void keeper_jobs_deinit(struct keeper_jobs *jobs);
void keeper_jobs_describe(struct keeper_jobs *jobs, uint32_t pid, uint32_t tid,
			  uint64_t stack_start, uint64_t time_ns);
/* For each MMAP2 before it is written, which this may complete. */
void keeper_jobs_mapped(struct keeper_jobs *jobs, struct keeper *keeper,
			struct perf_record_mmap2 *record);

int keeper_new(const struct keeper_opts *opts, struct keeper **out, struct error *err);
/* If its thread is stuck in the kernel, it is cut off from the sink and left behind. */
void keeper_free(struct keeper *keeper);

/* Empties jobs. Also returns an earlier failure of the keeper's own. */
int keeper_submit(struct keeper *keeper, struct keeper_jobs *jobs);

/* Waits until all submitted work is done. Returns false if it stops making progress. */
bool keeper_sync(struct keeper *keeper);
