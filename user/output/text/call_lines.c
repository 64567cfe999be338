// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/call_lines.h"

#include <inttypes.h>

#include "base/clock.h"

void call_lines_deinit(struct call_lines *lines)
{
	syscall_table_deinit(&lines->table);
	call_log_deinit(&lines->log);
	call_text_deinit(&lines->text);
	buf_deinit(&lines->scratch);
}

static void add_losses(struct call_losses *to, struct call_losses more)
{
	to->calls += more.calls;
	to->others += more.others;
}

static int write_line(struct call_lines *lines, const struct call_line *line)
{
	if (line->logged && call_text_format(&lines->text, &line->logged->call))
		return -ENOMEM;
	(lines->opts.is_json ? call_line_write_json : call_line_write_text)(lines, line);
	return lines->scratch.failed ? -ENOMEM : spool_end_item(lines->spool);
}

static int mark_unprinted(struct call_lines *lines, uint64_t time_ns)
{
	struct call_line line = { LINE_LOST, time_ns, .lost = lines->unmarked };

	lines->unmarked = (struct call_losses){ 0 };
	return line.lost.calls || line.lost.others ? write_line(lines, &line) : 0;
}

/* The target never waits for the output, so a line that finds no room is lost. */
static int offer_line(struct call_lines *lines, const struct call_line *line)
{
	struct call_losses lost = { .calls = line->kind == LINE_CALL,
				    .others = line->kind == LINE_SIGNAL || line->kind == LINE_END };

	if (lines->opts.hides_lines)
		return 0;
	if (spool_has_room(lines->spool))
		return mark_unprinted(lines, line->time_ns) ?: write_line(lines, line);
	add_losses(&lines->unprinted, lost);
	add_losses(&lines->unmarked, lost);
	add_losses(&lines->unmarked, line->lost);
	return 0;
}

static struct call_line line_of(enum call_line_kind kind, const struct logged_call *logged)
{
	return (struct call_line){ kind,	logged->call.start_ns, logged->pid,
				   logged->tid, logged->comm,	       .logged = logged };
}

static bool is_filtered(const struct call_lines *lines)
{
	return lines->opts.only_failed || lines->opts.only_successful;
}

static int show_unfinished(void *context, struct logged_call *logged)
{
	struct call_lines *lines = context;
	struct call_line line = line_of(LINE_UNFINISHED, logged);
	int ret;

	if (is_filtered(lines) || lines->opts.hides_lines || !spool_has_room(lines->spool))
		return 0;
	ret = mark_unprinted(lines, line.time_ns) ?: write_line(lines, &line);
	logged->is_shown = true;
	logged->shown_args = lines->text.early;
	return ret;
}

static int show_endless(struct call_lines *lines, const struct logged_call *logged)
{
	struct call_line line = line_of(LINE_CALL, logged);

	return is_filtered(lines) ? 0 : offer_line(lines, &line);
}

/* The frames are named while their maps are known, and kept as text with a NUL after each. */
static int keep_stack(struct resolver *resolver, struct trace_event *event, struct buf *out)
{
	if (!event->record->callchain_length)
		return 0;
	if (resolver_stack(resolver, event))
		return -ENOMEM;
	for (const struct stack_entry *entry = event->stack; entry < event->stack + event->depth;
	     entry++) {
		const struct frame *frame = entry->frame;
		const struct function *function = frame->function;
		const struct code_object *object = function->object;

		if (code_kind_is_runtime(object->kind))
			buf_printf(out, "%s:%u(%s)", object->path, frame->line, function->name);
		else if (object->kind == CODE_UNKNOWN)
			buf_printf(out, "[%#" PRIx64 "]", entry->address);
		else if (function->is_named)
			buf_printf(out, "%s(%s+%#" PRIx64 ") [%#" PRIx64 "]", object->path,
				   function->name,
				   (uint64_t)frame->symbol_offset + entry->is_return,
				   frame->offset + entry->is_return);
		else
			buf_printf(out, "%s() [%#" PRIx64 "]", object->path,
				   frame->offset + entry->is_return);
		buf_add_zeros(out, 1);
	}
	if (ending_is_cut(event->ending)) {
		buf_printf(out, "[cut: %s]", ending_name(event->ending));
		buf_add_zeros(out, 1);
	}
	return out->failed ? -ENOMEM : 0;
}

static int note_exit(struct call_lines *lines, const struct logged_call *logged, uint64_t time_ns)
{
	struct call_line line = line_of(LINE_CALL, logged);

	line.time_ns = time_ns;
	if (lines->opts.only_successful && syscall_failed(call_result(&logged->call)))
		return 0;
	if (lines->opts.sums_up && syscall_table_add_call(&lines->table, &logged->call, time_ns))
		return -ENOMEM;
	return offer_line(lines, &line);
}

int call_lines_note(struct call_lines *lines, struct resolver *resolver, struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct call_news news;
	struct call_line line = { LINE_LOST,   record->time, record->pid,
				  record->tid, event->comm,  .news = &news };
	int ret = call_log_note(&lines->log, event, &news);

	if (ret)
		return ret;
	switch (news.kind) {
	case CALL_NEWS_ENTRY:
		return keep_stack(resolver, event, &news.logged->stack)
			       ?: (news.logged->is_open ? 0 : show_endless(lines, news.logged));
	case CALL_NEWS_EXIT:
		return note_exit(lines, news.logged, record->time);
	case CALL_NEWS_SIGNAL:
		line.kind = LINE_SIGNAL;
		return offer_line(lines, &line);
	case CALL_NEWS_END:
		line.kind = LINE_END;
		return (news.abandoned ? show_endless(lines, news.abandoned) : 0)
			       ?: offer_line(lines, &line);
	default:
		break;
	}
	/* An entry is lost only with its exit, which stands for the call. */
	if (event->kind != TRACE_LOST || call_event_of(record->event) == HY_CALL_ENTER)
		return 0;
	*(call_event_of(record->event) == HY_CALL_EXIT ? &line.lost.calls : &line.lost.others) =
		record->lost;
	add_losses(&lines->lost, line.lost);
	return offer_line(lines, &line);
}

int call_lines_catch_up(struct call_lines *lines, uint64_t up_to_ns)
{
	int ret = spool_has_room(lines->spool)
			  ? mark_unprinted(lines, MIN(up_to_ns, clock_now_ns()))
			  : 0;

	ret = ret ?: call_log_visit_blocked(&lines->log, up_to_ns, show_unfinished, lines);
	return ret ?: spool_flush(lines->spool);
}

int call_lines_finish(struct call_lines *lines, uint64_t lost_unplaced)
{
	struct call_losses unplaced = { .calls = (lost_unplaced + 1) / 2 };
	int ret;

	add_losses(&lines->lost, unplaced);
	add_losses(&lines->unmarked, unplaced);
	/* A table that lacks calls has to say so too. */
	if (lines->opts.hides_lines)
		lines->unmarked = (struct call_losses){ .calls = lines->lost.calls };
	ret = mark_unprinted(lines, clock_now_ns());
	if (lines->opts.sums_up) {
		syscall_table_sort_by_time(&lines->table);
		(lines->opts.is_json ? call_summary_write_json : call_summary_write_text)(
			&lines->table, spool_writer(lines->spool));
	}
	return ret ?: spool_flush(lines->spool);
}
