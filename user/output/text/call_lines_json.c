// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/call_lines.h"

#include <sys/wait.h>

void call_write_json_keys(struct json *json, const struct call *call, const struct call_text *text,
			  uint64_t exit_ns)
{
	json_string(json, "name", call_spec_of(call->abi, call->number)->name);
	json_signed(json, "number", call_number(call));
	if (call->has_entry) {
		json_begin_array(json, "args");
		for (size_t i = 0; i < text->count; i++)
			json_string_sized(json, NULL, text->args.data + text->starts[i],
					  call_text_arg_size(text, i));
		json_end_array(json);
	}
	if (text->path_count) {
		json_begin_array(json, "paths");
		for (size_t i = 0; i < text->path_count; i++)
			json_string_sized(json, NULL, text->paths[i].data, text->paths[i].size);
		json_end_array(json);
	}
	if (!call->has_exit)
		return;
	json_signed(json, "result", call_result(call));
	json_string(json, "result_text", buf_text(&text->result));
	if (syscall_error_name(call_result(call)))
		json_string(json, "errno", syscall_error_name(call_result(call)));
	if (call_is_timed(call, exit_ns))
		json_unsigned(json, "duration_ns", exit_ns - call->start_ns);
}

static void write_call(struct call_lines *lines, struct json *json, const struct call_line *line)
{
	const struct buf *stack = &line->logged->stack;

	call_write_json_keys(json, &line->logged->call, &lines->text, line->time_ns);
	if (!stack->size)
		return;
	json_begin_array(json, "stack");
	for (size_t at = 0; at < stack->size; at += strlen(stack->data + at) + 1)
		json_string(json, NULL, stack->data + at);
	json_end_array(json);
}

static void write_signal(struct call_lines *lines, struct json *json,
			 const struct hy_signal_record *signal)
{
	static const char *const fates[] = { [HY_SIGNAL_DELIVERED] = "delivered",
					     [HY_SIGNAL_IGNORED] = "ignored",
					     [HY_SIGNAL_FATAL] = "fatal" };
	const char *text;

	lines->scratch.size = 0;
	call_text_signal(&lines->scratch, signal);
	text = buf_text(&lines->scratch);
	json_signed(json, "signal", signal->number);
	json_string_sized(json, "name", text, strcspn(text, " "));
	json_string(json, "info", strchr(text, '{'));
	json_string(json, "fate", signal->fate < ARRAY_SIZE(fates) ? fates[signal->fate] : NULL);
}

static void write_end(struct json *json, int status)
{
	if (WIFEXITED(status)) {
		json_unsigned(json, "status", WEXITSTATUS(status));
		return;
	}
	json_unsigned(json, "signal", WTERMSIG(status));
	json_bool(json, "core_dumped", WCOREDUMP(status));
}

void call_line_write_json(struct call_lines *lines, const struct call_line *line)
{
	static const char *const kinds[] = { [LINE_CALL] = "call",
					     [LINE_UNFINISHED] = "unfinished",
					     [LINE_SIGNAL] = "signal",
					     [LINE_END] = "exit",
					     [LINE_LOST] = "lost" };
	struct json json = { .out = spool_writer(lines->spool) };

	json_begin_object(&json, NULL);
	json_string(&json, "type", kinds[line->kind]);
	json_unsigned(&json, "time_ns", line->logged ? line->logged->call.start_ns : line->time_ns);
	if (line->tid) {
		json_signed(&json, "pid", (int32_t)line->pid);
		json_signed(&json, "tid", (int32_t)line->tid);
		json_string(&json, "comm", line->comm);
	}
	if (line->logged) {
		write_call(lines, &json, line);
	} else if (line->kind == LINE_SIGNAL) {
		write_signal(lines, &json, &line->news->signal);
	} else if (line->kind == LINE_END) {
		write_end(&json, line->news->wait_status);
	} else {
		json_unsigned(&json, "calls", line->lost.calls);
		json_unsigned(&json, "others", line->lost.others);
	}
	json_end_object(&json);
	json_end_line(&json);
}

void call_summary_write_json(const struct syscall_table *table, struct writer *out)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_string(&json, "type", "summary");
	json_begin_array(&json, "rows");
	vec_for_each(row, &table->rows) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", (*row)->name);
		json_unsigned(&json, "calls", (*row)->exits);
		json_unsigned(&json, "errors", (*row)->errors);
		json_unsigned(&json, "time_ns", (*row)->times.sum_ns);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
}
