// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/resolver.h"

#include <string.h>
#include <sys/utsname.h>

#include "analysis/machine/chain_shape.h"
#include "analysis/machine/resolver_copy.h"
#include "base/pages.h"

/* The outer frames are much the same from one stack to the next. */
#define MAX_EXPECTED_FRAMES 4

int resolver_new(const struct machine *machine, const struct resolver_opts *opts,
		 struct resolver **out)
{
	struct resolver *resolver = pages_zeros(sizeof(*resolver));
	struct utsname own = { 0 };

	if (!resolver)
		return -ENOMEM;
	uname(&own);
	resolver->machine = machine;
	resolver->opts = *opts;
	resolver->weave.code = machine_runtime_code(machine);
	resolver->weave.shows_interpreter = opts->shows_interpreter;
	resolver->arch = unwind_arch_find(opts->arch ?: own.machine);
	resolver->sp_register = resolver->arch == unwind_arch_find("x86_64") ? 7 : 31;
	resolver->fp_register = resolver->arch == unwind_arch_find("x86_64") ? 6 : 29;
	resolver->is_own_arch = !opts->arch || !strcmp(opts->arch, own.machine);
	*out = resolver;
	return 0;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	vec_deinit(&resolver->stack);
	weave_deinit(&resolver->weave);
	ending_tally_deinit(&resolver->endings);
	free(resolver);
}

const struct stack_tally *resolver_tally(const struct resolver *resolver)
{
	return &resolver->tally;
}

const struct ending_tally *resolver_endings(const struct resolver *resolver)
{
	return &resolver->endings;
}

uint32_t resolver_generation(const struct resolver *resolver)
{
	return resolver->generation;
}

static enum trace_event_kind kind_of(const struct perf_event_header *header)
{
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		return TRACE_SAMPLE;
	case PERF_RECORD_FORK:
		return TRACE_FORK;
	case PERF_RECORD_EXIT:
		return TRACE_EXIT;
	case PERF_RECORD_COMM:
		return header->misc & PERF_RECORD_MISC_COMM_EXEC ? TRACE_EXEC : TRACE_RENAME;
	case PERF_RECORD_LOST:
		return header->misc == LOST_MISC_TRACK ? TRACE_OTHER : TRACE_LOST;
	case PERF_RECORD_LOST_SAMPLES:
		return TRACE_LOST;
	default:
		return TRACE_OTHER;
	}
}

static void look_up_task(struct resolver *resolver, const struct decoded_record *record,
			 struct cached_task *slot)
{
	const struct machine *machine = resolver->machine;
	struct task_answer answer =
		machine_describe_task(machine, record->pid, record->tid, record->time);

	*slot = (struct cached_task){
		.pid = record->pid,
		.tid = record->tid,
		.generation = machine_task_generation(machine),
		.first_ns = answer.first_ns,
		.last_ns = answer.last_ns,
		.task = answer.task,
		.space = answer.space,
	};
	if (!answer.task)
		slot->space =
			machine_describe_task(machine, record->pid, record->pid, record->time).space
				?: &resolver->nothing;
	if (answer.comm && answer.comm[0])
		memcpy(slot->comm, answer.comm, COMM_SIZE);
	else if (record->tid)
		snprintf(slot->comm, COMM_SIZE, ":%d", (int)record->tid);
	else
		memcpy(slot->comm, "swapper", sizeof("swapper"));
}

static inline const struct cached_task *task_of(struct resolver *resolver,
						const struct decoded_record *record)
{
	struct cached_task *slot = &resolver->tasks[record->tid % TASK_CACHE_SIZE];

	if (unlikely(slot->tid != record->tid || slot->pid != record->pid || !slot->space ||
		     record->time < slot->first_ns || record->time > slot->last_ns ||
		     slot->generation != machine_task_generation(resolver->machine)))
		look_up_task(resolver, record, slot);
	return slot;
}

void resolver_describe(struct resolver *resolver, const struct decoded_record *record,
		       struct trace_event *out)
{
	const struct cached_task *known = task_of(resolver, record);

	*out = (struct trace_event){
		.kind = kind_of(record->header),
		.record = record,
		.task = known->task,
		.comm = known->comm,
	};
}

void resolver_expect(struct resolver *resolver, const struct decoded_record *record)
{
	const struct address_space *user = resolver->tasks[record->tid % TASK_CACHE_SIZE].space;
	const struct address_space *space = user;
	bool is_return = false;

	for (uint32_t i = 0; i < MIN(record->callchain_length, MAX_EXPECTED_FRAMES); i++) {
		uint64_t address = record->callchain[i];

		if (address >= PERF_CONTEXT_MAX)
			space = address == PERF_CONTEXT_USER
					? user
					: machine_kernel_space(resolver->machine);
		else
			__builtin_prefetch(resolver_slot(resolver, space, address - is_return));
		is_return = address < PERF_CONTEXT_MAX;
	}
}

/* Where the addresses after one of a call chain's PERF_CONTEXT_ marks belong. */
static const struct address_space *space_of_context(const struct resolver *resolver,
						    uint64_t context,
						    const struct address_space *user)
{
	if (context == PERF_CONTEXT_KERNEL)
		return machine_kernel_space(resolver->machine);
	return context == PERF_CONTEXT_USER ? user : &resolver->nothing;
}

/* The processor's list of open calls. Each address is that of the call itself. */
static int push_calls(struct resolver *resolver, const struct decoded_record *record,
		      const struct address_space *user, struct chain_shape *shape)
{
	for (uint32_t i = 0; i < record->call_count && record->calls[i].from; i++) {
		const struct code_place *place =
			resolver_push(resolver, user, record->calls[i].from, false);

		if (!place)
			return -ENOMEM;
		chain_shape_add(shape, place);
	}
	return 0;
}

/* Fills *user_part if the chain has one. */
static int push_callchain(struct resolver *resolver, const struct decoded_record *record,
			  const struct address_space *space, const struct address_space *user,
			  bool will_unwind, struct chain_shape *user_part)
{
	bool is_return = false, has_user_part = false;
	struct chain_shape shape = { 0 };

	for (uint32_t i = 0; i < record->callchain_length; i++) {
		uint64_t address = record->callchain[i];

		if (address >= PERF_CONTEXT_MAX) {
			if (address == PERF_CONTEXT_USER && will_unwind)
				break;
			if (address == PERF_CONTEXT_USER) {
				has_user_part = true;
				shape = (struct chain_shape){ 0 };
			}
			space = space_of_context(resolver, address, user);
			is_return = false;
		} else if (address) {
			const struct code_place *place =
				resolver_push(resolver, space, address, is_return);

			if (!place)
				return -ENOMEM;
			is_return = true;
			chain_shape_add(&shape, place);
			if (unlikely(record->call_count) && has_user_part)
				break;
			/*
			 * A register that is no frame pointer can lead the kernel's walk round in a
			 * circle.
			 */
			while (place->is_unknown && !record->runtime_frame_count &&
			       i + 1 < record->callchain_length &&
			       record->callchain[i + 1] == address)
				i++;
		}
	}
	if (has_user_part)
		*user_part = shape;
	return has_user_part && record->call_count ? push_calls(resolver, record, user, user_part)
						   : 0;
}

/* For a sample of `--call-graph auto` whose chain has been pushed. */
static int finish_stack(struct resolver *resolver, struct trace_event *event,
			const struct address_space *user, bool has_user_frames)
{
	enum hy_stack_end end = HY_STACK_END_OF(event->record->header->misc);

	event->ending = ending_of(end);
	if (end == HY_STACK_IN_COPY &&
	    resolver_push_rest(resolver, event->record, user, has_user_frames, &event->ending))
		return -ENOMEM;
	if (end == HY_STACK_UNTOLD && has_user_frames && event->record->event->is_off_cpu)
		event->ending = ENDING_ASLEEP;
	return 0;
}

static void prepare(struct resolver *resolver, uint64_t time, bool is_dwarf)
{
	const struct resolver_opts *opts = &resolver->opts;

	resolver->time = time;
	resolver->generation = machine_generation(resolver->machine);
	resolver->with_inlines = opts->inlines == INLINE_AUTO ? is_dwarf || opts->source_lines
							      : opts->inlines == INLINE_ALWAYS;
	resolver->wants = is_dwarf ? PLACE_RULE : 0;
	if (opts->source_lines || (resolver->with_inlines && opts->lines_with_inlines))
		resolver->wants |= PLACE_INLINES | PLACE_LINES;
	else if (resolver->with_inlines)
		resolver->wants |= PLACE_INLINES;
}

bool resolver_is_native(struct resolver *resolver, const struct trace_event *event)
{
	return resolver->is_own_arch && !space_is_32_bit(task_of(resolver, event->record)->space);
}

static int note_ending(struct resolver *resolver, struct trace_event *event, bool is_counted)
{
	const struct code_object *last =
		resolver->stack.items[resolver->stack.count - 1].frame->function->object;

	if (event->ending == ENDING_ASTRAY && last->kind == CODE_JIT)
		event->ending = ENDING_IN_JIT;
	if (event->ending == ENDING_NO_RULE && last->kind == CODE_JAVA)
		event->ending = ENDING_VIRTUAL_THREAD;
	if (is_counted && ending_tally_count(&resolver->endings, event->ending, last))
		return -ENOMEM;
	if (!resolver->opts.marks_cuts || !ending_is_cut(event->ending))
		return 0;
	return vec_push(&resolver->stack, (struct stack_entry){ .frame = &cut_mark.whole });
}

/* With the functions that were inlined there. */
static void keep_leaf(struct stack *stack, struct trace_event *event)
{
	size_t count = 1;

	while (count < stack->count && stack->items[count - 1].frame->outer)
		count++;
	stack->count = count;
	event->ending = ENDING_UNTOLD;
}

static int resolve(struct resolver *resolver, struct trace_event *event, bool wants_leaf,
		   bool is_counted)
{
	const struct decoded_record *record = event->record;
	bool weaves = record->runtime_frame_count && runtime_code_has_names(resolver->weave.code);
	/* Only the callers tell whether the leaf is an interpreter's. */
	bool leaf_only = wants_leaf && !weaves;
	uint64_t type = leaf_only ? 0 : record->event->attr.sample_type;
	/* perf gives registers with every sample, and may not have left out the user frames. */
	bool is_auto = !leaf_only && attr_entry_is_unwound(record->event) &&
		       (HY_STACK_END_OF(record->header->misc) || !record->user_registers);
	bool is_dwarf = type & PERF_SAMPLE_STACK_USER && resolver->arch && !is_auto;
	bool will_unwind = is_dwarf && record->user_registers;
	unsigned int mode = record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const struct address_space *user = task_of(resolver, record)->space;
	const struct address_space *sampled =
		mode == PERF_RECORD_MISC_USER ? user : &resolver->nothing;
	struct chain_shape shape = { 0 };

	if (mode == PERF_RECORD_MISC_KERNEL)
		sampled = machine_kernel_space(resolver->machine);

	resolver->stack.count = 0;
	event->ending = ENDING_UNTOLD;
	prepare(resolver, record->time, is_dwarf);
	if (type & PERF_SAMPLE_CALLCHAIN &&
	    push_callchain(resolver, record, sampled, user, will_unwind, &shape))
		return -ENOMEM;
	if (!is_auto && shape.starts_known &&
	    !chain_shape_was_asleep(&shape, record, resolver->opts.start_ns))
		resolver->tally.ends[chain_shape_judge(record, user, &shape)]++;
	if (!resolver->stack.count && sampled != user &&
	    !resolver_push(resolver, sampled, record->ip, false))
		return -ENOMEM;
	if (is_auto && finish_stack(resolver, event, user, shape.length))
		return -ENOMEM;
	if (will_unwind && resolver_push_unwound(resolver, record, user))
		return -ENOMEM;
	if (!resolver->stack.count && !resolver_push(resolver, sampled, record->ip, false))
		return -ENOMEM;
	if (weaves && weave_stack(&resolver->weave, resolver->generation, event, &resolver->stack))
		return -ENOMEM;
	if (weaves && wants_leaf)
		keep_leaf(&resolver->stack, event);
	if (event->ending && note_ending(resolver, event, is_counted))
		return -ENOMEM;
	event->stack = resolver->stack.items;
	event->depth = resolver->stack.count;
	event->has_stack = !wants_leaf && type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	return 0;
}

int resolver_stack(struct resolver *resolver, struct trace_event *event)
{
	const struct resolver_opts *opts = &resolver->opts;

	return resolve(resolver, event, opts->leaf_only,
		       opts->counts_endings &&
			       (!opts->counts_only_waits || event->record->event->is_off_cpu));
}

int resolver_whole_stack(struct resolver *resolver, struct trace_event *event)
{
	return resolve(resolver, event, false, false);
}

int resolver_leaf(struct resolver *resolver, struct trace_event *event)
{
	return resolve(resolver, event, true, false);
}

const struct frame *resolver_kernel_frame(struct resolver *resolver, uint64_t address,
					  uint64_t time)
{
	const struct code_place *place;

	prepare(resolver, time, false);
	place = resolver_place(resolver, machine_kernel_space(resolver->machine), address);
	return place && place->frame->function->is_named ? place->frame : NULL;
}

/* Only mappings of code are known, but a file's data follows its code at a fixed distance. */
struct code_name resolver_variable(struct resolver *resolver, const struct trace_event *event,
				   uint64_t address)
{
	CLEANUP(mapping_list_deinit) struct mapping_list list = { 0 };
	const struct mapping *before = NULL;
	uint64_t code;

	if (address_space_list_at(task_of(resolver, event->record)->space, event->record->time,
				  &list))
		return (struct code_name){ 0 };
	vec_for_each(mapping, &list.by_time)
		if (mapping->source && mapping->start <= address &&
		    (!before || mapping->start > before->start))
			before = mapping;
	if (!before)
		return (struct code_name){ 0 };
	/* A segment need not start where a page does, but it does reach the end of its first. */
	code = before->start + 4096 < before->end ? before->start + 4095 : before->start;
	return code_table_variable(machine_code(resolver->machine), before->source,
				   code + before->bias, address - code);
}
