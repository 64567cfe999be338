// SPDX-License-Identifier: GPL-2.0-or-later
/* All BPF programs, as one object. */
#include "bridge.h"
#include "cgroup.h"
#include "lifecycle.h"
#include "off_cpu.h"
#include "probes.h"
#include "syscalls.h"

char LICENSE[] SEC("license") = "GPL";
