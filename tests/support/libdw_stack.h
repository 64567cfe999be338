/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A second opinion on stacks: libdw's own unwinder, run on a sample's registers and copy. */
#pragma once

#include "base/u64map.h"
#include "hytrace/stack_end.h"
#include "perfdata/decode.h"

/* The code that each process has mapped. Zero-initialized, it is empty. */
struct libdw_machine {
	struct u64map processes;
};

void libdw_machine_deinit(struct libdw_machine *machine);
/* Takes every record, in time order. */
void libdw_machine_apply(struct libdw_machine *machine, const struct decoded_record *record);

struct libdw_stack {
	size_t depth;
	bool reaches_root; /* the call frame information says that the last frame has no caller */
	struct libdw_frame {
		uint64_t pc;
		bool is_activation; /* the innermost, or one next to a signal */
		bool has_cfi;	    /* otherwise libdw guesses its caller by the frame pointer */
	} frames[HY_MAX_USER_FRAMES];
};

/* The sample must have all registers of a 64-bit process. */
void libdw_unwind(struct libdw_machine *machine, const struct decoded_record *sample,
		  struct libdw_stack *out);
