/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What `hytrace trace` prints: a line for each call, signal and end, as text in strace's syntax or
 * as JSON. A call is printed when it returns, and before that only if it blocks.
 */
#pragma once

#include "analysis/aggregate/syscall_table.h"
#include "analysis/fields/call_log.h"
#include "calls/call_text.h"
#include "output/encode/json.h"
#include "output/encode/spool.h"

enum call_clock {
	CALL_CLOCK_NONE,
	CALL_CLOCK_SECONDS,
	CALL_CLOCK_MICROSECONDS,
	CALL_CLOCK_EPOCH,
};

struct call_lines_opts {
	enum call_clock clock;
	bool shows_durations, is_json;
	bool only_failed, only_successful;
	bool hides_lines, sums_up;
};

enum call_line_kind {
	LINE_CALL,
	LINE_UNFINISHED,
	LINE_SIGNAL,
	LINE_END,
	LINE_LOST,
};

struct call_losses {
	uint64_t calls, others; /* the others are signals and ends */
};

/* Between the two formats. */
struct call_line {
	enum call_line_kind kind;
	uint64_t time_ns;
	uint32_t pid, tid; /* 0 for losses that are of no one thread */
	const char *comm;
	const struct call_news *news;	  /* of a signal or an end */
	const struct logged_call *logged; /* of a call; its text is in call_lines.text */
	struct call_losses lost;
};

/* Zero-initialize it, and set opts and spool. */
struct call_lines {
	struct call_lines_opts opts;
	struct spool *spool;		    /* borrowed */
	struct call_losses lost, unprinted; /* all so far; those that the output had no room for */
	struct call_losses unmarked;	    /* the latest of the latter */
	struct syscall_table table;
	struct call_log log;
	struct call_text text;
	struct buf scratch;
	int64_t wall_offset_ns;
	time_t second; /* that `clock` shows */
	char clock[16];
};

void call_lines_deinit(struct call_lines *lines);

/* All three return 0 or a negative errno. */
int call_lines_note(struct call_lines *lines, struct resolver *resolver, struct trace_event *event);
/* All that happened up to then has been noted. */
int call_lines_catch_up(struct call_lines *lines, uint64_t up_to_ns);
/* Ends the output, given the number of samples that were lost at no known place. */
int call_lines_finish(struct call_lines *lines, uint64_t lost_unplaced);

/* For the two formats, and for `script`. */
void call_line_write_text(struct call_lines *lines, const struct call_line *line);
void call_line_write_json(struct call_lines *lines, const struct call_line *line);
void call_summary_write_text(const struct syscall_table *table, struct writer *out);
void call_summary_write_json(const struct syscall_table *table, struct writer *out);
/* The keys of an open object that tell of the call. exit_ns counts only if it has an exit. */
void call_write_json_keys(struct json *json, const struct call *call, const struct call_text *text,
			  uint64_t exit_ns);
