// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/syscall_log.h"

#include "base/syscalls.h"
#include "base/text.h"
#include "calls/call_table.h"

struct syscall_event {
	const struct tep_event *format;
	const struct tep_format_field *number; /* NULL if the event is no system call */
	const struct tep_format_field *result, *raw_arguments;
	const char *name; /* NULL for raw_syscalls */
};

/* A thread has one for each of the two families of tracepoints, which may both be recorded. */
struct open_call {
	bool is_open;
	int64_t number;
	struct decoded_record entry;
	struct buf fields;
};

static uint64_t call_key(uint32_t tid, bool is_raw)
{
	return (uint64_t)tid << 1 | is_raw;
}

static void open_call_free(struct open_call *call)
{
	if (call)
		buf_deinit(&call->fields);
	free(call);
}

void syscall_log_deinit(struct syscall_log *log)
{
	u64map_for_each(entry, &log->open_calls)
		open_call_free(entry->value);
	u64map_deinit(&log->open_calls);
	vec_deinit(&log->events);
	call_log_deinit(&log->decoded);
}

static struct syscall_event classify(struct tep_event *format)
{
	bool is_exit = text_starts_with(format->name, "sys_exit");
	struct syscall_event event = { .result = is_exit ? tep_find_field(format, "ret") : NULL };
	const char *rest;

	if (is_exit ? !event.result : !text_starts_with(format->name, "sys_enter"))
		return event;
	rest = format->name + strlen(is_exit ? "sys_exit" : "sys_enter");
	if (!strcmp(format->system, "syscalls") && *rest == '_') {
		event.format = format;
		event.number = tep_find_field(format, "__syscall_nr");
		event.name = syscall_name(syscall_number(rest + 1)) ?: rest + 1;
	} else if (!strcmp(format->system, "raw_syscalls") && !*rest) {
		event.raw_arguments = tep_find_field(format, "args");
		if (is_exit || event.raw_arguments)
			event.number = tep_find_field(format, "id");
	}
	return event;
}

int syscall_log_add_event(struct syscall_log *log, const struct tep_event *format)
{
	struct syscall_event event = { 0 };

	if (format && format->name && format->system)
		event = classify((struct tep_event *)format);
	log->has_decoded |= format && format->system && !strcmp(format->system, HY_CALL_SYSTEM);
	log->has_exits |= event.number && event.result;
	return vec_push(&log->events, event);
}

static int open_call(struct syscall_log *log, uint64_t key, const struct decoded_record *record,
		     int64_t number)
{
	struct open_call *call = u64map_get(&log->open_calls, key);

	if (!call) {
		call = calloc(1, sizeof(*call));
		if (!call || u64map_put(&log->open_calls, key, call)) {
			free(call);
			return -ENOMEM;
		}
	}
	call->fields.size = 0;
	buf_add(&call->fields, record->raw, record->raw_size);
	call->is_open = !call->fields.failed;
	call->number = number;
	call->entry = (struct decoded_record){
		.event = record->event,
		.time = record->time,
		.pid = record->pid,
		.raw = call->fields.data,
		.raw_size = record->raw_size,
	};
	return call->is_open ? 0 : -ENOMEM;
}

/* The entry's "__NAME_val" for the exit's "__argN_val", or NULL. */
static const struct tep_format_field *twin_of(const struct tep_format_field *late,
					      const struct syscall_event *entry)
{
	const struct tep_format_field *argument = entry->number;
	char name[64];

	if (!entry->format || !text_starts_with(late->name, "__arg"))
		return NULL;
	for (int i = late->name[strlen("__arg")] - '0'; argument && i > 0; i--)
		argument = argument->next;
	if (!argument)
		return NULL;
	snprintf(name, sizeof(name), "__%s_val", argument->name);
	return tep_find_field((struct tep_event *)entry->format, name);
}

/* Gives the entry the strings that could be read only at the exit. */
static int add_late_strings(struct syscall_log *log, struct open_call *call,
			    const struct decoded_record *exit)
{
	const struct syscall_event *entry = &log->events.items[call->entry.event->index];
	const struct tep_format_field *late = log->events.items[exit->event->index].result, *twin;

	while (late && (late = late->next)) {
		struct field_value text = field_read(late, exit);
		uint32_t place = call->fields.size | (text.size + 1) << 16;

		if (text.kind != FIELD_TEXT || text.is_absent || !(twin = twin_of(late, entry)) ||
		    twin->size != sizeof(place) || !field_read(twin, &call->entry).is_absent ||
		    call->fields.size + text.size >= UINT16_MAX)
			continue;
		memcpy(call->fields.data + twin->offset, &place, sizeof(place));
		buf_add(&call->fields, text.bytes, text.size);
		buf_add_zeros(&call->fields, 1);
		if (call->fields.failed)
			return -ENOMEM;
		call->entry.raw = call->fields.data;
		call->entry.raw_size = call->fields.size;
	}
	return 0;
}

static int close_call(struct syscall_log *log, uint64_t key, const struct decoded_record *record,
		      struct syscall_end *end)
{
	struct open_call *call = u64map_get(&log->open_calls, key);

	if (!call || !call->is_open)
		return 0;
	call->is_open = false;
	if (call->entry.pid != record->pid || call->entry.time > record->time)
		return 0;
	/* Returning from a signal handler replaces the register that holds the number. */
	if (end->number == -1 && call->number == syscall_number("rt_sigreturn"))
		end->number = call->number;
	if (end->number != call->number)
		return 0;
	end->entry = &call->entry;
	return add_late_strings(log, call, record);
}

/* Returns as syscall_log_note(). */
static int note_decoded(struct syscall_log *log, const struct trace_event *event,
			struct syscall_end *out)
{
	int ret = call_log_note(&log->decoded, event, &log->news);
	const struct call *call;

	if (ret || !log->news.logged)
		return ret;
	call = &log->news.logged->call;
	*out = (struct syscall_end){ .name = call_spec_of(call->abi, call->number)->name,
				     .number = call->number,
				     .is_exit = call->has_exit,
				     .result = call_result(call),
				     .decoded = log->news.logged };
	return 1;
}

int syscall_log_note(struct syscall_log *log, struct resolver *resolver,
		     const struct trace_event *event, struct syscall_end *out)
{
	const struct decoded_record *record = event->record;
	const struct syscall_event *kind = &log->events.items[record->event->index];
	struct field_value number, result;
	uint64_t key = call_key(record->tid, !kind->name);
	int ret = log->has_decoded ? note_decoded(log, event, out) : 0;

	if (ret)
		return ret;
	/* After a loss, the next exit may be that of another call. */
	if (event->kind == TRACE_EXIT || event->kind == TRACE_LOST) {
		open_call_free(u64map_remove(&log->open_calls, call_key(record->tid, false)));
		open_call_free(u64map_remove(&log->open_calls, call_key(record->tid, true)));
	}
	if (event->kind != TRACE_SAMPLE || !kind->number)
		return 0;
	number = field_read(kind->number, record);
	result = kind->result ? field_read(kind->result, record) : number;
	if (number.kind == FIELD_MISSING || result.kind == FIELD_MISSING)
		return 0;
	*out = (struct syscall_end){
		.name = kind->name,
		.number = (int64_t)number.number,
		.is_exit = kind->result,
		.entry = kind->result ? NULL : record,
		.result = kind->result ? (int64_t)result.number : 0,
	};
	if (out->is_exit)
		ret = close_call(log, key, record, out);
	else if (log->has_exits)
		ret = open_call(log, key, record, out->number);
	if (ret)
		return ret;
	if (out->entry)
		out->raw_arguments = log->events.items[out->entry->event->index].raw_arguments;
	if (!out->name && resolver_is_native(resolver, event))
		out->name = syscall_name(out->number);
	return 1;
}
