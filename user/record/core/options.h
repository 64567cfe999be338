/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a session is given. Its parts borrow these, and copy no field. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ring_mode {
	RINGS_AUTO,
	RINGS_ALWAYS,
	RINGS_NEVER,
};

enum bundle_mode {
	BUNDLE_FOREIGN, /* those that will not be at their path in hytrace's root */
	BUNDLE_ALL,
	BUNDLE_NONE,
};

/* What the user has chosen, beside the target and the events. */
struct record_options {
	uint64_t readers;
	enum ring_mode ring_mode;
	uint64_t ring_size;	  /* 0 to let rings grow */
	uint64_t overwrite_bytes; /* for a flight recorder's rings; otherwise 0 */
	enum bundle_mode bundle;
	bool starts_disabled;
	bool skips_argv;
	bool skips_kernel_symbols;
};

/* Why a session does without BPF, and what perf allows it. Zero-initialized, BPF is available. */
struct fallback {
	const char *reason; /* it follows "BPF cannot be loaded" */
	const char *remedy;
	bool is_user_only; /* perf may not look at the kernel */
	bool sees_machine; /* perf may watch whole CPUs */
};

struct session_opts {
	const struct target *target;
	const struct event_list *events;
	const struct record_options *options;
	const struct fallback *fallback; /* NULL with BPF; without, there is one reader */
	struct sink *sink;
	struct notes *notes;
	struct names *names;	      /* of Python and Java code */
	const struct output_dir *dir; /* for symbols and binaries; may be NULL */
	long fd_limit, sink_fds;
};
