/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stock perf as the second opinion. All results are freed when the test ends. */
#pragma once

#include "support/test.h"

/* Passes on each line of `perf script`, without its newline. Any warning fails the test. */
void perf_script_each(const char *path, const char *flags, void (*visit)(char *line, void *context),
		      void *context);
/* The whole output, for small recordings. */
char *perf_script(const char *path, const char *flags);
/* How many lines of that output contain text. */
long perf_script_count(const char *path, const char *flags, const char *text);

/* Owners first..last each made the marks 0..each-1. */
struct marks {
	long first, last, each;
	bool may_be_lost; /* each appears at most once, and perf may warn of the loss */
};

struct mark_owner {
	long pid, tid, found;
};

/*
 * Checks through `perf script` that each of these marks appears exactly once and in order, each
 * owner's under one tid, and no other mark. Returns the owners, from the first on.
 */
struct mark_owner *check_marks(const char *path, struct marks marks);
#define assert_marks(path, from, to, count) \
	check_marks(path, (struct marks){ .first = (from), .last = (to), .each = (count) })
