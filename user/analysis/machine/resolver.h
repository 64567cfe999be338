/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records in, named events out. It needs no files. Each thread needs a resolver of its own. */
#pragma once

#include "analysis/machine/event.h"
#include "analysis/machine/machine.h"
#include "analysis/machine/stack_tally.h"

enum inline_mode {
	INLINE_AUTO, /* in the stacks of `--call-graph dwarf`, as perf does */
	INLINE_ALWAYS,
	INLINE_NEVER,
};

struct resolver_opts {
	enum inline_mode inlines;
	bool source_lines;
	bool lines_with_inlines; /* source lines wherever inlined functions are looked for */
	bool shows_interpreter;	 /* keep the native frames that run Python and Java */
	bool leaf_only;		 /* leave out the callers */
	bool marks_cuts; /* a stack that is known to be cut gets cut_mark as its outermost frame */
	bool counts_endings;	/* not for a live machine, which frees its objects */
	bool counts_only_waits; /* since another visit has counted the rest */
	const char *arch;	/* as `uname -m` prints it; NULL for this machine's */
	uint64_t start_ns;	/* of tracing; 0 if unknown */
};

struct resolver;

/* Borrows machine. */
int resolver_new(const struct machine *machine, const struct resolver_opts *opts,
		 struct resolver **out);
void resolver_free(struct resolver *resolver);
DEFINE_AUTO(resolver)

/* Fills all but the stack, cheaply, so that a filter can come first. out borrows record. */
void resolver_describe(struct resolver *resolver, const struct decoded_record *record,
		       struct trace_event *out);
/* A hint that record comes soon: what it will need starts on its way from memory. */
void resolver_expect(struct resolver *resolver, const struct decoded_record *record);
/* For a sample. Returns 0 or -ENOMEM. */
int resolver_stack(struct resolver *resolver, struct trace_event *event);
/* The same, with the callers whatever the options say. Its ending is not counted. */
int resolver_whole_stack(struct resolver *resolver, struct trace_event *event);
/* The same, without them. */
int resolver_leaf(struct resolver *resolver, struct trace_event *event);

/* Whether the event's thread numbers its system calls as this program does. */
bool resolver_is_native(struct resolver *resolver, const struct trace_event *event);

/* The function at a kernel address, such as one in a tracepoint's field; NULL if it has no name. */
const struct frame *resolver_kernel_frame(struct resolver *resolver, uint64_t address,
					  uint64_t time);

/*
 * The static variable at an address in the event's process; its name is NULL if there is none. Only
 * for a machine that has no other resolver at work.
 */
struct code_name resolver_variable(struct resolver *resolver, const struct trace_event *event,
				   uint64_t address);

const struct stack_tally *resolver_tally(const struct resolver *resolver);
const struct ending_tally *resolver_endings(const struct resolver *resolver);
/* Of the last stack. While it stays the same, no frame, function or object is freed. */
uint32_t resolver_generation(const struct resolver *resolver);
