// SPDX-License-Identifier: GPL-2.0-or-later
/* All BPF programs, as one object. */
#include "vmlinux.h"

#include "calls.h"
#include "cgroup.h"
#include "hits.h"
#include "latency_locks.h"
#include "lifecycle.h"
#include "off_cpu.h"
#include "probes.h"
#include "returns.h"
#include "syscalls.h"

char LICENSE[] SEC("license") = "GPL";
