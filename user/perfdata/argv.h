/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A process's command line, and the record that holds one. perf refuses records of unknown types,
 * so this is an ITRACE_START, which it steps over, with more bytes than the kernel gives that.
 */
#pragma once

#include <string.h>

#include "hytrace/notice.h"
#include "perfdata/synth.h"

/* The words are untrusted. Each ends in a NUL, and there is at least one. */
struct argv {
	const char *words;
	uint32_t size; /* up to HY_ARGV_LIMIT */
	bool is_cut;   /* the last word may be only a start, and more may have followed */
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define argv_for_each(word, argv)                                                   \
	for (const char *word = (argv)->words; word < (argv)->words + (argv)->size; \
	     word += strlen(word) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ARGV_CUT_WORD "[...]"
#define ARGV_CUT_MARK " " ARGV_CUT_WORD
#define ARGV_LINE_SIZE (HY_ARGV_LIMIT + sizeof(ARGV_CUT_MARK))

/* The words with spaces between them, and a mark if they are cut or do not fit. Returns out. */
const char *argv_line(const struct argv *argv, char *out, size_t size);

enum argv_origin {
	ARGV_OF_EXEC, /* what the program was started with */
	ARGV_SEEN,    /* what the process showed at that time, which may be a title of its own */
};

/* Takes `size` bytes as they lie in a process, of which is_cut says that there were more. */
void argv_add_record(struct buf *out, enum argv_origin origin, const char *bytes, size_t size,
		     bool is_cut, const struct synth_trailer *trailer);

/* False for any other record, and for a damaged one. out points into the record. */
bool argv_from_record(const struct perf_event_header *header, struct argv *out,
		      enum argv_origin *origin);
