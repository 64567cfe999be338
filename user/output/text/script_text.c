// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/script.h"

#include "base/clock.h"
#include "output/encode/colour.h"
#include "output/encode/phrase_cache.h"
#include "output/text/script_notes.h"

/* The remainder of a key's last word. */
enum phrase_kind {
	PHRASE_TASK = 1,
	PHRASE_EVENT,
	PHRASE_FUNCTION,
	PHRASE_OBJECT,
	PHRASE_KINDS,
};

static void write_right(struct writer *out, const char *text, int width)
{
	size_t size = strlen(text);

	writer_repeat(out, ' ', width - (long)size);
	writer_escaped(out, text, size);
}

/* Parsers know the start of a stack by a first line that is not indented. */
static void format_task(const struct script *script, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct writer *out = script->out;

	write_right(out, event->comm, event->has_stack ? 0 : COMM_SIZE);
	writer_char(out, ' ');
	writer_signed(out, (int32_t)record->tid, 5);
	if (record->cpu != DECODED_NONE) {
		writer_text(out, " [");
		writer_unsigned(out, record->cpu, 3, '0');
		writer_char(out, ']');
	}
	writer_char(out, ' ');
	writer_unsigned(out, record->time / NS_PER_SEC, 5, ' ');
	writer_char(out, '.');
}

static void write_start(const struct script *script, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	uint64_t seconds = record->time / NS_PER_SEC, fraction = record->time % NS_PER_SEC;
	struct phrase_key key = { { 0, 0, (uint64_t)record->cpu << 32 | record->tid,
				    (seconds << 1 | event->has_stack) * PHRASE_KINDS +
					    PHRASE_TASK } };
	struct writer *out = script->out;

	memcpy(key.words, event->comm, COMM_SIZE);
	if (!phrase_cache_write(script->phrases, &key, out)) {
		format_task(script, event);
		phrase_cache_learn(script->phrases, &key, out);
	}
	if (script->opts.nanoseconds)
		writer_unsigned(out, fraction, 9, '0');
	else
		writer_unsigned(out, fraction / NS_PER_US, 6, '0');
	writer_text(out, ": ");
}

/* A function's name and then its object are written around the offset. */
static void write_function_name(const struct script *script, uint64_t generation,
				const struct function *function)
{
	struct phrase_key key = { { (uintptr_t)function, generation, 0, PHRASE_FUNCTION } };
	enum code_kind kind;
	struct writer *out = script->out;

	if (phrase_cache_write(script->phrases, &key, out))
		return;
	kind = function->object->kind;
	writer_char(out, ' ');
	colour_set(out, script->opts.colour, colour_of_code(kind));
	write_right(out,
		    function->is_named || kind == CODE_UNKNOWN ? function->name
							       : function->object->name,
		    0);
	colour_set(out, script->opts.colour, COLOUR_OFF);
	writer_text(out, kind == CODE_UNKNOWN || code_kind_is_runtime(kind) ? "" : "+0x");
	phrase_cache_learn(script->phrases, &key, out);
}

static void write_object(const struct script *script, uint64_t generation,
			 const struct code_object *object)
{
	struct phrase_key key = { { (uintptr_t)object, generation, 0, PHRASE_OBJECT } };
	struct writer *out = script->out;

	if (phrase_cache_write(script->phrases, &key, out))
		return;
	writer_text(out, " (");
	write_right(out, object->path, 0);
	writer_text(out, ")\n");
	phrase_cache_learn(script->phrases, &key, out);
}

/* Where a native frame has its object. */
static void write_source(const struct script *script, const struct frame *frame)
{
	struct writer *out = script->out;

	writer_text(out, " (");
	write_right(out, frame->function->object->path, 0);
	if (frame->line) {
		writer_char(out, ':');
		writer_unsigned(out, frame->line, 0, ' ');
	}
	writer_text(out, ")\n");
}

static void write_frame(const struct script *script, uint64_t generation,
			const struct stack_entry *entry, const struct frame *source,
			bool names_inlined)
{
	const struct frame *frame = entry->frame;
	const struct function *function = frame->function;
	struct writer *out = script->out;

	writer_hex(out, entry->address, 16, ' ');
	write_function_name(script, generation, function);
	if (code_kind_is_runtime(function->object->kind)) {
		write_source(script, frame);
		return;
	}
	if (function->object->kind != CODE_UNKNOWN)
		writer_hex(out,
			   (function->is_named ? frame->symbol_offset : frame->offset) +
				   entry->is_return,
			   0, ' ');
	if (names_inlined && function->is_inlined)
		writer_text(out, " (inlined)\n");
	else
		write_object(script, generation, function->object);
	if (!script->opts.source_lines || !source->file)
		return;
	writer_text(out, "  ");
	write_right(out, source->file, 0);
	writer_char(out, ':');
	writer_unsigned(out, source->line, 0, ' ');
	writer_char(out, '\n');
}

static void write_event_name(const struct script *script, const struct attr_entry *event)
{
	struct phrase_key key = { { (uintptr_t)event, 0, 0, PHRASE_EVENT } };
	struct writer *out = script->out;

	if (phrase_cache_write(script->phrases, &key, out))
		return;
	colour_set(out, script->opts.colour, COLOUR_BOLD);
	write_right(out, event->name, script->name_width);
	colour_set(out, script->opts.colour, COLOUR_OFF);
	writer_text(out, ": ");
	phrase_cache_learn(script->phrases, &key, out);
}

static void write_sample(const struct script *script, struct resolver *resolver,
			 const struct trace_event *event, const struct script_notes *notes)
{
	const struct decoded_record *record = event->record;
	bool is_tracepoint = record->event->attr.type == PERF_TYPE_TRACEPOINT;
	uint32_t generation = resolver_generation(resolver);
	struct writer *out = script->out;

	if (!is_tracepoint) {
		writer_unsigned(out, record->period, 10, ' ');
		writer_char(out, ' ');
	}
	write_event_name(script, record->event);
	if (!script_write_notes(script, resolver, record, notes) && is_tracepoint)
		tracepoints_write(script->tracepoints, resolver, record, out);
	if (decoded_interrupt(record)) {
		writer_text(out, " [in ");
		writer_text(out, decoded_interrupt(record));
		writer_char(out, ']');
	}
	if (!event->has_stack && !is_tracepoint) {
		writer_char(out, ' ');
		/* One line names the function that holds the code, whatever was inlined there. */
		write_frame(script, generation, &event->stack[event->depth - 1],
			    event->stack[0].frame, false);
		return;
	}
	writer_char(out, '\n');
	if (!event->has_stack)
		return;
	for (size_t i = 0; i < event->depth; i++) {
		writer_char(out, '\t');
		write_frame(script, generation, &event->stack[i], event->stack[i].frame, true);
	}
	writer_char(out, '\n');
}

static void write_ids(struct writer *out, uint32_t pid, char between, uint32_t tid)
{
	writer_signed(out, (int32_t)pid, 0);
	writer_char(out, between);
	writer_signed(out, (int32_t)tid, 0);
}

static void write_notice(const struct script *script, const struct trace_event *event,
			 const struct script_notes *notes)
{
	const struct decoded_record *record = event->record;
	const struct perf_record_task *task = (const void *)record->header;
	struct writer *out = script->out;

	colour_set(out, script->opts.colour, event->kind == TRACE_LOST ? COLOUR_RED : COLOUR_DIM);
	if (event->kind == TRACE_LOST) {
		writer_text(out, record->header->type == PERF_RECORD_LOST
					 ? "PERF_RECORD_LOST lost "
					 : "PERF_RECORD_LOST_SAMPLES lost ");
		writer_unsigned(out, record->lost, 0, ' ');
	} else if (event->kind == TRACE_FORK || event->kind == TRACE_EXIT) {
		writer_text(out,
			    event->kind == TRACE_FORK ? "PERF_RECORD_FORK(" : "PERF_RECORD_EXIT(");
		write_ids(out, task->pid, ':', task->tid);
		writer_text(out, "):(");
		write_ids(out, task->ppid, ':', task->ptid);
		writer_char(out, ')');
		if (notes->fatal_signal)
			writer_printf(out, " killed by %s",
				      deaths_signal_name(notes->fatal_signal).text);
	} else {
		writer_text(out, event->kind == TRACE_EXEC ? "PERF_RECORD_COMM exec: "
							   : "PERF_RECORD_COMM: ");
		write_right(out, record->name, 0);
		writer_char(out, ':');
		write_ids(out, record->pid, '/', record->tid);
	}
	colour_set(out, script->opts.colour, COLOUR_OFF);
	writer_char(out, '\n');
}

static bool needs_stack(const struct trace_event *event)
{
	const struct perf_event_attr *attr = &event->record->event->attr;

	return event->kind == TRACE_SAMPLE &&
	       (attr->type != PERF_TYPE_TRACEPOINT ||
		attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
}

int script_write_text(const struct script *script, struct resolver *resolver,
		      struct trace_event *event)
{
	struct script_notes notes;

	if (script_take_notes(script, resolver, event, &notes))
		return -ENOMEM;
	if (!script_shows(script, event))
		return 0;
	if (notes.is_syscall && notes.syscall.decoded && notes.syscall.decoded->is_open) {
		if (!needs_stack(event))
			return 0;
		notes.syscall.decoded->is_shown = true;
	}
	if (needs_stack(event) && resolver_stack(resolver, event))
		return -ENOMEM;
	write_start(script, event);
	if (event->kind == TRACE_SAMPLE)
		write_sample(script, resolver, event, &notes);
	else
		write_notice(script, event, &notes);
	return script->out->error;
}

static int write_entry(void *context, struct logged_call *logged)
{
	struct decoded_record record = { .event = logged->event,
					 .time = logged->call.start_ns,
					 .pid = logged->pid,
					 .tid = logged->tid,
					 .cpu = logged->cpu };
	struct trace_event event = { .record = &record, .comm = logged->comm };
	const struct script *script = context;

	logged->is_shown = true;
	write_start(script, &event);
	write_event_name(script, logged->event);
	script_write_notes(script, NULL, &record,
			   &(struct script_notes){ .is_syscall = true, .syscall.decoded = logged });
	writer_char(script->out, '\n');
	return script->out->error;
}

int script_write_blocked(const struct script *script, uint64_t now_ns)
{
	return call_log_visit_blocked(&tracepoints_syscalls(script->tracepoints)->decoded, now_ns,
				      write_entry, (void *)script);
}

int script_skip_unselected(const struct script *script, struct resolver *resolver,
			   struct trace_event *event)
{
	const struct call_log *log = &tracepoints_syscalls(script->tracepoints)->decoded;
	struct logged_call *logged = u64map_get(&log->by_tid, event->record->tid);
	bool ends_call = logged && logged->is_open && event->kind == TRACE_SAMPLE &&
			 call_event_of(event->record->event) == HY_CALL_EXIT;

	return (ends_call && !logged->is_shown ? write_entry((void *)script, logged) : 0)
		       ?: script_skip(script, resolver, event);
}
