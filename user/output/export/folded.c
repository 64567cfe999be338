// SPDX-License-Identifier: GPL-2.0-or-later
/* Folded stacks: "comm;outermost;...;innermost WEIGHT", sorted, one line for each distinct text. */
#include <inttypes.h>

#include "output/export/comparison.h"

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

static void write_line(struct writer *out, const struct profile_stack *stack, bool is_marked,
		       uint64_t weight)
{
	write_name(out, stack->key.comm);
	for (size_t i = profile_stack_depth(stack); i--;) {
		writer_char(out, ';');
		write_name(out, stack->frames[i]->function->name);
	}
	if (is_marked)
		writer_text(out, ";" MEASURE_OFF_CPU_FRAME);
	writer_char(out, ' ');
	writer_unsigned(out, weight, 0, ' ');
	writer_char(out, '\n');
}

static int write_folded(const struct export_job *job, struct error *err)
{
	CLEANUP(measure_deinit) struct measure measure;
	int ret = measure_take(job, &measure, err);
	const struct profile_stack **stacks = measure.stacks.items;
	size_t count = measure.stacks.count;
	uint64_t weight = 0;

	for (size_t i = 0; i < count && !job->out->error; i++) {
		weight += measure_weight(&measure, stacks[i]);
		if (i + 1 < count && !measure_compare(&measure, stacks[i], stacks[i + 1]))
			continue;
		write_line(job->out, stacks[i], measure_marks(&measure, stacks[i]), weight);
		weight = 0;
	}
	return ret;
}

/* With two weights, before and after, as flamegraph.pl takes them. */
static int write_change(const struct export_job *job, struct error *err)
{
	CLEANUP(comparison_deinit) struct comparison comparison;
	int ret = comparison_take(job, &comparison, err);

	for (size_t i = 0; !ret && i < comparison_count(&comparison); i++) {
		const struct compared_stack *stack = comparison_at(&comparison, i);

		write_name(job->out, stack->key.comm);
		for (size_t depth = compared_stack_depth(stack); depth--;) {
			writer_char(job->out, ';');
			write_name(job->out, stack->places[depth]->name);
		}
		writer_printf(job->out, "%s %" PRIu64 " %" PRIu64 "\n",
			      stack->key.is_marked ? ";" MEASURE_OFF_CPU_FRAME : "",
			      stack->sides[BEFORE].period, stack->sides[AFTER].period);
	}
	return ret;
}

const struct export_format folded_format = {
	.name = "folded",
	.takes_wall = true,
	.write = write_folded,
	.write_change = write_change,
};
