/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asking the installed container runtimes about a name. */
#pragma once

#include <sys/types.h>

#include "sys/container.h"

struct runtime_answer {
	char id[CONTAINER_ID_SIZE]; /* empty if the runtime gave a pid instead */
	pid_t pid;
};

/* Returns 0, or -ENOENT if none of them knows exactly one container of that name. */
int container_runtime_ask(const char *name, struct runtime_answer *out);
