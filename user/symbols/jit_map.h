/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perf-<pid>.map, in which a JIT compiler names its code: "START SIZE name" in hex, a line each.
 * The recorder's copy also has marks, lines that say when the entries hold (docs/format.md).
 */
#pragma once

#include "base/buf.h"
#include "symbols/symtab.h"

#define JIT_MAP_MAX_SIZE (1ULL << 30)
#define JIT_NAMELESS "[generated code]"

struct jit_entry {
	uint64_t start, size;
	const char *name; /* in the line; not terminated */
	size_t name_length;
};

/*
 * line is without its newline. Spaces and tabs may come before and between the fields, and 0x
 * before a number. Returns false if it is no entry.
 */
bool jit_map_parse_line(const char *line, size_t length, struct jit_entry *out);

/*
 * Whether a last line with no newline counts, in a JIT's own file of this size. A buffered writer
 * flushes whole blocks, and so leaves half a name at the end of one.
 */
static inline bool jit_map_ends_whole(uint64_t file_size)
{
	return file_size % 4096;
}

/* Something happened between these two moments, which may be the same. */
struct jit_window {
	uint64_t after_ns, by_ns;
};

/* Each appends one line. A time holds for the entries and moves that follow it. */
void jit_map_add_entry(struct buf *map, const struct jit_entry *entry);
void jit_map_add_move(struct buf *map, uint64_t from, uint64_t to, uint64_t size);
void jit_map_add_time(struct buf *map, struct jit_window window);
void jit_map_add_birth(struct buf *map, uint64_t time_ns);
void jit_map_add_end(struct buf *map, uint64_t time_ns);

/* The names of the processes that had one pid, through time. Zero-initialized, it is empty. */
struct jit_map {
	struct symtab symbols; /* each tag is an index in `arrivals` */
	VEC(struct jit_arrival {
		struct jit_window window;
		size_t life;
	})
	arrivals;
	VEC(struct jit_life {
		uint64_t first_ns;
		uint64_t last_ns;
	})
	lives;
};

/*
 * Fills an empty map. Lines that are malformed or have no newline are skipped. Without marks, the
 * last name of an address holds at all times. Returns 0 or -ENOMEM.
 */
int jit_map_parse(const char *text, size_t size, bool has_marks, struct jit_map *out);
void jit_map_deinit(struct jit_map *map);

struct jit_question {
	uint64_t address, time_ns;
	bool is_past_only; /* as for a forked child, which never gets its parent's later code */
};

struct jit_answer {
	const struct symbol *symbol; /* NULL if there is no name, or it could be one of several */
	uint64_t first_ns, last_ns;  /* the same address gets the same answer between these */
};

/*
 * Some JITs name code only after it has run, so the first name of an address also holds before it
 * was written.
 */
struct jit_answer jit_map_find(const struct jit_map *map, struct jit_question question);
