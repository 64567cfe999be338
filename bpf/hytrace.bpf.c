// SPDX-License-Identifier: GPL-2.0-or-later
/* All BPF programs, as one object. */
#include "bridge.h"
#include "cgroup.h"
#include "lifecycle.h"

char LICENSE[] SEC("license") = "GPL";
