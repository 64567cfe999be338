/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Drives tests/workloads/puppet.c, which lists the commands. */
#pragma once

#include "support/recording.h"

struct puppet {
	struct process *process;
	pid_t pid, helper_tid;
};

#define PUPPET_THREADS 2

struct puppet puppet_start(void);
/* Returns when the command is done. */
void puppet_do(const struct puppet *puppet, const char *format, ...) PRINTF_LIKE(2);
/* Returns when the program, which must be a puppet too, is ready. */
void puppet_exec(struct puppet *puppet, const char *path);
/* Lets it exit, and waits for the end of the recorder that traces it. */
struct recording *puppet_finish(const struct puppet *puppet, struct process *recorder);
