/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording, opened and indexed, whose selected events can be visited any number of times. */
#pragma once

#include "analysis/stream/chunk_index.h"
#include "analysis/machine/deaths.h"
#include "analysis/machine/resolver.h"
#include "analysis/stream/selection.h"

struct analysis {
	struct recording_input *own_input; /* NULL if it is borrowed */
	struct recording *recording;
	struct chunk_index *index; /* its totals count all records, selected or not */
	struct machine *machine;   /* complete: it has seen every record */
	struct selection *selection;
	struct deaths deaths;
	struct warnings warnings;    /* for the command to show */
	struct ending_tally endings; /* of the stacks that all visits have resolved */

	/* Of the last visit. */
	uint64_t selected_samples;
	uint64_t in_interrupts; /* of those that the latest visit selected */
	struct stack_tally tally;
};

/* Borrows selection, which it binds, and the strings of symbols. */
int analysis_open(const char *path, const struct symbol_opts *symbols, struct selection *selection,
		  struct analysis **out, struct error *err);
/* The same, for an input that it borrows too. */
int analysis_open_input(const struct recording_input *input, const struct symbol_opts *symbols,
			struct selection *selection, struct analysis **out, struct error *err);
void analysis_free(struct analysis *analysis);
DEFINE_AUTO(analysis)

struct visitor {
	struct resolver_opts resolve; /* arch and start_ns are filled in from the recording */
	bool is_lazy;		      /* visit() calls resolver_stack() itself, if it needs to */
	bool shows_progress;
	/* Returns 0, or a negative errno to stop the visit, which returns it. */
	int (*visit)(void *context, unsigned int worker, struct resolver *resolver,
		     struct trace_event *event);
	/* The same for events that the selection leaves out, without a stack. May be NULL. */
	int (*skip)(void *context, struct resolver *resolver, struct trace_event *event);
	void *context;
};

/* The samples in any order, from several threads, each with a number below PARALLEL_MAX_WORKERS. */
int analysis_visit_samples(struct analysis *analysis, const struct visitor *visitor,
			   struct error *err);
/* Events of all kinds in time order, on this thread, as worker 0. */
int analysis_visit_in_order(struct analysis *analysis, const struct visitor *visitor,
			    struct error *err);

/* The part of the recording's time that the selection has. */
struct analysis_span {
	uint64_t start_ns, length_ns;
};

struct analysis_span analysis_span(const struct analysis *analysis);

/*
 * Adds to warnings what the visits lacked: files, stack bytes, frame pointers, samples. Call it
 * once.
 */
void analysis_explain(struct analysis *analysis);
