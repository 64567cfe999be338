/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies of the files in which JIT compilers name their code: /tmp/perf-PID.map and jit-PID.dump.
 * Both go into one map for each pid, with marks of time. One thread at a time.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/u64map.h"
#include "perfdata/format.h"
#include "record/assets/roots.h"
#include "record/core/notes.h"

/* For a live view. It is followed by `size` bytes that continue the map of this pid. */
struct jit_news {
	uint32_t pid, size;
	uint64_t ended_ns; /* 0 while the process is traced */
};

struct jit_maps {
	int own_dir_fd;		  /* the recording's RECORDING_OWN_DIR; -1 to keep none */
	struct buf *news;	  /* may be NULL */
	unsigned int max_sources; /* each takes four descriptors */
	struct notes *notes;
	const struct roots *roots;
	struct u64map sources, copies; /* by pid */
	struct u64map leftovers;       /* what earlier processes wrote, by file */
	uint64_t size, due_ns;
	bool has_advised;
};

void jit_maps_deinit(struct jit_maps *maps);

/* What was learnt of a process while it lived. News of its code can take longer than its life. */
struct jit_process {
	uint32_t pid, parent;
	uint32_t inner_pid;	 /* what it calls itself */
	uint32_t foreign_mounts; /* as in struct hy_track_notice */
	uid_t owner;
	uint64_t birth_ns; /* 0 if it was not seen */
	bool is_node;
};

/* Whether a process that maps this file is Node. */
bool jit_is_node(const char *path);

/* One of its threads has mapped anonymous code, so it may write a map. Borrows the process. */
void jit_maps_add(struct jit_maps *maps, const struct jit_process *process, uint32_t tid);
/* It has mapped a jitdump, which is how it tells a profiler where that is. */
void jit_maps_add_dump(struct jit_maps *maps, const struct jit_process *process,
		       const struct perf_record_mmap2 *record);
/* It has died, or has left the target. Copies its last entries, and forgets it. */
void jit_maps_remove(struct jit_maps *maps, uint32_t pid, uint64_t time_ns, bool has_died);

/* Copies what has been added to those that are due, or to all. Returns when the next is due. */
uint64_t jit_maps_update(struct jit_maps *maps, bool is_thorough);
/* The same for the last time, with notes of what was left out. */
void jit_maps_finish(struct jit_maps *maps);
