// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/call_events.h"

#include "record/events/made_up_format.h"

#define HEAD_FIELDS                                                                        \
	{ "unsigned long", "start_ns", 8, NULL }, { "int", "number", 4, "%d" },            \
		{ "unsigned int", "pieces", 4, NULL }, { "unsigned int", "abi", 4, NULL }, \
	{                                                                                  \
		"unsigned int", "flags", 4, NULL                                           \
	}

static const struct made_up_field entry_fields[] = {
	HEAD_FIELDS,
	{ "unsigned long", "arg1", 8, "0x%lx" },
	{ "unsigned long", "arg2", 8, "0x%lx" },
	{ "unsigned long", "arg3", 8, "0x%lx" },
	{ "unsigned long", "arg4", 8, "0x%lx" },
	{ "unsigned long", "arg5", 8, "0x%lx" },
	{ "unsigned long", "arg6", 8, "0x%lx" },
};
static const struct made_up_field exit_fields[] = { HEAD_FIELDS, { "long", "result", 8, "%ld" } };
static const struct made_up_field signal_fields[] = {
	{ "int", "signal", 4, "%d" },
	{ "int", "errno", 4, NULL },
	{ "int", "code", 4, "%d" },
	{ "unsigned int", "fate", 4, NULL },
	{ "unsigned long", "word1", 8, NULL },
	{ "unsigned long", "word2", 8, NULL },
	{ "unsigned long", "word3", 8, NULL },
	{ "unsigned long", "word4", 8, NULL },
};
static const struct made_up_field end_fields[] = { { "unsigned int", "wait_status", 4, "0x%x" },
						   { "unsigned int", "unused", 4, NULL } };

int call_events_add(struct event_list *list, const struct call_opts *opts, struct error *err)
{
	static const char *const names[] = HY_CALL_EVENT_NAMES;
	static const struct {
		const struct event_kind *kind;
		const struct made_up_field *fields;
		size_t count;
	} layouts[] = {
		[HY_CALL_ENTER] = { &event_kind_call_enter, entry_fields,
				    ARRAY_SIZE(entry_fields) },
		[HY_CALL_EXIT] = { &event_kind_call_exit, exit_fields, ARRAY_SIZE(exit_fields) },
		[HY_CALL_SIGNAL] = { &event_kind_call_signal, signal_fields,
				     ARRAY_SIZE(signal_fields) },
		[HY_CALL_END] = { &event_kind_call_end, end_fields, ARRAY_SIZE(end_fields) },
	};

	list->calls = opts;
	list->call_plans = calloc(1, sizeof(*list->call_plans));
	if (!list->call_plans)
		return error_no_memory(err);
	if (call_plans_compile(opts, list->call_plans))
		return error_set(err, -E2BIG,
				 "the table of system calls has outgrown BPF's limits");
	for (enum hy_call_event i = 0; i < HY_CALL_EVENTS; i++) {
		struct event *event = event_list_add(list, names[i], layouts[i].kind);

		if (!event || made_up_format(event, list->ever_added, HY_CALL_SYSTEM,
					     layouts[i].fields, layouts[i].count))
			return error_no_memory(err);
		if (i == HY_CALL_ENTER || i == HY_CALL_EXIT)
			event->bpf.tails[0] =
				(struct hy_tail){ HY_TAIL_DATA_LOC,
						  .field = offsetof(struct hy_call_head, pieces) };
	}
	return 0;
}
