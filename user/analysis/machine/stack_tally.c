// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/stack_tally.h"

/* Fewer stacks than this say nothing about a program. */
#define MIN_STACKS_TO_JUDGE 10

#define NO_FRAME_POINTERS "are cut short by code without frame pointers; "
#define JIT_ADVICE \
	NO_FRAME_POINTERS "it is generated code, so start Java with -XX:+PreserveFramePointer"
#define AUTO_FOR_JAVA \
	"it is generated code, so for Java use --call-graph auto, or -XX:+PreserveFramePointer"
#define AT_FRAME_LIMIT "are cut short at the kernel's limit on frames; "
#define USE_AUTO "record with --call-graph auto, the default"

static const struct {
	const char *words;
	bool is_guess;		    /* a chain of frame pointers does not say why it ended */
	const char *words_with_bpf; /* where they differ */
} causes[STACK_END_COUNT] = {
	[STACK_NO_FRAME_POINTER] = { NO_FRAME_POINTERS "record with --call-graph dwarf", true,
				     NO_FRAME_POINTERS USE_AUTO },
	[STACK_NO_FRAME_POINTER_32] = { NO_FRAME_POINTERS
					"it is 32-bit, so build it with -fno-omit-frame-pointer",
					true },
	[STACK_NO_FRAME_POINTER_JIT] = { JIT_ADVICE, true, NO_FRAME_POINTERS AUTO_FOR_JAVA },
	[STACK_AT_FRAME_LIMIT] = { AT_FRAME_LIMIT
				   "record with --call-graph dwarf,SIZE and a SIZE that holds them",
				   false, AT_FRAME_LIMIT USE_AUTO },
	[STACK_AT_CALL_LIMIT] = { "are deeper than the processor's record of calls; record with --call-graph dwarf, or with hytrace" },
	[STACK_IN_JIT] = { JIT_ADVICE, false, NO_FRAME_POINTERS AUTO_FOR_JAVA },
	[STACK_PAST_COPY] = { "are deeper than what was copied; record with a larger SIZE in --call-graph dwarf,SIZE" },
	[STACK_PAST_LARGEST_COPY] = { "are deeper than the largest copy; if the code has frame pointers, record with --call-graph fp" },
	[STACK_NOT_COPIED] = { "are cut short because the kernel could not read all of the stack, as in a fault on it" },
	[STACK_IN_MISSING_FILE] = { "are cut short in a file that was not found; supply it under a directory given as --symfs" },
	[STACK_NO_TABLE] = { "are cut short by code without unwind tables; build it with -fasynchronous-unwind-tables or, if it keeps frame pointers, record with --call-graph fp" },
	[STACK_32_BIT] = { "are cut short because 32-bit Arm programs are not unwound; record with --call-graph fp" },
};

void stack_tally_add(struct stack_tally *tally, const struct stack_tally *more)
{
	for (int end = 0; end < STACK_END_COUNT; end++)
		tally->ends[end] += more->ends[end];
}

void stack_tally_explain(const struct stack_tally *tally, bool has_bpf, struct warnings *warnings)
{
	uint64_t all = 0, guessed = 0;

	for (int end = 0; end < STACK_END_COUNT; end++) {
		all += tally->ends[end];
		guessed += causes[end].is_guess ? tally->ends[end] : 0;
	}
	if (all < MIN_STACKS_TO_JUDGE)
		return;
	for (int end = STACK_AT_ROOT + 1; end < STACK_END_COUNT; end++)
		if (tally->ends[end] > all / 10 && (!causes[end].is_guess || guessed > all / 2))
			warnings_add(warnings, "%.0f%% of user stacks %s",
				     100.0 * tally->ends[end] / all,
				     has_bpf && causes[end].words_with_bpf
					     ? causes[end].words_with_bpf
					     : causes[end].words);
}
