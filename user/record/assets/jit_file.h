/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows a map or a jitdump while a JIT writes it, and turns what is new into lines of the
 * recorder's map, with their times. The file is hostile.
 */
#pragma once

#include <sys/stat.h>

#include "symbols/jit_dump.h"

/* How far a file has been read. */
struct jit_place {
	uint64_t offset;
	uint64_t hash; /* of the bytes just before, to tell an appended file from a rewritten one */
	uint64_t file_size, file_time_ns; /* what the file had then */
};

/* With an fd of -1 and zeros, it has no file. */
struct jit_file {
	int fd;
	bool is_dump;
	bool has_failed; /* set by the caller, to have no more read */
	struct jit_place place;
	uint64_t bytes_read;
	uint64_t looked_ns;	  /* when it was last seen not to have what comes next */
	struct jit_window window; /* in which the bytes that are being read were written */

	/* Of a map. */
	struct jit_window rewritten; /* from the last write before that, until it is surely over */
	bool wants_open_line, has_open_line; /* the last one, which has no newline yet */
	bool has_bad_lines;

	/* Of a dump. */
	struct jit_dump dump;
	bool is_rewritten;
	int64_t clock_shift_ns;
	uint64_t birth_ns;
};

void jit_file_deinit(struct jit_file *file);

/* Both take fd, in place of any earlier one. leftover is where others' lines end; may be NULL. */
void jit_file_set_map(struct jit_file *file, int fd, const struct stat *status,
		      const struct jit_place *leftover);
void jit_file_set_dump(struct jit_file *file, int fd, uint32_t pid, uint64_t birth_ns);

/* Returns whether there is anything to read. Unless is_thorough, half a line is given time. */
bool jit_file_look(struct jit_file *file, bool is_thorough);
/* Appends a part of that to `lines`. Returns 0, -EBADMSG, -EFBIG or an error of reading. */
int jit_file_read(struct jit_file *file, struct buf *lines, bool *has_more);

struct jit_place jit_file_end(int fd, const struct stat *status);
/* Whether nothing has been written since. */
bool jit_file_ends_at(const struct stat *status, const struct jit_place *place);
/* A file's time is rounded down. This is the latest that its last write can have been. */
uint64_t jit_file_written_by_wall_ns(const struct stat *status);
