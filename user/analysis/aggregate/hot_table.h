/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One event of a profile, added up by function, thread or other keys. */
#pragma once

#include "analysis/aggregate/profile.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_CPU,
	SORT_CONTAINER,
	SORT_KEY_COUNT,
};

/* As a user types them, by enum sort_key; NULL-terminated. */
extern const char *const sort_key_names[];

struct sort_keys {
	enum sort_key keys[SORT_KEY_COUNT];
	unsigned int count;
};

bool sort_keys_has(const struct sort_keys *keys, enum sort_key key);
/* What a profile must keep apart for these keys: a set of profile_detail. */
unsigned int sort_keys_details(const struct sort_keys *keys);

struct share {
	uint64_t samples, period;
};

static inline void share_add(struct share *share, const struct profile_stack *stack)
{
	share->samples += stack->samples;
	share->period += stack->period;
}

static inline void share_merge(struct share *share, struct share more)
{
	share->samples += more.samples;
	share->period += more.period;
}

/* Of the period, which weighs a sample by how much of its event it stands for. */
static inline double share_percent(struct share part, struct share all)
{
	if (all.period)
		return 100.0 * part.period / all.period;
	return all.samples ? 100.0 * part.samples / all.samples : 0;
}

/* A field that is not among the keys is zero. */
struct hot_key {
	struct profile_key task;
	const char *dso, *symbol;
	const char *file; /* with line 0, the name of a function that has no line */
	uint64_t line;
};

struct hot_row {
	struct share self;  /* sampled there */
	struct share total; /* anywhere on the stack, counted once however often */
	size_t last_stack;
	uint64_t kind;		    /* enum code_kind, if a key is about code */
	const struct argv *command; /* by pid: that of the program with most of the total */
	uint64_t command_period;
	struct hot_key key;
};

struct hot_table {
	struct share all;
	VEC(struct hot_row *) rows; /* hottest first */
	struct intern memory, command_periods;
};

/* Whether other programs under that pid have enough of the row for its command line to mislead. */
static inline bool hot_row_is_mixed(const struct hot_row *row)
{
	return row->command_period < row->total.period - row->total.period / 10;
}

/* An inlined function counts as the one that holds it. Deinitialize out whatever the result. */
int hot_table_build(const struct profile *profile, unsigned int event, const struct sort_keys *keys,
		    bool by_total, struct hot_table *out);
void hot_table_deinit(struct hot_table *table);
