/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stacks of two recordings, matched by their names. It owns them, and outlives both. */
#pragma once

#include "output/export/measure.h"

enum side {
	BEFORE,
	AFTER,
};

/* Of one recording. */
struct amount {
	uint64_t samples, period;
	uint64_t waited; /* the part of the period that was measured, and not sampled */
	double variance; /* of the rest, as if samples came at random */
};

/* Its text is untrusted. Equal places, and equal texts, have equal addresses. */
struct compared_place {
	const char *name, *object;
	const char *file; /* NULL unless lines were asked for, and it has one */
	uint32_t line, kind;
};

struct compared_stack {
	struct amount sides[2];
	struct {
		const char *comm, *container; /* the second may be NULL */
		uint32_t is_marked;	      /* as measure_marks() */
		uint32_t asker;		      /* the place whose own weight it is */
	} key;
	const struct compared_place *places[]; /* innermost first */
};

struct comparison {
	struct intern texts, places, stacks;
	struct amount all[2];
	const char *event; /* in words */
	bool is_time;
	bool has_common_comms; /* without, a graph has to leave the threads' names out */
};

/* Compares job->base with job->analysis, and adds to the warnings of both. Deinit out in any case.
 */
int comparison_take(const struct export_job *job, struct comparison *out, struct error *err);
void comparison_deinit(struct comparison *comparison);

void amounts_add(struct amount to[2], const struct amount more[2]);
/* The change that chance alone could make. */
uint64_t amounts_noise(const struct amount sides[2]);

static inline int64_t amounts_change(const struct amount sides[2])
{
	return sides[AFTER].period - sides[BEFORE].period;
}

static inline bool amounts_differ(const struct amount sides[2])
{
	return (uint64_t)llabs(amounts_change(sides)) > amounts_noise(sides);
}

static inline size_t comparison_count(const struct comparison *comparison)
{
	return comparison->stacks.entries.count;
}

static inline const struct compared_stack *comparison_at(const struct comparison *comparison,
							 size_t index)
{
	return (const struct compared_stack *)comparison->stacks.entries.items[index]->value;
}

static inline size_t compared_stack_depth(const struct compared_stack *stack)
{
	return (((const struct intern_entry *)stack - 1)->key_size - sizeof(stack->key)) /
	       sizeof(void *);
}
