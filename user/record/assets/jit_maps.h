/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies of the /tmp/perf-PID.map files in which JIT compilers name their code. One thread at a
 * time.
 */
#pragma once

#include <sys/stat.h>

#include <stdint.h>

#include "base/u64map.h"
#include "record/assets/roots.h"
#include "record/core/notes.h"

struct jit_maps {
	int own_dir_fd;		  /* the recording's RECORDING_OWN_DIR; -1 to keep none */
	unsigned int max_sources; /* each takes three descriptors */
	struct notes *notes;
	const struct roots *roots;
	struct u64map sources; /* by pid */
	uint64_t size;
};

void jit_maps_deinit(struct jit_maps *maps);

/* What was learnt of a process while it lived. News of its code can take longer than its life. */
struct jit_process {
	uint32_t pid, parent;
	uint32_t inner_pid;	 /* what it calls itself */
	uint32_t foreign_mounts; /* as in struct hy_track_notice */
	uid_t owner;
	uint64_t birth_ns; /* 0 if it was not seen */
};

/* One of its threads has mapped anonymous code, so it may write a map. */
void jit_maps_add(struct jit_maps *maps, const struct jit_process *process, uint32_t tid);
/* Copies its last entries, and forgets it. death_ns is 0 if it lives on. */
void jit_maps_remove(struct jit_maps *maps, uint32_t pid, uint64_t death_ns);

/* Copies what has been added to any of them. */
void jit_maps_update(struct jit_maps *maps);
/* The same for the last time, with notes of what was left out. */
void jit_maps_finish(struct jit_maps *maps);

/* Another user's file, or one left by an earlier process with this pid, would give wrong names. */
bool jit_map_is_own(const struct stat *status, uid_t owner, uint64_t birth_wall_ns);
