/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between probe.c, which reads a probe's name, and the files that find its places. */
#pragma once

#include "record/events/probe.h"

/* Each takes the kernel several RCU grace periods to remove. */
#define PROBE_MAX_MATCHES 256

struct probe_request {
	const char *name;   /* as typed, without the fields */
	const char *prefix; /* such as "kprobe:" */
	char *place;	    /* what follows that; it may be cut up */
	const char *fields; /* may be NULL */
	bool is_return;
	const struct event_kind *kind;
	struct perf_event_attr attr;
	struct probe_opts *opts;
	struct error *err;

	/* Either events are added, or names are visited. */
	struct event_list *list;
	probe_visit_fn *visit;
	void *context;

	size_t matches, left_out;
	struct error why_left_out; /* the first */
};

int probe_request_kernel(struct probe_request *request);
int probe_request_program(struct probe_request *request);
int probe_request_usdt(struct probe_request *request);

bool probe_is_glob(const char *text);
/* Says what the place should look like. Returns -EINVAL. */
int probe_request_malformed(const struct probe_request *request, const char *form);
/* Cuts "+OFFSET" off the symbol. Returns false if either is malformed. */
bool probe_take_offset(char *symbol, uint64_t *offset);

/*
 * Adds an event that has no place yet. `place` is for its name if it is one of a glob's, and else
 * NULL. The pointer holds until the next call.
 */
int probe_request_add(struct probe_request *request, const char *place, struct event **out);
/*
 * After it has been given its places, with `result`. One of a glob's that is at fault is taken back
 * and counted, and that is no error.
 */
int probe_request_settle(struct probe_request *request, int result);

/* Opens the program. Returns the fd. */
int probe_request_open(const struct probe_request *request, const char *path);
/* Gives the event a descriptor of its own for that file. */
int probe_request_set_file(const struct probe_request *request, struct event *event, int fd);
