// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/resolver.h"

#include <string.h>
#include <sys/utsname.h>

#include "analysis/code/known_names.h"
#include "base/clock.h"
#include "base/pages.h"

#ifdef TINY_CACHES
#define CACHE_BITS 5
#define TASK_CACHE_SIZE 3
#else
#define CACHE_BITS 14
#define TASK_CACHE_SIZE 16000 /* so that a resolver fits one huge page */
#endif
#define CACHE_LINE 64
/* The outer frames are much the same from one stack to the next. */
#define MAX_EXPECTED_FRAMES 4
#define MAX_UNWOUND_FRAMES 8192
/* A record holds 64 KiB at most, the kernel's frames and a tracepoint's fields included. */
#define LARGEST_STACK_COPY (60 * KIB)
/* The scan that finds sleeping threads takes some time, around the start of tracing. */
#define ATTACH_NS (100 * NS_PER_MS)

struct cached_place {
	const struct address_space *space;
	uint64_t address, first_ns, last_ns;
	uint32_t generation, wants;
	struct code_place place;
};

struct cached_task {
	uint32_t pid, tid;
	uint64_t generation, first_ns, last_ns;
	const struct machine_task *task;
	const struct address_space *space;
	char comm[COMM_SIZE];
};

struct resolver {
	const struct machine *machine;
	struct resolver_opts opts;
	const struct unwind_arch *arch;
	bool is_own_arch;
	struct stack_tally tally;
	struct address_space nothing; /* for addresses of unknown tasks, guests and hypervisors */

	/* Of the sample in hand. */
	VEC(struct stack_entry) stack;
	uint64_t time;
	uint32_t generation;
	unsigned int wants;
	bool with_inlines;

	_Alignas(CACHE_LINE) struct cached_place cache[1 << CACHE_BITS];
	struct cached_task tasks[TASK_CACHE_SIZE];
};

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
	resolver->arch = unwind_arch_find(opts->arch ?: own.machine);
	resolver->is_own_arch = !opts->arch || !strcmp(opts->arch, own.machine);
	*out = resolver;
	return 0;
}

void resolver_free(struct resolver *resolver)
{
	if (resolver)
		vec_deinit(&resolver->stack);
	free(resolver);
}

const struct stack_tally *resolver_tally(const struct resolver *resolver)
{
	return &resolver->tally;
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

static const struct code_place *look_up(struct resolver *resolver,
					const struct address_space *space, uint64_t address,
					struct cached_place *slot)
{
	struct code_table *code = machine_code(resolver->machine);
	struct mapping_answer answer = address_space_find(space, address, resolver->time);
	struct code_source *source = answer.mapping ? answer.mapping->source : NULL;
	uint64_t offset = address + (answer.mapping ? answer.mapping->bias : 0);

	if (!answer.mapping && space == machine_kernel_space(resolver->machine))
		source = code_table_kernel(code);
	*slot = (struct cached_place){ NULL,
				       address,
				       answer.first_ns,
				       answer.last_ns,
				       resolver->generation,
				       resolver->wants,
				       { 0 } };
	if (code_table_find(code, source, offset, resolver->wants, &slot->place))
		return NULL;
	slot->space = space;
	return &slot->place;
}

static inline struct cached_place *slot_of(struct resolver *resolver,
					   const struct address_space *space, uint64_t address)
{
	uint64_t hash = (address ^ (uintptr_t)space << 16) * 0x9e3779b97f4a7c15ULL;

	return &resolver->cache[hash >> (64 - CACHE_BITS)];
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
			__builtin_prefetch(slot_of(resolver, space, address - is_return));
		is_return = address < PERF_CONTEXT_MAX;
	}
}

/* NULL when out of memory. */
static inline const struct code_place *place_of(struct resolver *resolver,
						const struct address_space *space, uint64_t address)
{
	struct cached_place *slot = slot_of(resolver, space, address);

	if (likely(slot->address == address && slot->space == space &&
		   resolver->time >= slot->first_ns && resolver->time <= slot->last_ns &&
		   slot->generation == resolver->generation && slot->wants == resolver->wants))
		return &slot->place;
	return look_up(resolver, space, address, slot);
}

static inline const struct code_place *
push(struct resolver *resolver, const struct address_space *space, uint64_t address, bool is_return)
{
	const struct code_place *place = place_of(resolver, space, address - is_return);
	const struct frame *frame;

	if (!place)
		return NULL;
	/* Whoever wants the stack is about to read it. */
	__builtin_prefetch(place->frame);
	for (frame = place->frame; place->is_inlined && frame->outer; frame = frame->outer)
		if (resolver->with_inlines &&
		    vec_push(&resolver->stack, (struct stack_entry){ frame, address, is_return }))
			return NULL;
	return vec_push(&resolver->stack, (struct stack_entry){ frame, address, is_return })
		       ? NULL
		       : place;
}

/* What the user part of a stack has shown so far. */
struct chain_shape {
	size_t length, known;
	bool has_root, starts_known, starts_in_libc, ends_in_libc;
	const struct frame *last; /* the outermost that lies in a map */
};

static inline void chain_shape_add(struct chain_shape *shape, const struct code_place *place)
{
	shape->length++;
	if (place->is_unknown)
		return;
	if (!shape->known++) {
		shape->starts_known = shape->length == 1;
		shape->starts_in_libc = place->is_in_libc;
	}
	shape->ends_in_libc = place->is_in_libc;
	shape->has_root |= place->is_root;
	shape->last = place->frame;
}

static bool ends_in_jit(const struct chain_shape *shape)
{
	return shape->last->function->object->kind == CODE_JIT;
}

/* A 64-bit program has at least its vDSO above 4 GiB. */
static bool is_32_bit(const struct address_space *space)
{
	return space->highest_end && space->highest_end <= 4 * GIB;
}

/*
 * Code without frame pointers gives its own address and then nothing, or nonsense. A stack that
 * short is whole only if it shows where the thread began, which in a stripped C library has no
 * name.
 */
static bool is_cut_short(const struct chain_shape *shape)
{
	if (shape->has_root || shape->known > 2)
		return false;
	return shape->known < 2 || !shape->ends_in_libc || shape->starts_in_libc;
}

/* Of a thread that is found asleep, only the user address is in reach, whatever its code. */
static bool was_found_asleep(const struct resolver *resolver, const struct decoded_record *record,
			     const struct chain_shape *shape)
{
	return record->event->is_off_cpu && shape->length == 1 &&
	       (record->event->attr.exclude_callchain_user ||
		record->time - record->period <= resolver->opts.start_ns + ATTACH_NS);
}

static enum stack_end judge_chain(const struct decoded_record *record,
				  const struct address_space *user, const struct chain_shape *shape)
{
	/* The kernel's frames and the two marks may count towards its limit. */
	if (!shape->has_root && !shape->ends_in_libc && shape->known == shape->length &&
	    record->callchain_length >=
		    (record->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH))
		return STACK_AT_FRAME_LIMIT;
	if (!is_cut_short(shape))
		return STACK_AT_ROOT;
	if (ends_in_jit(shape))
		return STACK_NO_FRAME_POINTER_JIT;
	return is_32_bit(user) ? STACK_NO_FRAME_POINTER_32 : STACK_NO_FRAME_POINTER;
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

static int push_callchain(struct resolver *resolver, const struct decoded_record *record,
			  const struct address_space *space, const struct address_space *user,
			  bool will_unwind)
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
			const struct code_place *place = push(resolver, space, address, is_return);

			if (!place)
				return -ENOMEM;
			is_return = true;
			chain_shape_add(&shape, place);
			/*
			 * A register that is no frame pointer can lead the kernel's walk round in a
			 * circle.
			 */
			while (place->is_unknown && i + 1 < record->callchain_length &&
			       record->callchain[i + 1] == address)
				i++;
		}
	}
	if (has_user_part && shape.starts_known && !was_found_asleep(resolver, record, &shape))
		resolver->tally.ends[judge_chain(record, user, &shape)]++;
	return 0;
}

/* result is UNWIND_STEPPED if there was nothing to take the next step by. */
static enum stack_end judge_unwound(const struct decoded_record *record,
				    const struct chain_shape *shape, enum unwind_result result,
				    bool lacks_file)
{
	if (record->user_abi != PERF_SAMPLE_REGS_ABI_64)
		return STACK_32_BIT;
	/* Generated code may have a zero where a frame pointer should lead to its caller. */
	if (shape->has_root || (result == UNWIND_OUTERMOST && !ends_in_jit(shape)))
		return STACK_AT_ROOT;
	if (lacks_file)
		return STACK_IN_MISSING_FILE;
	if (result == UNWIND_OUT_OF_STACK && record->user_stack_size >= LARGEST_STACK_COPY)
		return STACK_PAST_LARGEST_COPY;
	if (result == UNWIND_OUT_OF_STACK &&
	    record->user_stack_size >= record->event->attr.sample_stack_user)
		return STACK_PAST_COPY;
	if (ends_in_jit(shape))
		return STACK_IN_JIT;
	/* The loader's entry point has no unwind table, and when stripped no name. */
	if (known_names_is_loader(shape->last->function->object->name))
		return STACK_AT_ROOT;
	return result == UNWIND_OUT_OF_STACK ? STACK_NOT_COPIED : STACK_NO_TABLE;
}

static int push_unwound(struct resolver *resolver, const struct decoded_record *record,
			const struct address_space *user)
{
	enum unwind_result result = UNWIND_STEPPED;
	struct chain_shape shape = { 0 };
	struct unwind_state state;
	bool lacks_file = false;

	if (!unwind_start(&state, resolver->arch, record->user_registers,
			  record->event->attr.sample_regs_user, record->user_stack,
			  record->user_stack_size))
		return 0;
	for (size_t i = 0; i < MAX_UNWOUND_FRAMES && result == UNWIND_STEPPED; i++) {
		const struct code_place *place = push(resolver, user, state.pc, state.pc_is_return);

		if (!place)
			return -ENOMEM;
		chain_shape_add(&shape, place);
		lacks_file = place->is_missing && !place->is_unknown;
		/* A guess at the caller would be a wrong name. */
		if (place->is_missing || record->user_abi != PERF_SAMPLE_REGS_ABI_64)
			break;
		result = unwind_step(&state, place->rule);
	}
	if (shape.starts_known)
		resolver->tally.ends[judge_unwound(record, &shape, result, lacks_file)]++;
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
	return resolver->is_own_arch && !is_32_bit(task_of(resolver, event->record)->space);
}

static int resolve(struct resolver *resolver, struct trace_event *event, bool leaf_only)
{
	const struct decoded_record *record = event->record;
	uint64_t type = leaf_only ? 0 : record->event->attr.sample_type;
	bool is_dwarf = type & PERF_SAMPLE_STACK_USER && resolver->arch;
	bool will_unwind = is_dwarf && record->user_registers;
	unsigned int mode = record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const struct address_space *user = task_of(resolver, record)->space;
	const struct address_space *sampled =
		mode == PERF_RECORD_MISC_USER ? user : &resolver->nothing;

	if (mode == PERF_RECORD_MISC_KERNEL)
		sampled = machine_kernel_space(resolver->machine);

	resolver->stack.count = 0;
	prepare(resolver, record->time, is_dwarf);
	if (type & PERF_SAMPLE_CALLCHAIN &&
	    push_callchain(resolver, record, sampled, user, will_unwind))
		return -ENOMEM;
	if (!resolver->stack.count && (!will_unwind || sampled != user) &&
	    !push(resolver, sampled, record->ip, false))
		return -ENOMEM;
	if (will_unwind && push_unwound(resolver, record, user))
		return -ENOMEM;
	if (!resolver->stack.count && !push(resolver, sampled, record->ip, false))
		return -ENOMEM;
	event->stack = resolver->stack.items;
	event->depth = resolver->stack.count;
	event->has_stack = type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	return 0;
}

int resolver_stack(struct resolver *resolver, struct trace_event *event)
{
	return resolve(resolver, event, resolver->opts.leaf_only);
}

int resolver_whole_stack(struct resolver *resolver, struct trace_event *event)
{
	return resolve(resolver, event, false);
}

const struct frame *resolver_kernel_frame(struct resolver *resolver, uint64_t address,
					  uint64_t time)
{
	const struct code_place *place;

	prepare(resolver, time, false);
	place = place_of(resolver, machine_kernel_space(resolver->machine), address);
	return place && place->frame->function->is_named ? place->frame : NULL;
}
