/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads that a signal killed. Zero-initialized, there are none. */
#pragma once

#include "base/warnings.h"
#include "perfdata/thread_table.h"

struct deaths {
	VEC(struct thread_row) rows; /* by tid and start */
};

/* Returns 0 or -ENOMEM. Deinitialize deaths whatever the result. */
int deaths_init(struct deaths *deaths, const struct thread_table *table);
void deaths_deinit(struct deaths *deaths);

/* For a live stream. The first takes the rows of those that were killed; it returns 0 or -ENOMEM.
 */
int deaths_add(struct deaths *deaths, const struct thread_row *rows, size_t count);
void deaths_forget(struct deaths *deaths, uint64_t before_ns);

/* The signal that killed the thread which had this tid for this time; 0 if there was none. */
int deaths_signal(const struct deaths *deaths, uint32_t tid, uint64_t start_ns, uint64_t end_ns);

/* Names a few processes that crashed, as `--snapshot-on crash` means it, and where to look. */
void deaths_explain(const struct deaths *deaths, const char *path, struct warnings *warnings);

struct signal_name {
	char text[24];
};

/* "SIGSEGV", or "signal 40". */
struct signal_name deaths_signal_name(int signal);
