/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which events a command is about. Zero-initialized, it takes all. */
#pragma once

#include "analysis/machine/event.h"
#include "base/error.h"
#include "maps/task_table.h"

enum time_bound_kind {
	TIME_OPEN,
	TIME_ABSOLUTE,
	TIME_SINCE_START, /* the first sample */
	TIME_PERMILLION,  /* of the way from the first sample to the last */
};

struct time_bound {
	enum time_bound_kind kind;
	uint64_t value;
};

/* An event must match some item of each list that has any. */
struct selection {
	struct u64map pids, tids;
	VEC(char *) comms;
	VEC(char *) cmdlines;
	VEC(char *) event_names;
	struct time_bound from, to;
	bool is_for_shares; /* so it needs a time for which all threads have all their samples */
	bool clips_waits;   /* to the selected time, rather than take those that end in it */

	/* Set by selection_bind(). */
	uint64_t from_ns, to_ns;
	bool *events;	/* by attr_entry.index */
	bool is_window; /* from_ns is the start of a flight recorder's window */

	/* Set by selection_bind_commands(). */
	const struct task_table *tasks;
	struct u64map commands; /* the struct argv that match */
};

void selection_deinit(struct selection *selection);

/* Of what the user has asked for, for another recording. Returns 0 or -ENOMEM. Deinit out in any
 * case. */
int selection_copy(const struct selection *selection, struct selection *out);

/* Each takes what a user typed; lists are separated by commas. err gets only the reason. */
int selection_add_pids(struct selection *selection, const char *list, struct error *err);
int selection_add_tids(struct selection *selection, const char *list, struct error *err);
int selection_add_comms(struct selection *selection, const char *list, struct error *err);
int selection_add_events(struct selection *selection, const char *list, struct error *err);
/* Not a list: any part of a command line, or a glob for one. */
int selection_add_cmdline(struct selection *selection, const char *pattern, struct error *err);
int selection_set_time(struct selection *selection, const char *range, struct error *err);

/* Ties names and times to a recording, before the first match. Fails for an unknown event. */
int selection_bind(struct selection *selection, const struct attr_table *events, uint64_t first_ns,
		   uint64_t last_ns, struct error *err);

/*
 * After that, for a recording whose threads all have their samples only from a time on: starts
 * there, if it is for shares and the user gave no start.
 */
void selection_bind_window(struct selection *selection, uint64_t start_ns);

/* Borrows the table, which is complete. Fails if it was to select by command lines, and has none.
 */
int selection_bind_commands(struct selection *selection, const struct task_table *tasks,
			    struct error *err);

/* Naming events leaves out births, exits and the like. */
bool selection_matches(const struct selection *selection, const struct trace_event *event);
/* By its last name, and the last program of its process. */
bool selection_matches_thread(const struct selection *selection, const struct thread_row *row);
bool selection_is_narrowed(const struct selection *selection);
