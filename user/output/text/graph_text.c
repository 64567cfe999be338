// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/graph_view.h"

#include "base/clock.h"
#include "base/units.h"
#include "calls/call.h"

#define DURATION_WIDTH 11
#define INDENT 2

static void write_hex(struct writer *out, uint64_t value)
{
	writer_text(out, "0x");
	writer_hex(out, value, 0, ' ');
}

static void write_value(struct writer *out, struct c_type type, uint64_t word)
{
	enum c_kind kind = c_type_kind(type);
	uint64_t value = graph_value(type, word);

	if (kind == C_SIGNED)
		writer_signed(out, value, 0);
	else if (kind == C_UNSIGNED)
		writer_unsigned(out, value, 0, ' ');
	else
		write_hex(out, value);
}

static void write_argument(struct writer *out, const struct parameter *parameter,
			   const struct graph_call *call)
{
	size_t count;
	const uint64_t *words = graph_words_of(parameter, call, &count);

	writer_text(out, parameter->name);
	writer_text(out, *parameter->name ? "=" : "");
	if (!words) {
		writer_char(out, '?');
	} else if (c_type_kind(parameter->type) != C_STRUCT) {
		write_value(out, parameter->type, *words);
	} else {
		for (size_t i = 0; i < count; i++) {
			writer_text(out, i ? ", " : "{");
			write_value(out, parameter->type, words[i]);
		}
		writer_char(out, '}');
	}
}

static void write_arguments(struct writer *out, const struct graph_function *function,
			    const struct graph_call *call)
{
	const struct signature *signature = &function->signature;

	writer_char(out, '(');
	for (size_t i = 0; function->is_typed && i < signature->count; i++) {
		writer_text(out, i ? ", " : "");
		write_argument(out, &signature->parameters[i], call);
	}
	writer_text(out, !function->is_typed ? "?)" : signature->is_variadic ? ", ...)" : ")");
}

static void write_result(struct writer *out, const struct graph_function *function,
			 const struct graph_call *call)
{
	struct c_type type = function->signature.result;
	int error = graph_function_error(function, call->result);
	const char *name = syscall_error_name(-error);

	if (function->is_typed && c_type_kind(type) == C_VOID)
		return;
	writer_text(out, " = ");
	if (error)
		writer_signed(out, -error, 0);
	else if (!function->is_typed)
		write_hex(out, call->result);
	else if (c_type_size(type) > sizeof(call->result))
		writer_char(out, '?');
	else
		write_value(out, type, call->result);
	if (name)
		writer_printf(out, " (%s%s)", name, function->is_typed ? "" : "?");
	if (call->is_first_error)
		writer_printf(out, "  <- first %s", name ?: "failure");
}

static void write_margin(struct writer *out, const char *duration, uint32_t depth)
{
	writer_repeat(out, ' ', DURATION_WIDTH - (long)strlen(duration));
	writer_text(out, duration);
	writer_repeat(out, ' ', INDENT * (depth + 1L));
}

static void write_call(const struct graph_view *view, const struct graph_call *call)
{
	const struct graph_function *function = &view->functions[call->function];
	struct units_text duration = units_duration(call->end_ns - call->start_ns);
	struct writer *out = view->out;

	write_margin(out, call->fate == FATE_RETURNED ? duration.text : "?", call->depth);
	if (function->is_preemption) {
		writer_text(out, "[preempted]");
	} else {
		writer_untrusted(out, "", function->name);
		write_arguments(out, function, call);
	}
	if (call->fate == FATE_MISSED)
		writer_text(out, "  [return missed]");
	else if (call->fate == FATE_UNFINISHED)
		writer_printf(out, "  [no return seen in %s]", duration.text);
	else
		write_result(out, function, call);
	if (call->lost)
		writer_printf(out, "  [%s call%s beneath it lost]", units_count(call->lost).text,
			      units_plural(call->lost));
	writer_char(out, '\n');
}

static void write_caller(const struct graph_view *view, const struct call_tree *tree)
{
	const struct hy_graph_caller *caller = &tree->caller;
	uint64_t time_ns = tree->calls.items->start_ns + view->wall_offset_ns;
	struct writer *out = view->out;
	char clock[16] = "";
	struct tm parts;

	if (localtime_r(&(time_t){ time_ns / NS_PER_SEC }, &parts))
		strftime(clock, sizeof(clock), "%T.", &parts);
	writer_text(out, clock);
	writer_unsigned(out, time_ns % NS_PER_SEC / NS_PER_US, 6, '0');
	writer_char(out, ' ');
	if (caller->context != HY_GRAPH_TASK)
		writer_printf(out, "%s on CPU %u, over ",
			      caller->context == HY_GRAPH_SOFTIRQ ? "softirq" : "interrupt",
			      caller->cpu);
	writer_escaped(out, caller->comm, strnlen(caller->comm, sizeof(caller->comm)));
	if (caller->tid)
		writer_printf(out, " %u/%u", caller->pid, caller->tid);
	writer_char(out, '\n');
}

static void write_tree(const struct graph_view *view, const struct call_tree *tree)
{
	write_caller(view, tree);
	vec_for_each(call, &tree->calls)
		if (!call->is_hidden)
			write_call(view, call);
}

static void write_lost(const struct graph_view *view, uint64_t count)
{
	writer_printf(view->out, "[%s call%s of %s lost]\n", units_count(count).text,
		      units_plural(count), view->functions->name);
}

const struct graph_format graph_as_text = { .write_tree = write_tree, .write_lost = write_lost };
