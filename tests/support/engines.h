/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Podman and containerd, with their state and their mounts in a mount namespace
 * of the test's own, and their cgroups below cgroup_base().
 */
#pragma once

#include "support/container.h"

#define ENGINE_TEST(function) \
	cmocka_unit_test_setup_teardown(function, engines_setup, engines_teardown)
int engines_setup(void **state);
int engines_teardown(void **state);

/* Its /app is the workload tenant. */
#define IMAGE "localhost/shop:1"

/* Imports the image. From then on, `podman` is the test's. */
void podman_prepare(void);
/* The flags of `podman run` for a container of that name, whose cgroup's parent is NAME.group. */
char *podman_flags(const char *name);
/* The CPU time of all that have run with those flags. */
long podman_cpu_ns(const char *name);

void containerd_start(void);
/* Starts the workload as the kubelet would. Returns the container's id. */
char *containerd_run(const char *namespace, const char *pod, const char *name,
		     const char *arguments);
#define CTR "ctr -a containerd/socket -n hytrace-test"

/* A prefix for a command that is to see only the test's cgroups. */
char *seeing_only_the_test(void);
