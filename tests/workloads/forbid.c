// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs a command for which one system call fails, as under a seccomp profile (bpf, with EPERM) or
 * Debian's perf_event_paranoid=3 (perf, with EACCES).
 *
 * usage: forbid bpf|perf COMMAND [ARGUMENT...]
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "workload.h"

int main(int argc, char **argv)
{
	bool is_bpf = argc > 1 && !strcmp(argv[1], "bpf");
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, is_bpf ? SYS_bpf : SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (is_bpf ? EPERM : EACCES)),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	CHECK(argc > 2);
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	CHECK(!execvp(argv[2], argv + 2));
	return 99;
}
