// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/script.h"

#include "analysis/fields/field.h"
#include "output/encode/json.h"
#include "output/text/call_lines.h"
#include "output/text/script_notes.h"

static void write_field(struct json *json, struct field_value value)
{
	switch (value.kind) {
	case FIELD_MISSING:
		json_string(json, NULL, NULL);
		break;
	case FIELD_UNSIGNED:
		json_unsigned(json, NULL, value.number);
		break;
	case FIELD_SIGNED:
		json_signed(json, NULL, value.number);
		break;
	case FIELD_POINTER:
		json_hex(json, NULL, value.number);
		break;
	case FIELD_TEXT:
		if (value.is_absent)
			json_string(json, NULL, NULL);
		else
			json_string_sized(json, NULL, value.bytes, value.size);
		break;
	case FIELD_ARRAY:
		json_begin_array(json, NULL);
		for (size_t i = 0; i < value.size / value.element_size; i++)
			json_unsigned(json, NULL, field_element(&value, i));
		json_end_array(json);
		break;
	}
}

static void write_frame(struct json *json, const struct stack_entry *entry)
{
	const struct frame *frame = entry->frame;
	const struct function *function = frame->function;

	json_begin_object(json, NULL);
	json_hex(json, "address", entry->address);
	json_string(json, "symbol", function->name);
	if (function->object->kind != CODE_UNKNOWN)
		json_unsigned(json, "offset", frame->symbol_offset + entry->is_return);
	json_string(json, "dso", function->object->path);
	json_string(json, "kind", code_kind_name(function->object->kind));
	if (function->is_inlined)
		json_bool(json, "inlined", true);
	if (frame->file) {
		json_string(json, "file", frame->file);
		json_unsigned(json, "line", frame->line);
	}
	json_end_object(json);
}

static void write_fields(struct json *json, const char *key, const struct tep_format_field *field,
			 const struct decoded_record *record)
{
	json_begin_object(json, key);
	for (; field; field = field->next) {
		json_key(json, field->name);
		write_field(json, field_read(field, record));
	}
	json_end_object(json);
}

static void write_syscall(const struct script *script, struct json *json,
			  const struct decoded_record *record, const struct syscall_end *call)
{
	json_begin_object(json, "syscall");
	json_string(json, "name", call->name);
	json_signed(json, "number", call->number);
	json_string(json, "phase", call->is_exit ? "exit" : "enter");
	if (call->raw_arguments) {
		json_key(json, "args");
		write_field(json, field_read(call->raw_arguments, call->entry));
	} else if (call->entry) {
		const struct tep_format_field *number =
			tracepoints_fields(script->tracepoints, call->entry);

		write_fields(json, "args", number ? number->next : NULL, call->entry);
	}
	if (call->is_exit)
		json_signed(json, "result", call->result);
	if (syscall_error_name(call->result))
		json_string(json, "errno", syscall_error_name(call->result));
	if (call->is_exit && call->entry)
		json_unsigned(json, "duration_ns", record->time - call->entry->time);
	json_end_object(json);
}

static void write_decoded(const struct script *script, struct json *json, const struct call *call,
			  uint64_t time_ns)
{
	if (call_text_format(script->call_text, call)) {
		script->out->error = -ENOMEM;
		return;
	}
	json_begin_object(json, "syscall");
	json_string(json, "phase", call->has_exit ? "exit" : "enter");
	call_write_json_keys(json, call, script->call_text, time_ns);
	json_end_object(json);
}

static void write_waker(struct json *json, const struct wake *wake)
{
	json_begin_object(json, "waker");
	json_string(json, "kind", waker_kind_name(wake->kind));
	json_unsigned(json, "time_ns", wake->time);
	if (wake->kind != WAKER_INTERRUPT) {
		json_signed(json, "pid", (int32_t)wake->pid);
		json_signed(json, "tid", (int32_t)wake->tid);
		json_string(json, "comm", wake->comm);
		json_bool(json, "in_target", wake->in_target);
	}
	json_begin_array(json, "stack");
	for (size_t i = 0; i < wake->stack->depth; i++)
		json_string(json, NULL, wake->stack->functions[i]->name);
	json_end_array(json);
	json_end_object(json);
}

static void write_wait(struct json *json, const struct wait *wait)
{
	json_begin_object(json, "off_cpu");
	json_unsigned(json, "blocked_ns", wait->blocked_ns);
	json_unsigned(json, "runnable_ns", wait->runnable_ns);
	json_bool(json, "preempted", wait->is_preempted);
	if (wait->is_throttled)
		json_bool(json, "throttled", true);
	json_bool(json, "summed", wait->is_summed);
	json_bool(json, "unended", wait->is_unended);
	if (wait->wake)
		write_waker(json, wait->wake);
	json_end_object(json);
}

static void write_sample(const struct script *script, struct json *json,
			 const struct trace_event *event, const struct script_notes *notes)
{
	const struct decoded_record *record = event->record;
	const struct tep_format_field *field = tracepoints_fields(script->tracepoints, record);

	json_string(json, "event", record->event->name);
	json_unsigned(json, "period", record->period);
	if (record->event->attr.sample_type & PERF_SAMPLE_ADDR && !notes->is_wait)
		json_hex(json, "data_address", record->address);
	if (field)
		write_fields(json, "fields", field, record);
	for (; field; field = field->next) {
		struct field_value value = field_read(field, record);

		if (field_error_name(field, &value)) {
			json_string(json, "errno", field_error_name(field, &value));
			break;
		}
	}
	if (decoded_interrupt(record))
		json_string(json, "interrupt", decoded_interrupt(record));
	if (notes->is_syscall && notes->syscall.decoded)
		write_decoded(script, json, &notes->syscall.decoded->call, record->time);
	else if (notes->is_syscall)
		write_syscall(script, json, record, &notes->syscall);
	if (notes->is_wait && notes->wait.is_split)
		write_wait(json, &notes->wait);
	if (notes->wake)
		write_waker(json, notes->wake);
	json_begin_array(json, "stack");
	for (size_t i = 0; i < event->depth; i++)
		write_frame(json, &event->stack[i]);
	json_end_array(json);
	if (event->ending)
		json_string(json, "stack_end", ending_name(event->ending));
}

int script_write_json(const struct script *script, struct resolver *resolver,
		      struct trace_event *event)
{
	static const char *const kinds[] = {
		[TRACE_SAMPLE] = "sample", [TRACE_FORK] = "fork",     [TRACE_EXIT] = "exit",
		[TRACE_EXEC] = "exec",	   [TRACE_RENAME] = "rename", [TRACE_LOST] = "lost",
	};
	const struct decoded_record *record = event->record;
	const struct perf_record_task *task = (const void *)record->header;
	struct json json = { .out = script->out };
	struct script_notes notes;

	if (script_take_notes(script, resolver, event, &notes))
		return -ENOMEM;
	if (!script_shows(script, event))
		return 0;
	if (event->kind == TRACE_SAMPLE && resolver_stack(resolver, event))
		return -ENOMEM;
	json_begin_object(&json, NULL);
	json_string(&json, "type", kinds[event->kind]);
	json_unsigned(&json, "time_ns", record->time);
	json_signed(&json, "pid", (int32_t)record->pid);
	json_signed(&json, "tid", (int32_t)record->tid);
	json_string(&json, "comm", event->comm);
	if (record->cpu != DECODED_NONE)
		json_unsigned(&json, "cpu", record->cpu);
	if (event->kind == TRACE_SAMPLE) {
		write_sample(script, &json, event, &notes);
	} else if (event->kind == TRACE_LOST) {
		json_string(&json, "event", record->event->name);
		json_unsigned(&json, "lost", record->lost);
	} else if (event->kind == TRACE_FORK || event->kind == TRACE_EXIT) {
		json_signed(&json, "ppid", (int32_t)task->ppid);
		json_signed(&json, "ptid", (int32_t)task->ptid);
		if (notes.fatal_signal)
			json_unsigned(&json, "signal", notes.fatal_signal);
	}
	json_end_object(&json);
	json_end_line(&json);
	return script->out->error;
}
