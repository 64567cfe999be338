/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Real containers under runc, and cgroups, which are all removed when the test ends. */
#pragma once

#include "support/recording.h"

#define CONTAINER_TEST(function) \
	cmocka_unit_test_setup_teardown(function, container_setup, container_teardown)
int container_setup(void **state);
int container_teardown(void **state);

/* runc, with its state in the test's directory. */
#define RUNC "runc --root state"

/*
 * The test's own cgroup: its path in the hierarchy, and the v2 directory of that or one below it.
 */
const char *cgroup_base(void);
char *cgroup_dir(const char *below);

/* An id of 64 digits that starts with these. */
char *container_id(const char *start);

/*
 * Makes the bundle ID/, whose root has `program` (a workload) at `path` and an empty /tmp. Its
 * cgroup is named as Docker's are. `arguments` is the rest of a JSON array: "\"burn\", \"1000\"".
 */
void container_prepare(const char *id, const char *program, const char *path,
		       const char *arguments);
void container_start(const char *id);
/* Removes the container and its files. */
void container_delete(const char *id);
