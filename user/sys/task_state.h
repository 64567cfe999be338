/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc says of one thread now. All return 0, or a negative errno if it is gone or hidden. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct task_state {
	char comm[16]; /* untrusted */
	pid_t ppid;
	bool is_kernel, is_exiting, is_zombie;
	uint64_t birth_ns;	/* rounded down to a clock tick */
	uint64_t birth_wall_ns; /* the same by CLOCK_REALTIME */
	uint64_t stack_start;	/* changes at exec; 0 if it is not ours to see */
	uint64_t argv_size;	/* the room for its arguments; 0 likewise */
	uint64_t minor_faults, major_faults;
	/* Only from task_state_read_all(). */
	pid_t pid, inner_pid, inner_tid;
	uid_t owner; /* effective */
	uint64_t cpu_ns, run_delay_ns;
	uint64_t voluntary_switches, involuntary_switches;
};

int task_state_read(pid_t tid, struct task_state *out);
int task_state_read_all(pid_t tid, struct task_state *out);
/* Only cpu_ns and run_delay_ns, which lag by up to a scheduler tick while it runs. */
int task_state_read_times(pid_t tid, struct task_state *out);

/* The inode of its mount namespace; 0 if that is this process's own, or unknown. */
uint32_t task_foreign_mounts(pid_t tid);

struct task_list {
	VEC(pid_t) ids;
};

/* Appends the threads of a process or, for pid 0, all processes. */
int task_list_read(pid_t pid, struct task_list *out);
/* Appends the processes whose parent is this very thread. It takes CONFIG_PROC_CHILDREN. */
int task_list_read_children(pid_t tid, struct task_list *out);
void task_list_deinit(struct task_list *list);
