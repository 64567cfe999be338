// SPDX-License-Identifier: GPL-2.0-or-later
#include "latency/labels.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/text.h"

#define MOST_YOUNG_LABELS 200000

static const char *const kernel_locking[] = {
	"*spin_lock*",
	"_raw_*",
	"queued_*",
	"*rwsem_*",
	"down",
	"down_*",
	"__down*",
	"*mutex_lock*",
	"*rt_mutex_*",
	"*percpu_down_*",
	"rt_*_lock*",
	"*rwbase_*",
	"*_slowlock*",
	"__traceiter_*",
	"*bpf_trace_*",
	"bpf_prog_*",
	"trace_contention*",
	"*rq_lock*",
	"mmap_*_lock*",
	"*_lock_irq*",
	NULL,
};

static void generation_deinit(struct label_generation *generation)
{
	u64map_deinit(&generation->by_number);
	arena_deinit(&generation->memory);
	intern_deinit(&generation->texts);
}

void labels_deinit(struct labels *labels)
{
	generation_deinit(&labels->young);
	generation_deinit(&labels->old);
}

size_t label_stack_size(const char *stack)
{
	const char *end = stack;

	while (*end)
		end += strlen(end) + 1;
	return end + 1 - stack;
}

static const struct function *function_at(const struct trace_event *event, size_t index)
{
	return event->stack[index].frame->function;
}

/* Returns false when out of memory. */
static bool keep(struct label_generation *generation, const char **text)
{
	return !*text || (*text = intern_text(&generation->texts, *text));
}

int labels_add(struct labels *labels, struct resolver *resolver, struct trace_event *event)
{
	struct label_generation *young = &labels->young;
	struct label label = { .pid = event->record->pid };
	struct code_name variable = { 0 };
	struct intern_entry *entry;
	AUTO_BUF stack = { 0 };
	AUTO_BUF futex = { 0 };
	struct label *copy;

	if (u64map_get(&young->by_number, event->record->period))
		return 0;
	for (size_t i = 0; i < event->depth; i++) {
		const struct function *function = function_at(event, i);

		buf_add(&stack, *function->name ? function->name : "?",
			MAX(strlen(function->name), 1) + 1);
		if (function->object->kind == CODE_KERNEL && !label.kernel_caller &&
		    !text_matches_any(function->name, kernel_locking))
			label.kernel_caller = function->name;
	}
	if (event->record->address) {
		label.futex_kind = wait_futex_kind(event->stack, event->depth);
		label.user_caller =
			function_at(event, wait_asker(event->stack, event->depth))->name;
		variable = resolver_variable(resolver, event, event->record->address);
	}
	if (variable.name) {
		buf_add_text(&futex, variable.name);
		if (variable.symbol_offset)
			buf_printf(&futex, "+0x%" PRIx64, variable.symbol_offset);
		label.futex = buf_text(&futex);
	}
	entry = intern_add(&young->texts, buf_text(&stack), stack.size);
	if (stack.failed || futex.failed || !entry || !keep(young, &label.kernel_caller) ||
	    !keep(young, &label.user_caller) || !keep(young, &label.futex))
		return -ENOMEM;
	label.stack = intern_key(&young->texts, entry);
	copy = arena_copy(&young->memory, &label, sizeof(label));
	return copy ? u64map_put(&young->by_number, event->record->period, copy) : -ENOMEM;
}

const struct label *labels_find(const struct labels *labels, uint64_t number)
{
	return u64map_get(&labels->young.by_number, number)
		       ?: u64map_get(&labels->old.by_number, number);
}

bool labels_age(struct labels *labels)
{
	if (labels->young.by_number.count < MOST_YOUNG_LABELS)
		return false;
	generation_deinit(&labels->old);
	labels->old = labels->young;
	labels->young = (struct label_generation){ 0 };
	return true;
}
