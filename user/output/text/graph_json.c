// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/graph_view.h"

#include "calls/call.h"
#include "output/encode/json.h"

static void write_value(struct json *json, const char *key, struct c_type type, uint64_t word)
{
	enum c_kind kind = c_type_kind(type);
	uint64_t value = graph_value(type, word);

	if (kind == C_SIGNED)
		json_signed(json, key, value);
	else if (kind == C_UNSIGNED)
		json_unsigned(json, key, value);
	else
		json_hex(json, key, value);
}

static void write_arguments(struct json *json, const struct signature *signature,
			    const struct graph_call *call)
{
	json_begin_object(json, "args");
	for (size_t i = 0; i < signature->count; i++) {
		const struct parameter *parameter = &signature->parameters[i];
		size_t count;
		const uint64_t *words = graph_words_of(parameter, call, &count);
		char place[32];

		snprintf(place, sizeof(place), "arg%zu", i + 1);
		json_key(json, *parameter->name ? parameter->name : place);
		if (!words) {
			json_string(json, NULL, NULL);
		} else if (c_type_kind(parameter->type) != C_STRUCT) {
			write_value(json, NULL, parameter->type, *words);
		} else {
			json_begin_array(json, NULL);
			for (size_t word = 0; word < count; word++)
				write_value(json, NULL, parameter->type, words[word]);
			json_end_array(json);
		}
	}
	json_end_object(json);
}

static void write_result(struct json *json, const struct graph_function *function,
			 const struct graph_call *call)
{
	struct c_type type = function->signature.result;
	int error = graph_function_error(function, call->result);

	json_unsigned(json, "duration_ns", call->end_ns - call->start_ns);
	if (error) {
		json_signed(json, "result", -error);
		json_string(json, "errno", syscall_error_name(-error));
	} else if (!function->is_typed) {
		json_hex(json, "result", call->result);
	} else if (c_type_kind(type) != C_VOID && c_type_size(type) <= sizeof(call->result)) {
		write_value(json, "result", type, call->result);
	}
	if (call->is_first_error)
		json_bool(json, "first_error", true);
}

/* Returns the index of the first call that is not beneath it. */
static size_t write_call(struct json *json, const struct graph_view *view,
			 const struct call_tree *tree, size_t index)
{
	const struct graph_call *call = &tree->calls.items[index];
	const struct graph_function *function = &view->functions[call->function];

	json_string(json, "function", function->name);
	if (function->module)
		json_string(json, "module", function->module);
	if (function->is_preemption)
		json_bool(json, "preempted", true);
	json_unsigned(json, "time_ns", call->start_ns);
	if (function->is_typed)
		write_arguments(json, &function->signature, call);
	if (call->fate == FATE_RETURNED)
		write_result(json, function, call);
	else
		json_bool(json, call->fate == FATE_MISSED ? "return_missed" : "unfinished", true);
	if (call->lost)
		json_unsigned(json, "lost", call->lost);
	json_begin_array(json, "calls");
	for (index++; index < tree->calls.count && tree->calls.items[index].depth > call->depth;) {
		if (tree->calls.items[index].is_hidden) {
			index++;
			continue;
		}
		json_begin_object(json, NULL);
		index = write_call(json, view, tree, index);
		json_end_object(json);
	}
	json_end_array(json);
	return index;
}

static void write_tree(const struct graph_view *view, const struct call_tree *tree)
{
	static const char *const contexts[] = { [HY_GRAPH_TASK] = "task",
						[HY_GRAPH_SOFTIRQ] = "softirq",
						[HY_GRAPH_HARDIRQ] = "interrupt" };
	const struct hy_graph_caller *caller = &tree->caller;
	struct json json = { .out = view->out };

	json_begin_object(&json, NULL);
	json_string(&json, "type", "call");
	if (caller->tid) {
		json_unsigned(&json, "pid", caller->pid);
		json_unsigned(&json, "tid", caller->tid);
	}
	json_string_sized(&json, "comm", caller->comm, strnlen(caller->comm, sizeof(caller->comm)));
	json_unsigned(&json, "cpu", caller->cpu);
	json_string(&json, "context", contexts[caller->context]);
	write_call(&json, view, tree, 0);
	json_end_object(&json);
	json_end_line(&json);
}

static void write_lost(const struct graph_view *view, uint64_t count)
{
	struct json json = { .out = view->out };

	json_begin_object(&json, NULL);
	json_string(&json, "type", "lost");
	json_unsigned(&json, "count", count);
	json_end_object(&json);
	json_end_line(&json);
}

const struct graph_format graph_as_json = { .write_tree = write_tree, .write_lost = write_lost };
