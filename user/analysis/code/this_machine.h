/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether the running kernel can stand in for a recorded one. perf writes no build ids to a pipe,
 * with -B or for code without samples, and never has one for the vDSO in its map records.
 */
#pragma once

#include "perfdata/recording.h"
#include "symbols/build_id.h"

/*
 * By kernel_id. If that is empty: whether the recording has this machine's name, release and
 * architecture, and was written since it booted.
 */
bool this_machine_ran(const struct recording *recording, const struct build_id *kernel_id);

/*
 * The build id of the vDSO of 64-bit processes: what a pack says, or else this machine's if it ran
 * the recording, which is NULL for live records. Otherwise empty.
 */
struct build_id this_machine_vdso(const struct recording *recording,
				  const struct build_id *kernel_id);

/* Whether a list of kernel symbols has its text begin and end at these addresses. */
bool this_machine_has_text(const char *kallsyms, uint64_t start, uint64_t end);
