/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what `hytrace latency` is to time to its events, its programs and their configuration. */
#pragma once

#include "hytrace/latency.h"
#include "record/events/event_names.h"

struct latency_opts {
	const char *whats;
	uint32_t parts; /* a set of hy_key_part */
	VEC(char *) fields;
	VEC(const char *) filters;
};

enum latency_kind {
	LATENCY_FUNCTION,
	LATENCY_CALLS,
	LATENCY_RUNQ,
	LATENCY_BLOCK,
	LATENCY_LOCKS,
};

/* How a field of a key is shown. */
struct latency_field {
	uint8_t size; /* 0 for text */
	bool is_signed, is_hex, is_result;
};

struct latency_what {
	char *name;
	enum latency_kind kind;
	struct latency_field fields[HY_KEY_FIELDS];
};

struct latency_plan {
	struct hy_latency_config config;
	VEC(struct latency_what) whats; /* BPF knows each by its index */
	VEC(const char *) programs;	/* beside those of the events */
	bool has_labels;
};

/* Sets list->latency, and adds the events. Returns -EINVAL for a request that cannot be met. */
int latency_plan_add(struct event_list *list, const struct latency_opts *opts,
		     struct event_sources *sources, struct error *err);
void latency_plan_free(struct latency_plan *plan);
