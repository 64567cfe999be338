/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A call in strace's syntax. All of it is printable ASCII, whatever the target's memory held. */
#pragma once

#include "calls/call_table.h"

struct call_name {
	char text[32];
};

/* Zero-initialized, it is empty. It can be used again and again. */
struct call_text {
	struct buf args;		  /* with ", " between them */
	size_t starts[CALL_MAX_ARGS + 1]; /* of each in args, and then its size */
	size_t count;
	size_t early;	   /* how many of the first ones the entry alone can tell */
	struct buf result; /* what follows "= "; "?" without an exit */
	struct piece paths[2];
	size_t path_count;
};

void call_text_deinit(struct call_text *text);

/* Borrows the call's records, for the paths. Returns 0 or -ENOMEM. */
int call_text_format(struct call_text *text, const struct call *call);

/* Argument number `index` is this long. */
size_t call_text_arg_size(const struct call_text *text, size_t index);

/* "openat", or "syscall_0x1f4". */
struct call_name call_name(const struct call *call);

/* These append: "SIGCHLD {si_signo=SIGCHLD, ...}", and "exited with 0" or "killed by SIGTERM". */
void call_text_signal(struct buf *out, const struct hy_signal_record *signal);
void call_text_end(struct buf *out, int wait_status);
