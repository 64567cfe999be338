/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the files that belong to a recorded mapping, and no others. */
#pragma once

#include "base/buf.h"
#include "symbols/elf_file.h"

#define LOCATE_DEBUG_DIR "/usr/lib/debug"

struct locate_target;

/* How to reach the files of processes that still run. */
struct locate_live {
	const char *kept_dir; /* as in struct locate_opts */
	/* Only the very file that was mapped. Returns an fd or a negative errno. */
	int (*open_binary)(const struct locate_live *live, const struct locate_target *target);
	/* The recorder's copy so far, which only grows; NULL if there is none. */
	const struct buf *(*jit_map)(const struct locate_live *live, uint32_t pid);
};

/* Hears of each file that names are taken from, and of where below kept_dir it would be found. */
struct locate_witness {
	void (*found)(struct locate_witness *witness, const char *kept_name,
		      const struct elf_file *file);
};

struct locate_opts {
	const char
		*kept_dir; /* the recording's own binaries, in perf's cache layout; may be NULL */
	const char *symfs; /* a root to try before the real one; may be NULL */
	bool debuginfod;   /* ask the servers in $DEBUGINFOD_URLS for what is not found */
	const struct locate_live *live; /* NULL for a finished recording */
	struct locate_witness *witness; /* may be NULL */
};

/* The latest mapping of a file. */
struct locate_origin {
	uint32_t pid;
	uint64_t time_ns, start, end;
	uint64_t device; /* known only if there is no build id */
};

struct locate_target {
	const char *path;
	struct build_id id;	     /* may be empty */
	uint64_t inode;		     /* checked only if there is no id; 0 if unknown */
	struct locate_origin origin; /* only for locate_live */
};

/*
 * Each returns 0, or -ENOENT. It is -ESTALE instead if some other file is where this one should be.
 * locate_binary() may also return -EACCES, -ENOEXEC if it is not ELF, and -EINVAL if it is not a
 * regular file.
 */
int locate_binary(const struct locate_opts *opts, const struct locate_target *target,
		  struct elf_file **out);
/* binary is what locate_binary() found, or NULL. With -ESTALE, *out may still be a file that
 * has names and no DWARF. */
int locate_debug_file(const struct locate_opts *opts, const struct locate_target *target,
		      const struct elf_file *binary, struct elf_file **out);

/* The file that link names. `user` is the file that has the link, for the program at path. */
int locate_shared_file(const struct locate_opts *opts, const char *path,
		       const struct elf_file *user, const struct shared_link *link,
		       struct elf_file **out);

/* What an error of these, or of reading what they found, says of a file: "was not found". */
const char *locate_reason(int error);

/* Where perf's cache in the home directory would keep `leaf` for id. False if there is no home. */
bool locate_in_home_cache(const struct build_id *id, const char *leaf, char *out, size_t size);
