// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/call_plan.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "calls/call_table.h"

#define ADDRESS_SIZE 128
#define CONTROL_SIZE 256
#define SET_SIZE 1024
#define MOST_POLLED 256

/* Where a signal handler's frame has the mask to return to. */
#ifdef __x86_64__
#define FRAME_MASK_AT offsetof(ucontext_t, uc_sigmask)
#else
#define FRAME_MASK_AT (sizeof(siginfo_t) + offsetof(ucontext_t, uc_sigmask))
#endif

enum {
	SPARE_ADDRESS = HY_VALUE_SPARE,
	SPARE_COUNT,
	SPARE_TOTAL,
};

struct planner {
	const struct call_opts *opts;
	struct call_plans *out;
	unsigned int word;
	struct hy_fetch common; /* the moments, the tag and the condition of the steps to come */
	bool is_full;
};

static void add(struct planner *planner, struct hy_fetch step)
{
	struct call_plans *out = planner->out;

	step.when |= planner->common.when;
	step.tag = planner->common.tag;
	step.if_value = planner->common.if_value;
	step.if_mask = planner->common.if_mask;
	step.if_match = planner->common.if_match;
	planner->is_full |= out->step_count == HY_MAX_FETCHES;
	if (!planner->is_full)
		out->steps[out->step_count++] = step;
}

static void load(struct planner *planner, unsigned int from, size_t offset, size_t size,
		 unsigned int to)
{
	add(planner, (struct hy_fetch){ HY_FETCH_LOAD, .from = from, .offset = offset, .size = size,
					.other = to });
}

static void fetch_struct(struct planner *planner, unsigned int from, size_t offset, size_t size)
{
	add(planner, (struct hy_fetch){ HY_FETCH_BYTES, .from = from, .offset = offset,
					.count = HY_VALUE_ONE, .size = size, .limit = size });
}

static void fetch_array(struct planner *planner, unsigned int from, unsigned int count, size_t size,
			size_t most)
{
	add(planner, (struct hy_fetch){ HY_FETCH_BYTES, .from = from, .count = count, .size = size,
					.limit = MIN(most, HY_MAX_PIECE / size) * size });
}

/* A step that also reads what the elements point to. */
static struct hy_fetch walk(const struct planner *planner, enum hy_fetch_kind kind,
			    unsigned int from)
{
	uint32_t limit = planner->opts->string_limit;

	return (struct hy_fetch){ kind, .from = from, .size = planner->word, .limit = limit,
				  .most = MIN(MAX(limit, 1), HY_MAX_PIECE / 16) };
}

static void fetch_iovecs(struct planner *planner, unsigned int from, unsigned int count,
			 unsigned int total)
{
	struct hy_fetch step = walk(planner, HY_FETCH_BUFFERS, from);

	step.count = count;
	step.other = total;
	add(planner, step);
}

/* A pointer and its count, in two fields of a struct msghdr. */
static void load_field_pair(struct planner *planner, unsigned int from, size_t offset,
			    enum message_field field)
{
	load(planner, from, offset + (size_t)field * planner->word, planner->word, SPARE_ADDRESS);
	load(planner, from, offset + (field + 1UL) * planner->word, sizeof(int), SPARE_COUNT);
}

static void fetch_message(struct planner *planner, unsigned int from, size_t offset, size_t size,
			  unsigned int total)
{
	fetch_struct(planner, from, offset, size);
	load_field_pair(planner, from, offset, MESSAGE_NAME);
	fetch_array(planner, SPARE_ADDRESS, SPARE_COUNT, 1, ADDRESS_SIZE);
	load_field_pair(planner, from, offset, MESSAGE_IOVECS);
	fetch_iovecs(planner, SPARE_ADDRESS, SPARE_COUNT, total);
	load_field_pair(planner, from, offset, MESSAGE_CONTROL);
	fetch_array(planner, SPARE_ADDRESS, SPARE_COUNT, 1, CONTROL_SIZE);
}

/* The first one, and the second of a pair, which is how resolvers send their queries. */
static void fetch_messages(struct planner *planner, unsigned int from, size_t size)
{
	struct hy_fetch usual = planner->common;

	for (size_t i = 0; i < 2; i++) {
		load(planner, from, i * size + (size_t)MESSAGE_LENGTH * planner->word, sizeof(int),
		     SPARE_TOTAL);
		fetch_message(planner, from, i * size, size, SPARE_TOTAL);
		planner->common.if_value = HY_VALUE_RESULT;
		planner->common.if_mask = UINT32_MAX;
		planner->common.if_match = 2;
	}
	planner->common = usual;
}

static void fetch_file(struct planner *planner, unsigned int from)
{
	if (planner->opts->names_descriptors)
		add(planner,
		    (struct hy_fetch){ HY_FETCH_FILE, .from = from,
				       .when = planner->common.tag == HY_TAG_INPUT ? HY_AT_DISTANCE
										   : 0 });
}

static void fetch_files(struct planner *planner, unsigned int from, unsigned int count, size_t size,
			size_t most)
{
	if (planner->opts->names_descriptors)
		add(planner, (struct hy_fetch){ HY_FETCH_FILES, .from = from, .count = count,
						.size = size, .most = most });
}

/* The value that will hold the argument's count. */
static unsigned int find_count(struct planner *planner, struct call_slot slot)
{
	switch (slot.type->count) {
	case COUNT_NEXT:
		return slot.index + 1;
	case COUNT_PREVIOUS:
		return slot.index - 1;
	case COUNT_FIRST:
		return 0;
	case COUNT_RESULT:
		return HY_VALUE_RESULT;
	case COUNT_POINTED:
		load(planner, slot.index + 1, 0, sizeof(int), SPARE_COUNT);
		return SPARE_COUNT;
	default:
		return HY_VALUE_ONE;
	}
}

static void plan_arg(struct planner *planner, struct call_slot slot)
{
	unsigned int from = slot.index, count = find_count(planner, slot);
	unsigned int total =
		planner->common.tag == HY_TAG_OUTPUT ? HY_VALUE_RESULT : HY_VALUE_UNLIMITED;
	size_t size = arg_type_size(slot.type, planner->word), limit = planner->opts->string_limit;

	switch (slot.type->shape) {
	case SHAPE_NUMBER:
		break;
	case SHAPE_DESCRIPTOR:
		fetch_file(planner, from);
		break;
	case SHAPE_PATH:
		limit = PATH_MAX;
		/* fall through */
	case SHAPE_STRING:
	case SHAPE_BUFFER:
		if (slot.type->count)
			fetch_array(planner, from, count, 1, limit);
		else
			add(planner,
			    (struct hy_fetch){ HY_FETCH_STRING, .from = from, .limit = limit });
		break;
	case SHAPE_ARRAY:
		fetch_array(planner, from, count, size, MAX(limit, 1));
		break;
	case SHAPE_POLL_FDS:
		/* Of the answers only those that say something are printed. */
		if (planner->common.tag == HY_TAG_OUTPUT)
			limit = MAX(limit, MOST_POLLED);
		fetch_array(planner, from, count, size, MAX(limit, 1));
		if (planner->common.tag == HY_TAG_INPUT)
			fetch_files(planner, from, count, size, MAX(limit, 1));
		break;
	case SHAPE_STRUCT:
		fetch_array(planner, from, count, slot.type->count ? 1 : size,
			    slot.type->count ? size : 1);
		break;
	case SHAPE_BITS:
		add(planner, (struct hy_fetch){ HY_FETCH_BITS, .from = from, .count = count,
						.limit = SET_SIZE });
		break;
	case SHAPE_DESCRIPTOR_PAIR:
		fetch_struct(planner, from, 0, size);
		fetch_files(planner, from, HY_VALUE_UNLIMITED, sizeof(int), 2);
		break;
	case SHAPE_ARGV:
		if (!planner->opts->hides_argv)
			add(planner, walk(planner, HY_FETCH_STRINGS, from));
		break;
	case SHAPE_ENVIRONMENT:
		add(planner, walk(planner, HY_FETCH_POINTER_COUNT, from));
		break;
	case SHAPE_DIRECTORY:
		add(planner, (struct hy_fetch){ HY_FETCH_RECORD_COUNT, .from = from,
						.count = HY_VALUE_RESULT, .size = size });
		break;
	case SHAPE_IOVECS:
		fetch_iovecs(planner, from, count, total);
		break;
	case SHAPE_MESSAGE:
		fetch_message(planner, from, 0, size, total);
		break;
	case SHAPE_MESSAGES:
		fetch_messages(planner, from, size);
		break;
	case SHAPE_SIGSET_HOLDER:
		fetch_struct(planner, from, 0, size);
		load(planner, from, 0, planner->word, SPARE_ADDRESS);
		fetch_struct(planner, SPARE_ADDRESS, 0, SIGSET_SIZE);
		break;
	case SHAPE_SIGNAL_FRAME:
		if (planner->word == sizeof(long))
			fetch_struct(planner, HY_VALUE_STACK, FRAME_MASK_AT, SIGSET_SIZE);
		break;
	}
}

/* The arguments from number `first` on, and the result. */
static void plan_slots(struct planner *planner, const struct call_spec *spec,
		       const struct call_variant *variant, size_t first)
{
	const struct arg_type *result = variant ? variant->result : spec->result;
	bool is_output = planner->common.tag == HY_TAG_OUTPUT;
	struct call_slot slots[CALL_MAX_ARGS];
	size_t count = call_spec_slots(spec, variant, planner->word, slots);

	for (const struct call_slot *slot = slots + first; slot < slots + count; slot++) {
		unsigned int moments =
			slot->type->shape == SHAPE_DESCRIPTOR ? ARG_INPUT : slot->type->moments;

		planner->common.when = moments & (is_output ? ~ARG_INPUT : ARG_INPUT);
		if (planner->common.when) {
			plan_arg(planner, *slot);
		} else if (!is_output && slot->type->shape == SHAPE_MESSAGE) {
			/* For the room that the sender's address has. */
			planner->common.when = HY_AT_ENTRY;
			fetch_struct(planner, slot->index, 0, 2UL * planner->word);
		}
	}
	planner->common.when = HY_AT_SUCCESS;
	if (is_output && result == FD)
		fetch_file(planner, HY_VALUE_RESULT);
}

/* Returns how many steps it took. */
static size_t plan_end(struct planner *planner, const struct call_spec *spec, enum hy_call_tag tag)
{
	const struct call_variants *variants = spec->variants;
	size_t first = planner->out->step_count;

	planner->common = (struct hy_fetch){ .tag = tag };
	plan_slots(planner, spec, NULL, 0);
	for (size_t i = 0; variants && i < variants->count; i++) {
		planner->common.if_value = variants->selector;
		planner->common.if_mask = variants->mask;
		planner->common.if_match = variants->items[i].match;
		plan_slots(planner, spec, &variants->items[i], variants->selector + 1);
	}
	planner->is_full |= planner->out->step_count - first > HY_MAX_PLAN;
	return planner->out->step_count - first;
}

static void plan_call(struct planner *planner, bool is_32_bit, int number)
{
	const struct call_spec *spec = call_spec_of(CALL_NATIVE_ABI + is_32_bit, number);
	struct hy_call_plan *plan = &planner->out->calls[is_32_bit][number];
	struct call_slot slots[CALL_MAX_ARGS];

	planner->word = is_32_bit ? 4 : 8;
	plan->flags =
		spec->plan_flags | (planner->opts->set.has[is_32_bit][number] ? HY_PLAN_WANTED : 0);
	plan->socket_arguments = call_spec_slots(spec, NULL, planner->word, slots);
	if (spec->name && !strcmp(spec->name, "execve"))
		planner->out->execve_numbers[is_32_bit] = number;
	if (planner->opts->only_results)
		return;
	plan->first = planner->out->step_count;
	plan->entry_steps = plan_end(planner, spec, HY_TAG_INPUT);
	plan->exit_steps = plan_end(planner, spec, HY_TAG_OUTPUT);
}

int call_plans_compile(const struct call_opts *opts, struct call_plans *out)
{
	struct planner planner = { .opts = opts, .out = out };

	/* The last number has no steps, which is right for a program whose execve is unknown. */
	out->execve_numbers[0] = out->execve_numbers[1] = HY_CALL_NUMBERS - 1;
	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++)
		for (int number = 0; number < HY_CALL_NUMBERS; number++)
			plan_call(&planner, is_32_bit, number);
	return planner.is_full ? -E2BIG : 0;
}
