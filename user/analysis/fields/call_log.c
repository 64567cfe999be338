// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/call_log.h"

#include <string.h>

#include "base/clock.h"
#include "base/vec.h"
#include "calls/call_table.h"

/* With the time that records take to reach a live view, that shows them within 250 ms. */
#define BLOCKED_AFTER_NS (50 * NS_PER_MS)

static void logged_call_free(struct logged_call *logged)
{
	if (!logged)
		return;
	buf_deinit(&logged->entry);
	buf_deinit(&logged->stack);
	free(logged);
}

void call_log_deinit(struct call_log *log)
{
	u64map_for_each(entry, &log->by_tid)
		logged_call_free(entry->value);
	u64map_deinit(&log->by_tid);
	logged_call_free(TAKE(log->spare));
}

enum hy_call_event call_event_of(const struct attr_entry *event)
{
	static const char *const names[] = HY_CALL_EVENT_NAMES;
	enum hy_call_event kind = 0;

	if (event->attr.type != PERF_TYPE_TRACEPOINT || !event->name)
		return HY_CALL_EVENTS;
	while (kind < HY_CALL_EVENTS && strcmp(event->name, names[kind]))
		kind++;
	return kind;
}

/* Forgets the thread's call. Returns it if it was open. */
static struct logged_call *abandon(struct call_log *log, uint32_t tid)
{
	logged_call_free(log->spare);
	log->spare = u64map_remove(&log->by_tid, tid);
	return log->spare && log->spare->is_open ? log->spare : NULL;
}

/* Ready for a new call. NULL when out of memory. */
static struct logged_call *renew(struct call_log *log, const struct trace_event *event,
				 struct call_news *out)
{
	const struct decoded_record *record = event->record;
	struct logged_call *logged = u64map_get(&log->by_tid, record->tid);

	if (logged && logged->is_open)
		out->abandoned = abandon(log, record->tid);
	if (!logged || out->abandoned) {
		logged = calloc(1, sizeof(*logged));
		if (!logged || u64map_put(&log->by_tid, record->tid, logged)) {
			free(logged);
			return NULL;
		}
	}
	logged->call = (struct call){ 0 };
	logged->event = record->event;
	logged->pid = record->pid;
	logged->tid = record->tid;
	logged->cpu = record->cpu;
	memcpy(logged->comm, event->comm, sizeof(logged->comm));
	logged->is_shown = false;
	logged->entry.size = logged->stack.size = logged->shown_args = 0;
	return logged;
}

static int note_entry(struct call_log *log, const struct trace_event *event, struct call_news *out)
{
	struct logged_call *logged = renew(log, event, out);

	if (!logged)
		return -ENOMEM;
	buf_add(&logged->entry, event->record->raw, event->record->raw_size);
	if (logged->entry.failed)
		return -ENOMEM;
	if (!call_add_entry(&logged->call, logged->entry.data, logged->entry.size))
		return 0;
	logged->is_open = !call_spec_of(logged->call.abi, logged->call.number)->never_returns;
	out->kind = CALL_NEWS_ENTRY;
	out->logged = logged;
	return 0;
}

static bool is_entry_of(const struct logged_call *logged, const struct call *exit, uint32_t pid)
{
	return logged && logged->is_open && logged->pid == pid &&
	       logged->call.start_ns == exit->start_ns && logged->call.number == exit->number &&
	       logged->call.abi == exit->abi;
}

static bool is_exec(const struct call *call)
{
	return call_spec_of(call->abi, call->number)->plan_flags & HY_PLAN_EXECS;
}

/* A thread that calls exec returns with its leader's tid. */
static struct logged_call *find_entry(struct call_log *log, const struct decoded_record *record,
				      const struct call *exit)
{
	struct logged_call *logged = u64map_get(&log->by_tid, record->tid);

	if (is_entry_of(logged, exit, record->pid))
		return logged;
	if (!is_exec(exit))
		return NULL;
	u64map_for_each(entry, &log->by_tid) {
		if (!is_entry_of(entry->value, exit, record->pid))
			continue;
		return abandon(log, entry->key);
	}
	return NULL;
}

static int note_exit(struct call_log *log, const struct trace_event *event, struct call_news *out)
{
	const struct decoded_record *record = event->record;
	struct call exit = { 0 };

	if (!call_add_exit(&exit, record->raw, record->raw_size))
		return 0;
	out->logged = find_entry(log, record, &exit) ?: renew(log, event, out);
	if (!out->logged)
		return -ENOMEM;
	call_add_exit(&out->logged->call, record->raw, record->raw_size);
	out->logged->is_open = false;
	out->kind = CALL_NEWS_EXIT;
	return 0;
}

/* Without call:end, as when that was lost. A renumbered thread ends too, but its exec goes on. */
static void note_death(struct call_log *log, uint32_t tid, struct call_news *out)
{
	const struct logged_call *logged = u64map_get(&log->by_tid, tid);

	if (logged && !(logged->is_open && is_exec(&logged->call)))
		out->abandoned = abandon(log, tid);
}

int call_log_note(struct call_log *log, const struct trace_event *event, struct call_news *out)
{
	const struct decoded_record *record = event->record;
	struct hy_end_record end;

	out->kind = CALL_NEWS_NONE;
	out->logged = out->abandoned = NULL;
	if (event->kind == TRACE_EXIT)
		note_death(log, record->tid, out);
	if (event->kind != TRACE_SAMPLE || !record->raw)
		return 0;
	switch (call_event_of(record->event)) {
	case HY_CALL_ENTER:
		return note_entry(log, event, out);
	case HY_CALL_EXIT:
		return note_exit(log, event, out);
	case HY_CALL_SIGNAL:
		if (record->raw_size < sizeof(out->signal))
			return 0;
		memcpy(&out->signal, record->raw, sizeof(out->signal));
		out->kind = CALL_NEWS_SIGNAL;
		return 0;
	case HY_CALL_END:
		if (record->raw_size < sizeof(end))
			return 0;
		memcpy(&end, record->raw, sizeof(end));
		out->wait_status = end.wait_status;
		out->abandoned = abandon(log, record->tid);
		out->kind = CALL_NEWS_END;
		return 0;
	default:
		return 0;
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct logged_call *a = *(struct logged_call *const *)left;
	const struct logged_call *b = *(struct logged_call *const *)right;

	return COMPARE(a->call.start_ns, b->call.start_ns) ?: COMPARE(a->tid, b->tid);
}

int call_log_visit_blocked(struct call_log *log, uint64_t now_ns,
			   int (*visit)(void *context, struct logged_call *logged), void *context)
{
	VEC(struct logged_call *) due = { 0 };
	uint64_t before_ns = now_ns - MIN(now_ns, BLOCKED_AFTER_NS);
	int ret = 0;

	u64map_for_each(entry, &log->by_tid) {
		struct logged_call *logged = entry->value;

		if (!ret && logged->is_open && !logged->is_shown &&
		    logged->call.start_ns < before_ns)
			ret = vec_push(&due, logged);
	}
	vec_sort(&due, compare_starts);
	vec_for_each(logged, &due)
		ret = ret ?: visit(context, *logged);
	vec_deinit(&due);
	return ret;
}
