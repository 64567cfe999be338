/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to trace. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

struct target {
	VEC(pid_t) pids, tids;
	pid_t launched; /* a held child, traced from its exec on */
	char *const *command;
	bool follow_forks;
};

/* Checks that each pid and tid exists, and is what it was given as. */
int target_check(const struct target *target, struct error *err);

/* In a few words, for people. */
void target_describe(const struct target *target, struct buf *out);
