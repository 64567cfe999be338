/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a container is called. Its supervisor, the parent of its first process, shows where its
 * engine keeps that, so no engine is asked and no directory is assumed. All of it is untrusted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CONTAINER_FACT_SIZE 256

/* What is not known is empty. */
struct container_facts {
	char name[CONTAINER_FACT_SIZE], image[CONTAINER_FACT_SIZE];
	char pod[CONTAINER_FACT_SIZE], namespace[CONTAINER_FACT_SIZE];
};

/* For a task in the container that has this id. Returns whether a supervisor was found. */
bool container_facts_read(const char *id, pid_t tid, struct container_facts *out);

/* Whether it is in the pod that the text gives, as NAMESPACE/NAME; either may be a glob. */
bool container_facts_are_of_pod(const struct container_facts *facts, const char *pod);
