/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which system calls to trace, in the syntax of strace's -e trace=. */
#pragma once

#include "base/error.h"
#include "calls/call.h"

/* Zero-initialized, it is empty. */
struct call_set {
	bool has[2][HY_CALL_NUMBERS]; /* in 64-bit programs, then in 32-bit ones */
};

/*
 * Takes names, %classes, /patterns, all or none, with commas between them. A ! in front inverts the
 * set, and a ? before a name excuses its being unknown. Returns 0, -EINVAL or -ENOMEM.
 */
int call_set_parse(const char *text, struct call_set *out, struct error *err);

/* Gives each class, and each call that this machine has. */
void call_set_list(void (*visit)(void *context, const char *name), void *context);
