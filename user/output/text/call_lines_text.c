// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/call_lines.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"

/* Where strace puts the " = " of a short line. */
#define RESULT_COLUMN 39

static void write_microseconds(struct writer *out, uint64_t ns)
{
	writer_char(out, '.');
	writer_unsigned(out, ns % NS_PER_SEC / NS_PER_US, 6, '0');
}

static void write_clock(struct call_lines *lines, uint64_t time_ns)
{
	struct writer *out = spool_writer(lines->spool);
	uint64_t wall_ns = time_ns + lines->wall_offset_ns;
	time_t second = wall_ns / NS_PER_SEC;
	struct tm parts;

	if (second != lines->second && localtime_r(&second, &parts))
		strftime(lines->clock, sizeof(lines->clock),
			 lines->opts.clock == CALL_CLOCK_EPOCH ? "%s" : "%T", &parts);
	lines->second = second;
	writer_text(out, lines->clock);
	if (lines->opts.clock != CALL_CLOCK_SECONDS)
		write_microseconds(out, wall_ns);
	writer_char(out, ' ');
}

static void write_start(struct call_lines *lines, uint32_t tid, uint64_t time_ns)
{
	struct writer *out = spool_writer(lines->spool);
	uint64_t start = out->flushed + out->used;

	if (tid)
		writer_signed(out, (int32_t)tid, 0);
	writer_repeat(out, ' ', MAX(6 - (long)(out->flushed + out->used - start), 1));
	if (lines->opts.clock)
		write_clock(lines, time_ns);
}

static void write_stack(struct writer *out, const struct buf *stack)
{
	for (size_t at = 0; at < stack->size; at += strlen(stack->data + at) + 1) {
		writer_untrusted(out, " > ", stack->data + at);
		writer_char(out, '\n');
	}
}

static void write_unfinished(struct call_lines *lines, const struct call_line *line)
{
	struct writer *out = spool_writer(lines->spool);

	write_start(lines, line->tid, line->time_ns);
	writer_text(out, call_name(&line->logged->call).text);
	writer_char(out, '(');
	writer_add(out, lines->text.args.data, lines->text.starts[lines->text.early]);
	writer_text(out, " <unfinished ...>\n");
	write_stack(out, &line->logged->stack);
}

static void write_call(struct call_lines *lines, const struct call_line *line)
{
	const struct logged_call *logged = line->logged;
	const struct call_text *text = &lines->text;
	const struct call *call = &logged->call;
	struct writer *out = spool_writer(lines->spool);
	bool is_resumed = logged->is_shown || !call->has_entry;
	size_t from = text->starts[MIN(logged->shown_args, text->count)];
	uint64_t start = out->flushed + out->used;

	write_start(lines, line->tid, is_resumed ? line->time_ns : call->start_ns);
	writer_text(out, is_resumed ? "<... " : "");
	writer_text(out, call_name(call).text);
	writer_text(out, is_resumed ? " resumed>" : "(");
	writer_add(out, text->args.data + from, text->args.size - from);
	writer_char(out, ')');
	writer_repeat(out, ' ', RESULT_COLUMN - (long)(out->flushed + out->used - start));
	writer_text(out, " = ");
	writer_add(out, text->result.data, text->result.size);
	if (lines->opts.shows_durations && call_is_timed(call, line->time_ns)) {
		writer_text(out, " <");
		writer_unsigned(out, (line->time_ns - call->start_ns) / NS_PER_SEC, 0, ' ');
		write_microseconds(out, line->time_ns - call->start_ns);
		writer_char(out, '>');
	}
	writer_char(out, '\n');
	if (!logged->is_shown)
		write_stack(out, &logged->stack);
}

static void describe_losses(struct buf *out, struct call_losses lost)
{
	buf_add_text(out, "lost ");
	if (lost.calls)
		buf_printf(out, "%" PRIu64 " call%s%s", lost.calls, units_plural(lost.calls),
			   lost.others ? " and " : "");
	if (lost.others)
		buf_printf(out, "%" PRIu64 " signal%s or exit%s", lost.others,
			   units_plural(lost.others), units_plural(lost.others));
}

static void write_news(struct call_lines *lines, const struct call_line *line)
{
	const char *mark = line->kind == LINE_SIGNAL ? "---" : "+++";

	lines->scratch.size = 0;
	if (line->kind == LINE_SIGNAL)
		call_text_signal(&lines->scratch, &line->news->signal);
	else if (line->kind == LINE_END)
		call_text_end(&lines->scratch, line->news->wait_status);
	else
		describe_losses(&lines->scratch, line->lost);
	write_start(lines, line->tid, line->time_ns);
	writer_printf(spool_writer(lines->spool), "%s %s %s\n", mark, buf_text(&lines->scratch),
		      mark);
}

void call_line_write_text(struct call_lines *lines, const struct call_line *line)
{
	if (line->kind == LINE_CALL)
		write_call(lines, line);
	else if (line->kind == LINE_UNFINISHED)
		write_unfinished(lines, line);
	else
		write_news(lines, line);
}

static void write_row(struct writer *out, const struct syscall_row *row, uint64_t all_ns)
{
	writer_printf(
		out, "%6.2f %11.6f %11" PRIu64 " %9" PRIu64 " ",
		units_percent(row->times.sum_ns, all_ns), (double)row->times.sum_ns / NS_PER_SEC,
		(uint64_t)(row->times.sum_ns / MAX(row->times.count, 1) / NS_PER_US), row->exits);
	if (row->errors)
		writer_unsigned(out, row->errors, 9, ' ');
	else
		writer_repeat(out, ' ', 9);
	writer_printf(out, " %s\n", row->name);
}

void call_summary_write_text(const struct syscall_table *table, struct writer *out)
{
	const char *rule = "------ ----------- ----------- --------- --------- ----------------\n";
	struct syscall_row total = { .name = "total" };

	vec_for_each(row, &table->rows) {
		total.exits += (*row)->exits;
		total.errors += (*row)->errors;
		total.times.count += (*row)->times.count;
		total.times.sum_ns += (*row)->times.sum_ns;
	}
	writer_text(out, "% time     seconds  usecs/call     calls    errors syscall\n");
	writer_text(out, rule);
	vec_for_each(row, &table->rows)
		write_row(out, *row, total.times.sum_ns);
	writer_text(out, rule);
	write_row(out, &total, total.times.sum_ns);
}
