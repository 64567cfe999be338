/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Showing BPF the way from a task to the kernel's preempt_count. See bpf/interrupt.h. */
#pragma once

#include "hytrace/config.h"

/* All zeros if this kernel has no such way. */
struct hy_preemption preempt_count_locate(void);
