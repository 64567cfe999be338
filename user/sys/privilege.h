/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this process is allowed to do. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool privilege_has(int capability);

/* The capabilities that BPF tracing needs and this process lacks, in words; NULL if none. */
const char *privilege_missing_for_bpf(void);

/* Raises the soft limits on descriptors and locked memory. Returns the one on descriptors. */
uint64_t privilege_raise_limits(void);

/* How much all of this user's perf rings may take; UINT64_MAX if there is no limit. */
uint64_t privilege_lockable_bytes(void);
