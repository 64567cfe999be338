/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The manifest: what a recording says about itself beyond perf's header. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "perfdata/pauses.h"

struct manifest_container {
	uint64_t cgroup_id;
	char *id;
	char *name; /* may be NULL */
};

/* Of the files when the recording was finished; 0 if unknown. */
struct manifest_sizes {
	uint64_t data_bytes; /* of all data.* */
	uint64_t track_bytes, table_bytes;
};

/* A flight recorder's: the time up to the end in which no thread lacks any of its samples. */
struct manifest_window {
	uint64_t start_ns;	 /* 0 if it is the whole recording */
	uint64_t samples_before; /* the last ones of threads that have had few since */
};

/* Owns its strings, which are untrusted once read. Zero-initialized, it is empty. */
struct manifest {
	bool finished;
	bool without_bpf; /* so the start of any new thread may be missing */
	uint64_t start_ns, end_ns;
	uint64_t wall_start_ns;	 /* CLOCK_REALTIME at start_ns */
	char *target;		 /* in words; may be NULL */
	uint64_t lost_unplaced;	 /* lost samples that no row of the thread table counts */
	uint64_t lost_track;	 /* maps and names, of any process, that the track rings dropped */
	uint64_t lost_notices;	 /* births, execs and exits that did not fit a ringbuf */
	uint64_t missed_threads; /* with BPF they have no row; without, one that says so */
	char *loss_remedy;	 /* what would have kept the lost samples; may be NULL */
	struct manifest_sizes sizes;
	struct manifest_window window;
	struct pauses pauses;
	VEC(char *) notes; /* warnings that whoever reads the recording should see */
	VEC(struct manifest_container) containers;
};

/* The length of its window. */
static inline uint64_t manifest_window_ns(const struct manifest *manifest)
{
	uint64_t start_ns = manifest->window.start_ns;

	return manifest->end_ns > start_ns ? manifest->end_ns - start_ns : 0;
}

#define HINT_FOR_NO_RECORDING "make a recording with `hytrace record`, or name one with -i"

/* What would have avoided each kind of loss. They follow a semicolon or "hint: ". */
#define REMEDY_FOR_TRACK \
	"record with -m 4M or more, which enlarges the rings for maps and names too"
#define REMEDY_FOR_NOTICES \
	"record with more readers (--threads=N): each has a BPF ringbuf of its own"
#define REMEDY_FOR_NO_BPF \
	"record with sudo, on a kernel with BTF; `hytrace doctor` tells what is lacking"
const char *manifest_remedy_for_samples(const struct manifest *manifest);

static inline const char *remedy_for_missed_threads(bool without_bpf)
{
	return without_bpf ? REMEDY_FOR_NO_BPF : REMEDY_FOR_NOTICES;
}

/* Adds a copy. Returns 0 or -ENOMEM. */
int manifest_add_note(struct manifest *manifest, const char *text);
bool manifest_has_note(const struct manifest *manifest, const char *text);
void manifest_deinit(struct manifest *manifest);

/*
 * dir_fd is the recording, and path its name for messages. Returns -ENOENT if there is no
 * manifest, as in perf's own directories, and -EPROTO for a later format version.
 */
int manifest_read(int dir_fd, const char *path, struct manifest *out, struct error *err);

/* own_dir_fd is the recording's RECORDING_OWN_DIR. Replaces the file in one step. */
int manifest_write(const struct manifest *manifest, int own_dir_fd);

/* The container that a cgroup belongs to, or NULL. */
const char *manifest_container_of(const struct manifest *manifest, uint64_t cgroup_id);
