/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A command that is forked early and held until the tracer is ready for it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct launch {
	const char *name;
	char path[PATH_MAX]; /* at which the name was found */
	pid_t pid;	     /* 0 if there is no child, or once it has been reaped */
	int socket;
	bool released;
	int exit_status; /* as a shell gives it; valid once reaped */
};

/*
 * Checks that the program exists, and forks. Call it before any thread starts and before limits or
 * the signal mask change: the command inherits them as they are now. Borrows argv.
 */
int launch_init(struct launch *launch, char *const *argv, struct error *err);
/* A command that was never released ends without having run. */
void launch_deinit(struct launch *launch);

/* Lets it exec, and waits until it has. */
int launch_release(struct launch *launch, struct error *err);

/* Reaps it if it has ended, or once it has if `wait`. Returns whether it is gone. */
bool launch_reap(struct launch *launch, bool wait);

/* Whether there is a program of this name, as launch_init() would look for it. */
bool launch_finds(const char *name);
