// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/wait.h"

#include "perfdata/layout.h"

void wake_log_deinit(struct wake_log *log)
{
	u64map_deinit_values(&log->latest);
	stack_set_deinit(&log->stacks);
}

bool event_is_waker(const struct attr_entry *event)
{
	return !strcmp(event->name, OFF_CPU_WAKER_EVENT_NAME);
}

void wake_log_add_event(struct wake_log *log, const struct attr_entry *event,
			const struct tep_event *format)
{
	struct tep_event *fields = (struct tep_event *)format;

	if (!format || log->event || !event_is_waker(event))
		return;
	log->wakee_tid = tep_find_field(fields, "wakee_tid");
	log->pid = tep_find_field(fields, "waker_pid");
	log->tid = tep_find_field(fields, "waker_tid");
	log->in_target = tep_find_field(fields, "in_target");
	log->comm = tep_find_field(fields, "waker_comm");
	if (log->wakee_tid && log->pid && log->tid && log->in_target && log->comm)
		log->event = event;
}

/* Sets *depth to how many frames are the waker's own. */
static enum waker_kind judge_stack(const struct trace_event *event, size_t *depth)
{
	enum waker_kind kind = WAKER_UNSURE;

	*depth = event->depth;
	for (size_t i = 0; i < event->depth; i++) {
		const struct function *function = event->stack[i].frame->function;

		if (function->is_interrupt) {
			kind = WAKER_INTERRUPT;
			*depth = i + 1;
		} else if (kind == WAKER_UNSURE && function->is_named &&
			   function->object->kind == CODE_KERNEL &&
			   strcmp(function->object->path, "[bpf]")) {
			kind = WAKER_TASK;
		}
	}
	return kind;
}

int wake_log_note(struct wake_log *log, struct resolver *resolver, struct trace_event *event,
		  const struct wake **out)
{
	const struct decoded_record *record = event->record;
	struct field_value comm;
	struct wake wake, *kept;
	size_t depth;

	*out = NULL;
	if (event->kind == TRACE_EXIT)
		free(u64map_remove(&log->latest, record->tid));
	if (event->kind != TRACE_SAMPLE || record->event != log->event)
		return 0;
	comm = field_read(log->comm, record);
	if (comm.kind != FIELD_TEXT)
		return 0;
	if (resolver_whole_stack(resolver, event))
		return -ENOMEM;
	wake = (struct wake){
		.time = record->time,
		.wakee_tid = field_read(log->wakee_tid, record).number,
		.kind = judge_stack(event, &depth),
	};
	if (wake.kind != WAKER_INTERRUPT) {
		wake.pid = field_read(log->pid, record).number;
		wake.tid = field_read(log->tid, record).number;
		wake.in_target = field_read(log->in_target, record).number;
		memcpy(wake.comm, comm.bytes, MIN(comm.size, COMM_SIZE - 1));
	}
	wake.stack = stack_set_add(&log->stacks, event->stack, log->drops_stacks ? 0 : depth);
	if (!wake.stack)
		return -ENOMEM;
	kept = u64map_get(&log->latest, wake.wakee_tid);
	if (!kept) {
		kept = malloc(sizeof(*kept));
		if (!kept || u64map_put(&log->latest, wake.wakee_tid, kept)) {
			free(kept);
			return -ENOMEM;
		}
	}
	*kept = wake;
	*out = kept;
	return 0;
}

struct wait wake_log_wait(const struct wake_log *log, const struct decoded_record *record)
{
	const struct wake *wake = u64map_get(&log->latest, record->tid);
	struct wait wait = {
		.runnable_ns = MIN(record->address & OFF_CPU_RUNNABLE_NS_MASK, record->period),
		.is_split = record->event->attr.sample_type & PERF_SAMPLE_ADDR,
		.is_stackless = !record->ip && !record->callchain_length && !record->user_registers,
		.is_preempted = record->address & OFF_CPU_PREEMPTED,
		.is_throttled = record->address & OFF_CPU_THROTTLED,
		.is_summed = record->address & OFF_CPU_SUMMED,
		.is_unended = record->address & OFF_CPU_UNENDED,
	};

	if (wait.is_preempted)
		wait.runnable_ns = record->period;
	wait.blocked_ns = record->period - wait.runnable_ns;
	if (wake && !wait.is_preempted && !wait.is_summed && wake->time <= record->time &&
	    record->time - wake->time <= record->period)
		wait.wake = wake;
	return wait;
}
