// SPDX-License-Identifier: GPL-2.0-or-later
/* Folded stacks: "comm;outermost;...;innermost WEIGHT", sorted, one line for each distinct text. */
#include "output/export.h"

#include "analysis/profile.h"

static int compare_stacks(const void *left, const void *right)
{
	const struct profile_stack *a = *(const struct profile_stack *const *)left;
	const struct profile_stack *b = *(const struct profile_stack *const *)right;
	size_t a_left = profile_stack_depth(a), b_left = profile_stack_depth(b);
	int order = strcmp(a->key.comm, b->key.comm);

	while (!order && a_left && b_left) {
		const struct frame *a_frame = a->frames[--a_left], *b_frame = b->frames[--b_left];

		if (a_frame != b_frame)
			order = strcmp(a_frame->function->name, b_frame->function->name);
	}
	return order ?: COMPARE(a_left, b_left);
}

static void write_name(struct writer *out, const char *name)
{
	for (;;) {
		const char *end = strchrnul(name, ';');

		writer_escaped(out, name, end - name);
		if (!*end)
			return;
		writer_text(out, "\\x3b");
		name = end + 1;
	}
}

static void write_line(struct writer *out, const struct profile_stack *stack, uint64_t weight)
{
	write_name(out, stack->key.comm);
	for (size_t i = profile_stack_depth(stack); i--;) {
		writer_char(out, ';');
		write_name(out, stack->frames[i]->function->name);
	}
	writer_char(out, ' ');
	writer_unsigned(out, weight, 0, ' ');
	writer_char(out, '\n');
}

static int write_folded(const struct export_job *job, struct error *err)
{
	const struct attr_table *events = &job->analysis->recording->header.events;
	AUTO_FREE const struct profile_stack **stacks = NULL;
	CLEANUP(profile_deinit) struct profile profile;
	uint64_t weight = 0;
	size_t count;
	int ret;

	profile_init(&profile, PROFILE_COMM);
	export_pick_event(job->analysis);
	ret = profile_add_all(&profile, job->analysis, &job->resolve, err);
	count = profile_count(&profile);
	if (ret || !count)
		return ret;
	stacks = calloc(count, sizeof(*stacks));
	if (!stacks)
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++)
		stacks[i] = profile_at(&profile, i);
	qsort(stacks, count, sizeof(*stacks), compare_stacks);
	for (size_t i = 0; i < count && !job->out->error; i++) {
		bool is_off_cpu = events->entries.items[stacks[i]->key.event]->is_off_cpu;

		weight += is_off_cpu ? stacks[i]->period : stacks[i]->samples;
		if (i + 1 < count && !compare_stacks(&stacks[i], &stacks[i + 1]))
			continue;
		write_line(job->out, stacks[i], weight);
		weight = 0;
	}
	return 0;
}

const struct export_format folded_format = { .name = "folded", .write = write_folded };
