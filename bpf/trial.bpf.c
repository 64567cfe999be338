// SPDX-License-Identifier: GPL-2.0-or-later
/* Shows whether a function takes an fexit program, without risking the load of all the others. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

SEC("fexit")
int hytrace_trial(void *ctx)
{
	__u64 result;

	bpf_get_func_ip(ctx);
	bpf_get_func_ret(ctx, &result);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
