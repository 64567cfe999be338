// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/script_notes.h"

#include "base/clock.h"
#include "calls/call_text.h"
#include "output/encode/colour.h"

static int fatal_signal(const struct script *script, const struct trace_event *exit)
{
	uint64_t end_ns = exit->record->time;

	if (!script->opts.deaths)
		return 0;
	return deaths_signal(script->opts.deaths, exit->record->tid,
			     exit->task ? exit->task->start_ns : end_ns, end_ns);
}

int script_take_notes(const struct script *script, struct resolver *resolver,
		      struct trace_event *event, struct script_notes *out)
{
	struct wake_log *wakes = tracepoints_wakes(script->tracepoints);
	struct syscall_log *calls = tracepoints_syscalls(script->tracepoints);
	int ret = syscall_log_note(calls, resolver, event, &out->syscall);

	out->fatal_signal = event->kind == TRACE_EXIT ? fatal_signal(script, event) : 0;
	out->is_syscall = ret > 0;
	out->news = !ret && calls->news.kind ? &calls->news : NULL;
	out->is_wait = event->kind == TRACE_SAMPLE && event->record->event->is_off_cpu;
	if (out->is_wait)
		out->wait = wake_log_wait(wakes, event->record);
	return ret < 0 ? ret : wake_log_note(wakes, resolver, event, &out->wake);
}

int script_skip(const struct script *script, struct resolver *resolver, struct trace_event *event)
{
	struct script_notes notes;
	int ret = script_take_notes(script, resolver, event, &notes);

	if (notes.is_syscall && notes.syscall.decoded && !notes.syscall.is_exit)
		notes.syscall.decoded->is_shown = true;
	return ret;
}

static void write_seconds(const struct script *script, uint64_t ns)
{
	uint64_t fraction = ns % NS_PER_SEC;

	writer_unsigned(script->out, ns / NS_PER_SEC, 0, ' ');
	writer_char(script->out, '.');
	if (script->opts.nanoseconds)
		writer_unsigned(script->out, fraction, 9, '0');
	else
		writer_unsigned(script->out, fraction / NS_PER_US, 6, '0');
}

static void write_raw_arguments(struct writer *out, struct field_value arguments)
{
	if (arguments.kind != FIELD_ARRAY) {
		writer_char(out, '?');
		return;
	}
	for (size_t i = 0; i < arguments.size / arguments.element_size; i++) {
		writer_text(out, i ? ", 0x" : "0x");
		writer_hex(out, field_element(&arguments, i), 0, ' ');
	}
}

static bool returns_address(const char *name)
{
	return name && (!strcmp(name, "mmap") || !strcmp(name, "brk") || !strcmp(name, "mremap") ||
			!strcmp(name, "shmat"));
}

static void write_error(const struct script *script, int64_t result)
{
	const char *name = syscall_error_name(result), *meaning = strerrordesc_np(-result);
	struct writer *out = script->out;

	colour_set(out, script->opts.colour, COLOUR_RED);
	/* A name without a meaning is the kernel's own, and the program gets something else. */
	writer_text(out, name && !meaning ? "? " : "-1 ");
	if (name) {
		writer_text(out, name);
	} else {
		writer_text(out, "errno ");
		writer_signed(out, -result, 0);
	}
	colour_set(out, script->opts.colour, COLOUR_OFF);
	if (meaning) {
		writer_text(out, " (");
		writer_text(out, meaning);
		writer_char(out, ')');
	}
}

static void write_syscall(const struct script *script, struct resolver *resolver,
			  const struct decoded_record *record, const struct syscall_end *call)
{
	struct writer *out = script->out;

	if (call->name) {
		writer_untrusted(out, "", call->name);
	} else {
		writer_text(out, "syscall_");
		writer_signed(out, call->number, 0);
	}
	writer_char(out, '(');
	if (call->raw_arguments)
		write_raw_arguments(out, field_read(call->raw_arguments, call->entry));
	else if (call->entry)
		tracepoints_write(script->tracepoints, resolver, call->entry, out);
	else
		writer_text(out, "...");
	writer_char(out, ')');
	if (!call->is_exit)
		return;
	writer_text(out, " = ");
	if (syscall_failed(call->result)) {
		write_error(script, call->result);
	} else if (returns_address(call->name)) {
		writer_text(out, "0x");
		writer_hex(out, call->result, 0, ' ');
	} else {
		writer_signed(out, call->result, 0);
	}
	if (!call->entry)
		return;
	writer_text(out, " <");
	write_seconds(script, record->time - call->entry->time);
	writer_char(out, '>');
}

static void write_decoded(const struct script *script, const struct logged_call *logged,
			  uint64_t time_ns)
{
	const struct call *call = &logged->call;
	struct call_text *text = script->call_text;
	struct writer *out = script->out;

	if (call_text_format(text, call)) {
		out->error = -ENOMEM;
		return;
	}
	writer_text(out, call_name(call).text);
	writer_text(out, call->has_entry ? "(" : "(...");
	writer_add(out, text->args.data, text->args.size);
	if (logged->is_open) {
		writer_text(out, " <unfinished ...>");
		return;
	}
	writer_text(out, ") = ");
	colour_set(out, script->opts.colour && syscall_failed(call_result(call)), COLOUR_RED);
	writer_add(out, text->result.data, text->result.size);
	colour_set(out, script->opts.colour && syscall_failed(call_result(call)), COLOUR_OFF);
	if (!call_is_timed(call, time_ns))
		return;
	writer_text(out, " <");
	write_seconds(script, time_ns - call->start_ns);
	writer_char(out, '>');
}

static void write_news(struct writer *out, const struct call_news *news)
{
	const char *mark = news->kind == CALL_NEWS_SIGNAL ? "---" : "+++";
	AUTO_BUF text = { 0 };

	if (news->kind == CALL_NEWS_SIGNAL)
		call_text_signal(&text, &news->signal);
	else
		call_text_end(&text, news->wait_status);
	writer_printf(out, "%s %s %s", mark, buf_text(&text), mark);
}

static void write_waker(struct writer *out, const struct wake *wake)
{
	if (wake->kind == WAKER_INTERRUPT) {
		writer_text(out, "woken by an interrupt");
		return;
	}
	writer_untrusted(out, "woken by ", wake->comm);
	writer_char(out, ' ');
	writer_signed(out, (int32_t)wake->pid, 0);
	writer_char(out, '/');
	writer_signed(out, (int32_t)wake->tid, 0);
	if (!wake->in_target)
		writer_text(out, " (not traced)");
	if (wake->kind == WAKER_UNSURE)
		writer_text(out, " or an interrupt");
}

static void write_wait(const struct script *script, const struct wait *wait)
{
	struct writer *out = script->out;

	if (wait->is_summed)
		writer_text(out, "sum of short waits, ");
	if (wait->is_preempted) {
		writer_text(out, wait->is_stackless || wait->is_throttled ? "" : "preempted, ");
	} else {
		writer_text(out, "blocked ");
		write_seconds(script, wait->blocked_ns);
		writer_text(out, " s, ");
	}
	writer_text(out, wait->is_throttled ? "throttled, runnable " : "runnable ");
	write_seconds(script, wait->runnable_ns);
	writer_text(out, " s");
	if (wait->wake) {
		writer_text(out, ", ");
		write_waker(out, wait->wake);
	}
	if (wait->is_unended)
		writer_text(out, ", still waiting at the end");
}

bool script_write_notes(const struct script *script, struct resolver *resolver,
			const struct decoded_record *record, const struct script_notes *notes)
{
	if (notes->is_syscall && notes->syscall.decoded) {
		write_decoded(script, notes->syscall.decoded, record->time);
	} else if (notes->news) {
		write_news(script->out, notes->news);
	} else if (notes->is_syscall) {
		write_syscall(script, resolver, record, &notes->syscall);
	} else if (notes->is_wait && notes->wait.is_split) {
		write_wait(script, &notes->wait);
	} else if (notes->wake) {
		writer_text(script->out, "thread ");
		writer_signed(script->out, (int32_t)notes->wake->wakee_tid, 0);
		writer_char(script->out, ' ');
		write_waker(script->out, notes->wake);
	} else {
		return false;
	}
	return true;
}
