/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies of the /tmp/perf-PID.map files in which JIT compilers name their code. One thread at a
 * time.
 */
#pragma once

#include <sys/stat.h>

#include <stdint.h>

#include "base/u64map.h"
#include "record/core/notes.h"

struct jit_maps {
	int own_dir_fd;		  /* the recording's RECORDING_OWN_DIR; -1 to keep none */
	unsigned int max_sources; /* each takes three descriptors */
	struct notes *notes;
	struct u64map sources; /* by pid */
	uint64_t size;
};

void jit_maps_deinit(struct jit_maps *maps);

/*
 * The process has mapped anonymous code, so it may write a map. inner_pid is what it calls itself.
 */
void jit_maps_add(struct jit_maps *maps, uint32_t pid, uint32_t tid, uint32_t inner_pid);
/* Copies its last entries, and forgets it. */
void jit_maps_remove(struct jit_maps *maps, uint32_t pid);

/* Copies what has been added to any of them. */
void jit_maps_update(struct jit_maps *maps);

/* Another user's file, or one left by an earlier process with this pid, would give wrong names. */
bool jit_map_is_own(const struct stat *status, uid_t owner, uint64_t birth_wall_ns);
