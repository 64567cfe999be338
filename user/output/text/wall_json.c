// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/json.h"
#include "output/text/wall_view.h"

static void write_times(struct json *json, struct wall_times times)
{
	json_unsigned(json, "running_ns", times.running_ns);
	json_unsigned(json, "runnable_ns", times.runnable_ns);
	json_unsigned(json, "blocked_ns", times.blocked_ns);
	json_unsigned(json, "throttled_ns", times.throttled_ns);
}

static void write_unaccounted(struct json *json, struct wall_remainder unaccounted)
{
	json_unsigned(json, "unaccounted_ns", unaccounted.ns);
	json_unsigned(json, "missing_waits", unaccounted.missing_waits);
}

static void write_thread(struct json *json, const struct wall_thread *thread)
{
	json_begin_object(json, NULL);
	json_signed(json, "pid", (int32_t)thread->pid);
	json_signed(json, "tid", (int32_t)thread->tid);
	json_string(json, "comm", thread->comm);
	if (thread->life_ns)
		json_unsigned(json, "life_ns", thread->life_ns);
	else
		json_string(json, "life_ns", NULL);
	write_times(json, thread->times);
	write_unaccounted(json, thread->unaccounted);
	json_bool(json, "running_is_exact", thread->is_exact);
	json_bool(json, "idle", thread->is_idle);
	json_end_object(json);
}

static void write_party(struct json *json, const char *comm, const struct wall_party *party)
{
	json_string(json, "comm", comm);
	if (party->is_several)
		return;
	json_signed(json, "pid", (int32_t)party->pid);
	json_signed(json, "tid", (int32_t)party->tid);
}

static void write_functions(struct json *json, const struct function_stack *stack)
{
	json_begin_array(json, "stack");
	for (size_t i = 0; i < stack->depth; i++) {
		const struct function *function = stack->functions[i];

		json_begin_object(json, NULL);
		json_string(json, "symbol", function->name);
		json_string(json, "dso", function->object->name);
		json_string(json, "kind", code_kind_name(function->object->kind));
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_waker(struct json *json, const struct wall_waker *waker)
{
	json_begin_object(json, NULL);
	json_string(json, "kind", waker_kind_name(waker->key.kind));
	if (waker->key.kind != WAKER_INTERRUPT) {
		write_party(json, waker->key.comm, &waker->party);
		json_bool(json, "in_target", waker->key.in_target);
	}
	json_unsigned(json, "count", waker->party.count);
	json_unsigned(json, "blocked_ns", waker->blocked_ns);
	write_functions(json, waker->key.stack);
	json_end_object(json);
}

static void write_stack(struct json *json, const struct wall_stack *stack)
{
	json_begin_object(json, NULL);
	json_string(json, "state", wall_state_name(stack->key.state));
	write_party(json, stack->key.comm, &stack->party);
	json_unsigned(json, "count", stack->party.count);
	json_unsigned(json, "unended", stack->unended);
	json_bool(json, "idle", stack->is_idle);
	write_times(json, stack->times);
	write_functions(json, stack->key.stack);
	json_begin_array(json, "wakers");
	for (const struct wall_waker *waker = stack->wakers; waker; waker = waker->next)
		write_waker(json, waker);
	json_end_array(json);
	json_end_object(json);
}

void wall_view_json(const struct report *report)
{
	struct json json = { .out = report->out, .needs_comma = true };
	const struct wall *wall = report->wall;

	json_begin_object(&json, "wall");
	json_unsigned(&json, "life_ns", wall->life_ns);
	write_times(&json, wall->all);
	write_unaccounted(&json, wall->unaccounted);
	if (wall->gil_ns)
		json_unsigned(&json, "gil_ns", wall->gil_ns);
	json_begin_array(&json, "threads");
	for (size_t i = 0, count = wall_view_thread_count(report); i < count; i++)
		write_thread(&json, wall->threads.items[i]);
	json_end_array(&json);
	json_begin_array(&json, "stacks");
	for (size_t i = 0, count = wall_view_stack_count(report); i < count; i++)
		write_stack(&json, wall->stacks.items[i]);
	json_end_array(&json);
	json_end_object(&json);
}
