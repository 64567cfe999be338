/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the ids of runtime frames stand for: the recorder adds entries, and readers look them up.
 * Any thread. The entries are also the content of a recording's file of names, one after another.
 */
#pragma once

#include "base/buf.h"
#include "hytrace/runtime_frame.h"

/* The recorder keeps two generations of this size. */
#define NAMES_GENERATION_SIZE (16 * MIB)
#define NAMES_FILE_LIMIT (1 * GIB)
/* Of the functions that are inlined at one place. */
#define NAMES_MAX_DEPTH 64

/* These are stored, so never renumber them. Readers step over other kinds. */
enum name_kind {
	NAME_FUNCTION, /* struct name_line[count], by position; the name; the file */
	NAME_PLACE,    /* struct name_call[count], innermost first */
};

struct name_entry {
	uint64_t id;
	uint32_t size; /* with what follows; a multiple of 8 */
	uint16_t kind, language;
	uint64_t count;
};

/* The line of the bytecode from this position on; 0 if it has none. */
struct name_line {
	uint32_t position, line;
};

struct name_call {
	uint64_t function; /* its id */
	uint64_t position;
};

struct name_function {
	enum hy_language language;
	const char *name, *file; /* UTF-8, as far as the target's were */
	const struct name_line *lines;
	size_t line_count;
};

struct names;

/* Whoever makes it holds it. It is freed when the last holder has let go. NULL is ignored. */
struct names *names_new(void);
struct names *names_hold(struct names *names);
void names_free(struct names *names);
DEFINE_AUTO(names)

/* Whether the id is in the newest generation, and so need not be added. */
bool names_has(struct names *names, uint64_t id);
/* These return 0 or -ENOMEM. A place is added after its functions. */
int names_add_function(struct names *names, uint64_t id, const struct name_function *function);
int names_add_place(struct names *names, uint64_t id, enum hy_language language,
		    const struct name_call *calls, size_t count);
/*
 * If the newest generation is full, drops the one before it and starts another. Returns whether it
 * has: what is still in use is then to be added again.
 */
bool names_age(struct names *names);

/* Appends the entries that it still has from *position on, which starts at 0, and moves that. */
void names_copy_since(struct names *names, uint64_t *position, struct buf *out);
/* Takes the content of a file. Returns 0, -ENOMEM, or -EBADMSG if only a part could be read. */
int names_load(struct names *names, struct buf *content);

/*
 * Calls `take` for each function at a frame, innermost first: with NULL for one that is not known.
 * The function lasts only for the call. Returns the first result that is not 0.
 */
int names_look_up(struct names *names, uint64_t id, uint32_t position,
		  int (*take)(void *context, const struct name_function *function, uint32_t line),
		  void *context);
