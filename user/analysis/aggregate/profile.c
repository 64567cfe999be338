// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/profile.h"

#include <string.h>

#include "analysis/fields/wait_place.h"
#include "base/text.h"

/* Each worker's on cache lines of its own. */
struct part {
	_Alignas(128) struct profile profile;
};

void profile_init(struct profile *profile, unsigned int details)
{
	/* An interned key follows its value, which makes the two a struct profile_stack. */
	*profile = (struct profile){
		.details = details,
		.stacks.value_size = offsetof(struct profile_stack, key),
	};
}

void profile_deinit(struct profile *profile)
{
	intern_deinit(&profile->stacks);
	buf_deinit(&profile->key);
}

static int add_counts(struct profile *profile, const void *key, size_t size, uint64_t samples,
		      uint64_t period)
{
	struct intern_entry *entry = intern_add(&profile->stacks, key, size);
	struct profile_stack *stack;

	if (!entry)
		return -ENOMEM;
	stack = (struct profile_stack *)entry->value;
	stack->samples += samples;
	stack->period += period;
	return 0;
}

static int add_sample(struct profile *profile, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	size_t size = sizeof(struct profile_key) + event->depth * sizeof(struct frame *);
	struct profile_key *key = buf_reserve(&profile->key, size);
	unsigned int details = profile->details;
	const struct frame **frames;

	if (!key)
		return -ENOMEM;
	*key = (struct profile_key){
		.event = record->event->index,
		.pid = details & PROFILE_PID ? record->pid : 0,
		.tid = details & PROFILE_TID ? record->tid : 0,
		.cpu = details & PROFILE_CPU ? record->cpu : 0,
	};
	if (details & PROFILE_PID)
		key->command = task_image_command(machine_task_image(event->task, record->time));
	if (details & PROFILE_ASKER && record->event->is_off_cpu)
		key->asker = wait_asker(event->stack, event->depth);
	if (details & PROFILE_CONTAINER)
		key->container = container_map_name(profile->containers, record->pid, record->tid);
	if (details & PROFILE_COMM)
		memcpy(key->comm, event->comm, COMM_SIZE);
	frames = (const struct frame **)(key + 1);
	for (size_t i = 0; i < event->depth; i++) {
		const struct frame *frame = event->stack[i].frame;

		frames[i] = details & PROFILE_ADDRESS ? frame : &frame->function->whole;
	}
	return add_counts(profile, key, size, 1, record->period);
}

static int add_to_part(void *context, unsigned int worker, UNUSED struct resolver *resolver,
		       struct trace_event *event)
{
	struct part *parts = context;

	return add_sample(&parts[worker].profile, event);
}

static int absorb(struct profile *profile, const struct profile *part)
{
	vec_for_each(entry, &part->stacks.entries) {
		const struct profile_stack *stack = (const void *)(*entry)->value;

		if (add_counts(profile, &stack->key, (*entry)->key_size, stack->samples,
			       stack->period))
			return -ENOMEM;
	}
	return 0;
}

int profile_add_all(struct profile *profile, struct analysis *analysis,
		    const struct resolver_opts *resolve, struct error *err)
{
	struct part parts[PARALLEL_MAX_WORKERS];
	struct visitor visitor = {
		.resolve = *resolve,
		.shows_progress = true,
		.visit = add_to_part,
		.context = parts,
	};
	CLEANUP(container_map_deinit) struct container_map containers = { 0 };
	int ret;

	if (profile->details & PROFILE_CONTAINER &&
	    container_map_init(&containers, analysis->recording, &analysis->warnings))
		return error_no_memory(err);
	parts[0].profile = *profile;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (i)
			profile_init(&parts[i].profile, profile->details);
		parts[i].profile.containers = &containers;
	}
	ret = analysis_visit_samples(analysis, &visitor, err);
	*profile = parts[0].profile;
	profile->containers = NULL;
	for (size_t i = 1; i < ARRAY_SIZE(parts); i++) {
		if (!ret && absorb(profile, &parts[i].profile))
			ret = error_no_memory(err);
		profile_deinit(&parts[i].profile);
	}
	return ret;
}

/* Both have `part` in them. A name that starts with it comes first, and then the shorter. */
static bool is_nearer(const char *part, const char *name, const char *other)
{
	bool leads = text_starts_with(name, part);

	return leads == text_starts_with(other, part) ? strlen(name) < strlen(other) : leads;
}

int profile_check_function(const struct profile *profile, const char *name, struct error *err)
{
	const char *similar = NULL;
	int ret;

	for (size_t i = 0; i < profile_count(profile); i++) {
		const struct profile_stack *stack = profile_at(profile, i);

		for (size_t depth = profile_stack_depth(stack); depth--;) {
			const char *found = stack->frames[depth]->function->name;

			if (function_answers_to(stack->frames[depth]->function, name))
				return 0;
			if (strstr(found, name) && (!similar || is_nearer(name, found, similar)))
				similar = found;
		}
	}
	ret = error_set(err, -ENOENT, "no selected stack has a function named '%s'", name);
	if (similar)
		error_hint(err, "did you mean '%s'?", similar);
	else
		error_hint(err, "`hytrace report --limit 0` lists the functions");
	return ret;
}
