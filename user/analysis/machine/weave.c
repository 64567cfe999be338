// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/weave.h"

#include "analysis/code/code_source.h"
#include "base/hash.h"
#include "runtimes/runtime.h"

/* One sample, while it is woven. */
struct loom {
	struct weave *weave;
	const struct stack *stack;
	const struct hy_runtime_frame *frames;
	const struct hy_runtime_frame *gil_wait; /* until it has been placed */
	uint32_t native_count, generation;
	bool is_whole, is_cut;
};

void weave_deinit(struct weave *weave)
{
	vec_deinit(&weave->natives);
	vec_deinit(&weave->runs);
	vec_deinit(&weave->woven);
}

/* A native frame has an entry for each function that was inlined there, and then its own. */
static int find_natives(struct loom *loom)
{
	const struct stack *stack = loom->stack;
	struct weave *weave = loom->weave;
	size_t at = 0;

	while (at < stack->count && (int64_t)stack->items[at].address < 0)
		at++;
	if (vec_reserve(&weave->natives, stack->count + 1))
		return -ENOMEM;
	weave->natives.items[0] = at;
	for (; at < stack->count; at++)
		if (!stack->items[at].frame->outer)
			weave->natives.items[++loom->native_count] = at + 1;
	return 0;
}

static const struct function *native_at(const struct loom *loom, uint32_t index)
{
	return loom->stack->items[loom->weave->natives.items[index + 1] - 1].frame->function;
}

static int find_runs(struct loom *loom, uint32_t count)
{
	struct weave *weave = loom->weave;
	uint32_t first = 0;

	weave->runs.count = 0;
	for (uint32_t i = 0; i < count && runtime_of(loom->frames[i].language); i++) {
		const struct hy_runtime_frame *frame = &loom->frames[i];
		bool has_host = frame->host < loom->native_count;

		if (frame->id == HY_ID_GIL_WAIT) {
			loom->gil_wait = frame;
			first = i + 1;
		} else if (frame->flags & HY_FRAME_ENDS_RUN) {
			struct weave_run run = { .first = first,
						 .end = i + 1,
						 .host = has_host ? frame->host : HY_HOST_UNKNOWN,
						 .replaces_host = has_host };

			if (vec_push(&weave->runs, run))
				return -ENOMEM;
			first = i + 1;
		}
	}
	return 0;
}

/* Returns native_count if there is none. */
static uint32_t next_loop(const struct loom *loom, uint32_t from)
{
	while (from < loom->native_count && !native_at(loom, from)->is_loop)
		from++;
	return from;
}

/*
 * Gives hosts to `count` runs that have none, from the loops among the frames from `from` up to
 * `to`. In a whole stack they are matched from the outside, since the innermost loop may not have
 * taken its frame up yet.
 */
static void match_loops(const struct loom *loom, struct weave_run *runs, size_t count,
			uint32_t from, uint32_t to)
{
	bool is_whole = to < loom->native_count ||
			(loom->is_whole &&
			 !(loom->frames[runs[count - 1].end - 1].flags & HY_FRAME_LACKS_CALLERS));
	uint32_t host = next_loop(loom, from);
	size_t loops = 0;

	for (uint32_t at = host; at < to; at = next_loop(loom, at + 1))
		loops++;
	for (; is_whole && loops > count; loops--)
		host = next_loop(loom, host + 1);
	for (size_t i = 0; i < count; i++) {
		runs[i].host = is_whole && !loops ? from : host;
		runs[i].replaces_host = host < to;
		if (host < to && (!is_whole || count - i <= loops))
			host = next_loop(loom, host + 1);
	}
}

static void find_hosts(const struct loom *loom)
{
	struct weave_run *runs = loom->weave->runs.items;
	size_t count = loom->weave->runs.count;
	uint32_t from = 0;

	for (size_t i = 0, end; i < count; i = end) {
		uint8_t language = loom->frames[runs[i].first].language;

		end = i + 1;
		if (i && language != loom->frames[runs[i - 1].first].language)
			from = 0;
		if (runs[i].host != HY_HOST_UNKNOWN) {
			from = runs[i].host + 1;
			continue;
		}
		while (end < count && runs[end].host == HY_HOST_UNKNOWN)
			end++;
		match_loops(loom, &runs[i], end - i, from,
			    end < count ? runs[end].host : loom->native_count);
	}
}

static int compare_runs(const void *one, const void *other)
{
	const struct weave_run *a = one, *b = other;

	return COMPARE(a->host, b->host) ?: COMPARE(a->first, b->first);
}

static int push_frame(struct loom *loom, const struct hy_runtime_frame *frame)
{
	struct weave *weave = loom->weave;
	uint64_t hash = hash_mix(frame->id, (uint64_t)frame->position << 8 | frame->language);
	__typeof__(weave->cache[0]) *slot = &weave->cache[hash >> (64 - WEAVE_CACHE_BITS)];

	if (slot->id != frame->id || slot->position != frame->position || !slot->place ||
	    slot->generation != loom->generation || !slot->place->is_settled) {
		slot->id = frame->id;
		slot->position = frame->position;
		slot->generation = loom->generation;
		slot->place = runtime_code_find(weave->code, frame);
	}
	if (!slot->place || vec_reserve(&weave->woven, weave->woven.count + slot->place->count))
		return -ENOMEM;
	for (size_t i = 0; i < slot->place->count; i++)
		weave->woven.items[weave->woven.count++] =
			(struct stack_entry){ .frame = slot->place->frames[i] };
	loom->is_cut = frame->flags & HY_FRAME_LACKS_CALLERS;
	return 0;
}

static int push_entries(struct loom *loom, uint32_t first, uint32_t end)
{
	for (uint32_t at = first; at < end; at++)
		if (vec_push(&loom->weave->woven, loom->stack->items[at]))
			return -ENOMEM;
	return 0;
}

/* The program or library whose loop runs Python's frames; NULL if there is none. */
static const struct code_object *find_interpreter(const struct loom *loom)
{
	vec_for_each(run, &loom->weave->runs)
		if (run->replaces_host && loom->frames[run->first].language == HY_PYTHON)
			return native_at(loom, run->host)->object;
	return NULL;
}

/* It tells nothing that Python's frames do not. */
static bool is_interpreters_own(const struct function *native,
				const struct code_object *interpreter)
{
	if (native->object == interpreter)
		return native->is_plumbing || !native->is_named;
	return native->is_plumbing && native->object->kind == CODE_JIT;
}

static int push_all(struct loom *loom)
{
	struct weave *weave = loom->weave;
	const struct weave_run *run = weave->runs.items;
	size_t runs_left = weave->runs.count;
	const struct code_object *interpreter = find_interpreter(loom);
	const uint32_t *natives = weave->natives.items;
	int ret = push_entries(loom, 0, natives[0]);

	for (uint32_t i = 0; !ret && !loom->is_cut && i <= loom->native_count; i++) {
		const struct function *native = i < loom->native_count ? native_at(loom, i) : NULL;
		bool is_hidden = native && interpreter && is_interpreters_own(native, interpreter);

		/* Outside the C library's frames, which do the waiting. */
		if (loom->gil_wait && (!native || native->object != native_at(loom, 0)->object ||
				       (runs_left && run->host == i)))
			ret = push_frame(loom, TAKE(loom->gil_wait));
		for (; runs_left && run->host == i; run++, runs_left--) {
			for (uint32_t at = run->first; !ret && !loom->is_cut && at < run->end; at++)
				ret = push_frame(loom, &loom->frames[at]);
			is_hidden |= run->replaces_host;
			if (native && run->replaces_host &&
			    loom->frames[run->first].language == HY_JAVA)
				code_object_runs_java(native->object);
		}
		if (!ret && native && !loom->is_cut && (!is_hidden || weave->shows_interpreter))
			ret = push_entries(loom, natives[i], natives[i + 1]);
	}
	return ret;
}

int weave_stack(struct weave *weave, uint32_t generation, struct trace_event *event,
		struct stack *stack)
{
	const struct decoded_record *record = event->record;
	struct loom loom = { .weave = weave,
			     .stack = stack,
			     .frames = record->runtime_frames,
			     .generation = generation,
			     .is_whole = event->ending == ENDING_WHOLE };
	struct stack native = *stack;

	weave->woven.count = 0;
	if (find_natives(&loom) || find_runs(&loom, record->runtime_frame_count))
		return -ENOMEM;
	find_hosts(&loom);
	vec_sort(&weave->runs, compare_runs);
	if (push_all(&loom))
		return -ENOMEM;
	if (loom.is_cut && loom.is_whole)
		event->ending = ENDING_UNREADABLE;
	*stack = weave->woven;
	weave->woven = native;
	return 0;
}
