/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The keeper: a thread for all that touches the target's files and /proc, either of which can be
 * slow. It describes processes that were there before tracing, finds build ids that the kernel did
 * not give, keeps binaries and JIT maps, and looks for titles.
 */
#pragma once

#include "hytrace/notice.h"
#include "record/assets/bundle.h"
#include "record/disk/output_dir.h"
#include "record/core/sink.h"
#include "runtimes/runtime.h"

struct keeper;

struct keeper_opts {
	struct sink *sink;
	struct notes *notes;
	const struct output_dir *dir; /* NULL to keep nothing */
	enum bundle_mode bundle;
	const char *container; /* the one that is the target, or "" */
	unsigned int open_files;
	bool wants_unwind_tables, wants_argv;
};

/* The descriptors that a keeper takes beside its open_files. */
#define KEEPER_EXTRA_FDS (ROOTS_MAX_HELD / 2 + 2)

/* Borrows the sink, the notes and the directory. */
int keeper_new(const struct keeper_opts *opts, struct keeper **out, struct error *err);
/* If its thread is stuck in the kernel, it is cut off from all that it borrows, and left behind. */
void keeper_free(struct keeper *keeper);

/*
 * Has each file that the target maps for execution offered to `take`, which returns whether it took
 * the descriptor. One that is mapped again and again is offered twice a second. NULL ends that.
 */
void keeper_offer_files(struct keeper *keeper, bool (*take)(void *context, int fd), void *context);

/* The same for each process that maps a library which runtime_is_library() knows. */
void keeper_offer_processes(struct keeper *keeper,
			    void (*meet)(void *context, const struct runtime_process *process),
			    void *context);

/* These collect work in `jobs`, in time order. */
enum keeper_news {
	KEEPER_PROCESS,	 /* a process has joined, or has run exec */
	KEEPER_DESCRIBE, /* the same, and its maps are needed, as of the notice's time */
	KEEPER_GONE,
};

void keeper_add_news(struct buf *jobs, enum keeper_news news, const struct hy_track_notice *notice);
/* Also completes the record, and appends it to `track`. */
void keeper_add_mapping(struct keeper *keeper, struct buf *jobs, struct perf_record_mmap2 *record,
			struct buf *track);

/* Empties jobs. Also returns an earlier failure of the keeper's own. */
int keeper_submit(struct keeper *keeper, struct buf *jobs);

enum keeper_goal {
	KEEPER_DESCRIBED, /* all submitted processes are described */
	KEEPER_CURRENT,	  /* and all files are copied as they are now */
	KEEPER_FINISHED,  /* and no more will come */
};

/* Waits for it, unless the keeper stops making progress. */
void keeper_sync(struct keeper *keeper, enum keeper_goal goal);

int keeper_copy_containers(struct keeper *keeper, struct manifest *manifest);
