// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/ending.h"

#include <string.h>

#include "base/buf.h"
#include "base/cleanup.h"

#define MAX_NAMED_FILES 3
/* Any program has a stray one now and then, which is a large share of a short recording. */
#define FEW_STACKS 5

static const struct {
	const char *name, *words;
	bool blames_code;
} reasons[ENDING_COUNT] = {
	[ENDING_WHOLE] = { .name = "whole" },
	[ENDING_NO_RULE] = { "no_unwind_info",
			     "that code has no unwind information; build it with -fasynchronous-unwind-tables or, if it keeps frame pointers, record with --call-graph fp",
			     true },
	[ENDING_TOO_DEEP] = { "too_deep",
			      "they have more than 1,024 frames; if those are small, record with --call-graph dwarf,60K",
			      true },
	[ENDING_UNREADABLE] = { "unreadable",
				"the stack was not in memory there, as in a fault on it or after swapping",
				true },
	[ENDING_ASTRAY] = { "astray",
			    "they lead to no caller, as when unwind information is wrong or a coroutine has its own stack",
			    true },
	[ENDING_IN_JIT] = { "generated_code",
			    "they go through generated code without frame pointers; for a JVM whose frames were not read, add -XX:+PreserveFramePointer",
			    false },
	[ENDING_PAST_COPY] = { "past_copy",
			       "BPF left them to a copy of the stack, and they are deeper than that; record with --call-graph dwarf,60K",
			       true },
	[ENDING_MISSING_FILE] = { "missing_file",
				  "the file is needed to finish them, and was not found; supply it under a directory given as --symfs",
				  true },
	[ENDING_ASLEEP] = { "asleep",
			    "their threads were not seen falling asleep, so only the innermost address is known",
			    false },
	[ENDING_VIRTUAL_THREAD] = { "virtual_thread",
				    "they are of Java's virtual threads, whose outer frames stay in the heap after a wait",
				    false },
};

static const struct code_object cut_object = {
	.path = "[cut]",
	.name = "[cut]",
	.build_id = "",
	.kind = CODE_UNKNOWN,
};

const struct function cut_mark = {
	.name = "[cut]",
	.object = &cut_object,
	.is_named = true,
	.whole.function = &cut_mark,
};

enum ending ending_of(enum hy_stack_end end)
{
	switch (end) {
	case HY_STACK_WHOLE:
		return ENDING_WHOLE;
	case HY_STACK_NO_RULE:
		return ENDING_NO_RULE;
	case HY_STACK_TOO_DEEP:
		return ENDING_TOO_DEEP;
	case HY_STACK_UNREADABLE:
		return ENDING_UNREADABLE;
	case HY_STACK_ASTRAY:
		return ENDING_ASTRAY;
	default:
		return ENDING_UNTOLD;
	}
}

const char *ending_name(enum ending ending)
{
	return reasons[ending].name;
}

void ending_tally_deinit(struct ending_tally *tally)
{
	intern_deinit(&tally->cuts);
	*tally = (struct ending_tally){ 0 };
}

static int add_cut(struct ending_tally *tally, const struct cut *cut)
{
	size_t key_at = offsetof(struct cut, path);
	struct intern_entry *entry;

	/* An interned key follows its value, which makes the two a struct cut. */
	tally->cuts.value_size = key_at;
	entry = intern_add(&tally->cuts, (const char *)cut + key_at, sizeof(*cut) - key_at);
	if (!entry)
		return -ENOMEM;
	((struct cut *)entry->value)->count += cut->count;
	return 0;
}

int ending_tally_count(struct ending_tally *tally, enum ending ending,
		       const struct code_object *last)
{
	tally->counts[ending]++;
	if (!ending_is_cut(ending))
		return 0;
	return add_cut(tally, &(struct cut){ .count = 1,
					     .path = last->kind == CODE_USER ? last->path : NULL,
					     .ending = ending });
}

int ending_tally_add(struct ending_tally *tally, const struct ending_tally *more)
{
	for (int ending = 0; ending < ENDING_COUNT; ending++)
		tally->counts[ending] += more->counts[ending];
	vec_for_each(entry, &more->cuts.entries)
		if (add_cut(tally, (const struct cut *)(*entry)->value))
			return -ENOMEM;
	return 0;
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	int order = COMPARE(b->count, a->count) ?: COMPARE(a->ending, b->ending);

	return order ?: strcmp(a->path ?: "", b->path ?: "");
}

int ending_tally_list(const struct ending_tally *tally, struct cut_list *out)
{
	*out = (struct cut_list){ 0 };
	vec_for_each(entry, &tally->cuts.entries)
		if (vec_push(out, *(const struct cut *)(*entry)->value))
			return -ENOMEM;
	vec_sort(out, compare_cuts);
	return 0;
}

uint64_t ending_tally_told(const struct ending_tally *tally)
{
	uint64_t told = 0;

	for (int ending = ENDING_WHOLE; ending < ENDING_COUNT; ending++)
		told += tally->counts[ending];
	return told;
}

static void name_files(const struct cut_list *cuts, enum ending ending, struct buf *out)
{
	size_t files = 0;

	vec_for_each(cut, cuts)
		if (cut->ending == ending && cut->path && files++ < MAX_NAMED_FILES)
			buf_printf(out, "%s%s", files > 1 ? ", " : " in ", basename(cut->path));
	if (files > MAX_NAMED_FILES)
		buf_printf(out, " and %zu more", files - MAX_NAMED_FILES);
}

void ending_tally_explain(const struct ending_tally *tally, struct warnings *warnings)
{
	CLEANUP(cut_list_deinit) struct cut_list cuts;
	uint64_t told = ending_tally_told(tally);

	/* Out of memory, the warnings only name no files. */
	if (ending_tally_list(tally, &cuts))
		cuts.count = 0;
	for (int ending = ENDING_WHOLE + 1; ending < ENDING_COUNT; ending++) {
		uint64_t count = tally->counts[ending];
		AUTO_BUF files = { 0 };

		if (count * 100 < told || (count < FEW_STACKS && count <= told / 2))
			continue;
		if (reasons[ending].blames_code)
			name_files(&cuts, ending, &files);
		warnings_add(warnings, "%.0f%% of user stacks are cut%s: %s", 100.0 * count / told,
			     buf_text(&files), reasons[ending].words);
	}
}
