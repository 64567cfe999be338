// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/privilege.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "sys/perf_event.h"

bool privilege_has(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & 1U << capability % 32;
}

const char *privilege_missing_for_bpf(void)
{
	bool bpf = privilege_has(CAP_BPF), perfmon = privilege_has(CAP_PERFMON);

	if (privilege_has(CAP_SYS_ADMIN) || (bpf && perfmon))
		return NULL;
	return bpf ? "CAP_PERFMON" : perfmon ? "CAP_BPF" : "CAP_BPF and CAP_PERFMON";
}

static uint64_t raise_limit(int resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

uint64_t privilege_raise_limits(void)
{
	raise_limit(RLIMIT_MEMLOCK);
	return raise_limit(RLIMIT_NOFILE);
}

uint64_t privilege_lockable_bytes(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (privilege_has(CAP_IPC_LOCK) || limit.rlim_cur == RLIM_INFINITY ||
	    perf_event_sysctl("perf_event_paranoid", 2) < 0)
		return UINT64_MAX;
	return limit.rlim_cur +
	       perf_event_sysctl("perf_event_mlock_kb", 0) * KIB * sysconf(_SC_NPROCESSORS_ONLN);
}
