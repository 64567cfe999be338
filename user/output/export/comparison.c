// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/comparison.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"

/* Standard deviations. With fewer, some of a thousand functions would differ by chance. */
#define DEVIATIONS 4
/* No two runs are closer than this, however many samples they have. */
#define DRIFT_ONE_IN 20
/* Waits are not sampled, but they depend on the rest of the machine. */
#define WAIT_DRIFT_ONE_IN 10
#define WAIT_NOISE_NS (2 * NS_PER_MS)
/* Interrupts land on whoever is running, and in bursts: so many of their samples count as one. */
#define INTERRUPT_BURST 8

struct matcher {
	struct comparison *comparison;
	struct measure measures[2];
	struct intern builds, comms; /* each value has a bit for each side that has it */
	struct u64map places;	     /* by frame */
	struct buf key, name;
};

static void matcher_deinit(struct matcher *matcher)
{
	measure_deinit(&matcher->measures[BEFORE]);
	measure_deinit(&matcher->measures[AFTER]);
	intern_deinit(&matcher->builds);
	intern_deinit(&matcher->comms);
	u64map_deinit(&matcher->places);
	buf_deinit(&matcher->key);
	buf_deinit(&matcher->name);
}

void comparison_deinit(struct comparison *comparison)
{
	intern_deinit(&comparison->texts);
	intern_deinit(&comparison->places);
	intern_deinit(&comparison->stacks);
}

void amounts_add(struct amount to[2], const struct amount more[2])
{
	for (int side = BEFORE; side <= AFTER; side++) {
		to[side].samples += more[side].samples;
		to[side].period += more[side].period;
		to[side].waited += more[side].waited;
		to[side].variance += more[side].variance;
	}
}

uint64_t amounts_noise(const struct amount sides[2])
{
	uint64_t waited = MAX(sides[BEFORE].waited, sides[AFTER].waited);
	uint64_t sampled = MAX(sides[BEFORE].period - sides[BEFORE].waited,
			       sides[AFTER].period - sides[AFTER].waited);

	return (uint64_t)fmin(DEVIATIONS * sqrt(sides[BEFORE].variance + sides[AFTER].variance),
			      0x1p62) +
	       sampled / DRIFT_ONE_IN + (waited ? waited / WAIT_DRIFT_ONE_IN + WAIT_NOISE_NS : 0);
}

/* Returns the sides that have it so far, or 0 when out of memory. */
static unsigned int meet(struct intern *table, const char *text, unsigned int sides)
{
	struct intern_entry *entry = intern_add(table, text, strlen(text));

	return entry ? *(uint64_t *)entry->value |= sides : 0;
}

static int survey(struct matcher *matcher, enum side side)
{
	CLEANUP(u64map_deinit) struct u64map objects = { 0 };

	vec_for_each(stack, &matcher->measures[side].stacks) {
		unsigned int sides = meet(&matcher->comms, (*stack)->key.comm, 1 << side);

		matcher->comparison->has_common_comms |= sides == (1 << BEFORE | 1 << AFTER);
		for (size_t i = profile_stack_depth(*stack); sides && i--;) {
			const struct code_object *object = (*stack)->frames[i]->function->object;

			if (!u64map_get(&objects, (uintptr_t)object))
				sides = u64map_put(&objects, (uintptr_t)object, matcher)
						? 0
						: meet(&matcher->builds, object->build_id,
						       1 << side);
		}
		if (!sides)
			return -ENOMEM;
	}
	return 0;
}

/* What a compiler or a JVM adds to a name changes from build to build, or from run to run. */
static void name_function(struct matcher *matcher, const struct function *function, struct buf *out)
{
	const struct code_object *object = function->object;
	const char *lambda = object->kind == CODE_JAVA ? strstr(function->name, "$$Lambda") : NULL;

	out->size = 0;
	if (lambda)
		buf_printf(out, "%.*s$$Lambda%s", (int)(lambda - function->name), function->name,
			   strrchr(lambda, '.') ?: "");
	else if (function->is_named || *function->name == '[')
		buf_add(out, function->name, function_plain_length(function));
	/* An address means the same only in the same build. */
	else if (*object->build_id &&
		 meet(&matcher->builds, object->build_id, 0) == (1 << BEFORE | 1 << AFTER))
		buf_add_text(out, function->name);
	else
		buf_printf(out, "[unnamed code in %s]", object->name);
}

/* NULL when out of memory. */
static const struct compared_place *place_of(struct matcher *matcher, const struct frame *frame)
{
	struct comparison *comparison = matcher->comparison;
	const struct compared_place *known = u64map_get(&matcher->places, (uintptr_t)frame);
	struct compared_place place = { .kind = frame->function->object->kind };
	struct intern_entry *entry;

	if (known)
		return known;
	name_function(matcher, frame->function, &matcher->name);
	place.name = intern_text(&comparison->texts, buf_text(&matcher->name));
	place.object = intern_text(&comparison->texts, frame->function->object->name);
	if (frame->file && frame->line) {
		place.file = intern_text(&comparison->texts, basename(frame->file));
		place.line = frame->line;
	}
	entry = place.name && place.object && !matcher->name.failed
			? intern_add(&comparison->places, &place, sizeof(place))
			: NULL;
	known = entry ? intern_key(&comparison->places, entry) : NULL;
	return known && !u64map_put(&matcher->places, (uintptr_t)frame, (void *)known) ? known
										       : NULL;
}

static double variance_of(const struct profile_stack *stack)
{
	double variance = (double)stack->period * stack->period / stack->samples;

	for (size_t i = 0; i < profile_stack_depth(stack); i++)
		if (stack->frames[i]->function->is_interrupt)
			return variance * MIN(stack->samples, INTERRUPT_BURST);
	return variance;
}

static int add_stack(struct matcher *matcher, enum side side, const struct profile_stack *stack)
{
	struct comparison *comparison = matcher->comparison;
	const struct measure *measure = &matcher->measures[side];
	bool is_wait = measure_event(measure, stack)->is_off_cpu;
	struct compared_stack head = {
		.key = { .comm = intern_text(&comparison->texts, stack->key.comm),
			 .container = stack->key.container ? intern_text(&comparison->texts,
									 stack->key.container)
							   : NULL,
			 .asker = stack->key.asker,
			 .is_marked = measure_marks(measure, stack) }
	};
	struct intern_entry *entry;

	head.sides[side] =
		(struct amount){ stack->samples, stack->period, is_wait ? stack->period : 0,
				 is_wait ? 0 : variance_of(stack) };
	matcher->key.size = 0;
	buf_add(&matcher->key, &head.key, sizeof(head.key));
	for (size_t i = 0; i < profile_stack_depth(stack); i++) {
		const struct compared_place *place = place_of(matcher, stack->frames[i]);

		matcher->key.failed |= !place;
		buf_add(&matcher->key, &place, sizeof(void *));
	}
	entry = matcher->key.failed || !head.key.comm
			? NULL
			: intern_add(&comparison->stacks, matcher->key.data, matcher->key.size);
	if (!entry)
		return -ENOMEM;
	amounts_add(((struct compared_stack *)entry->value)->sides, head.sides);
	amounts_add(comparison->all, head.sides);
	return 0;
}

static const char *name_measure(const struct measure *measure)
{
	const struct attr_entry *event = measure_event(measure, measure->stacks.items[0]);

	if (measure->is_wall)
		return "wall time";
	return event->is_off_cpu	       ? "time off CPU"
	       : attr_entry_counts_time(event) ? "CPU time"
					       : event->name;
}

static int check_events(const struct matcher *matcher, struct analysis *const analyses[2],
			struct error *err)
{
	const char *names[2];
	int ret;

	for (int side = BEFORE; side <= AFTER; side++) {
		if (!matcher->measures[side].stacks.count)
			return error_set(err, -ENOENT, "nothing to compare: %s has no samples%s",
					 analyses[side]->recording->path,
					 analyses[side]->index->totals.samples
						 ? " that match the selection"
						 : "");
		names[side] = name_measure(&matcher->measures[side]);
	}
	if (!strcmp(names[BEFORE], names[AFTER]))
		return 0;
	ret = error_set(err, -EINVAL, "cannot compare %s in %s with %s in %s", names[BEFORE],
			analyses[BEFORE]->recording->path, names[AFTER],
			analyses[AFTER]->recording->path);
	error_hint(err, "name an --event that both have, or record both with the same -e");
	return ret;
}

static int take_side(const struct export_job *job, struct analysis *analysis, struct measure *out,
		     struct error *err)
{
	struct export_job side = *job;
	struct warnings plain;
	int ret;

	side.analysis = analysis;
	side.details |= PROFILE_ASKER;
	ret = measure_take(&side, out, err);
	if (ret)
		return ret;
	analysis_explain(analysis);
	plain = analysis->warnings;
	analysis->warnings = (struct warnings){ 0 };
	vec_for_each(warning, &plain)
		warnings_add(&analysis->warnings, "%s: %s", analysis->recording->path, *warning);
	warnings_deinit(&plain);
	return 0;
}

int comparison_take(const struct export_job *job, struct comparison *out, struct error *err)
{
	struct analysis *const analyses[] = { job->base, job->analysis };
	CLEANUP(matcher_deinit)
	struct matcher matcher = { .comparison = out,
				   .builds.value_size = sizeof(uint64_t),
				   .comms.value_size = sizeof(uint64_t) };
	const struct measure *after = &matcher.measures[AFTER];
	int ret;

	/* An interned key follows its value, which makes the two a struct compared_stack. */
	*out = (struct comparison){ .stacks.value_size = offsetof(struct compared_stack, key) };
	ret = take_side(job, analyses[BEFORE], &matcher.measures[BEFORE], err) ?: take_side(job, analyses[AFTER], &matcher.measures[AFTER], err) ?: check_events(&matcher, analyses, err);
	if (ret)
		return ret;
	out->is_time = attr_entry_counts_time(measure_event(after, after->stacks.items[0]));
	out->event = intern_text(&out->texts, name_measure(after));
	ret = out->event ? survey(&matcher, BEFORE) ?: survey(&matcher, AFTER) : -ENOMEM;
	for (int side = BEFORE; side <= AFTER; side++)
		vec_for_each(stack, &matcher.measures[side].stacks)
			ret = ret ?: add_stack(&matcher, side, *stack);
	return ret ? error_no_memory(err) : 0;
}
