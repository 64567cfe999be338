// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/parcel.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/u64map.h"
#include "output/encode/gzip.h"
#include "output/encode/pprof_message.h"

/* Pyroscope refuses more, and 4 MiB before compression. One more stack must still fit. */
#define MOST_SAMPLES 16000
#define MOST_BYTES (2 * MIB)

/* The stacks that go into one profile. */
struct group {
	VEC(const struct window_stack *) stacks[2]; /* by is_wait */
};

struct sorting {
	struct intern groups;	 /* by labels */
	struct u64map by_cgroup; /* to an entry of those, or to the sorting if it is left out */
};

void parcel_free(struct parcel *parcel)
{
	if (!parcel)
		return;
	buf_deinit(&parcel->body);
	label_set_deinit(&parcel->labels);
	free(parcel);
}

struct parcel *parcel_copy(const struct parcel *parcel)
{
	AUTO(parcel) *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = (struct parcel){ .is_wait = parcel->is_wait,
				 .wall_ns = parcel->wall_ns,
				 .duration_ns = parcel->duration_ns };
	buf_add(&copy->body, parcel->body.data, parcel->body.size);
	label_set_add_all(&copy->labels, &parcel->labels);
	return copy->body.failed || copy->labels.pairs.failed ? NULL : TAKE(copy);
}

static void sorting_deinit(struct sorting *sorting)
{
	vec_for_each(entry, &sorting->groups.entries) {
		struct group *group = (struct group *)(*entry)->value;

		vec_deinit(&group->stacks[0]);
		vec_deinit(&group->stacks[1]);
	}
	intern_deinit(&sorting->groups);
	u64map_deinit(&sorting->by_cgroup);
}

static bool is_chosen(const struct packing *packing, const struct label_set *labels, const char *id)
{
	const char *container = packing->container;
	AUTO_BUF pod = { 0 };

	buf_printf(&pod, "%s/%s", label_set_get(labels, "namespace"), label_set_get(labels, "pod"));
	return (!packing->pod || !fnmatch(packing->pod, buf_text(&pod), 0)) &&
	       (!container || !fnmatch(container, label_set_get(labels, "container"), 0) ||
		!fnmatch(container, label_set_get(labels, "service_name"), 0) ||
		(strlen(container) >= 12 && text_starts_with(id, container)));
}

static void *find_group(struct sorting *sorting, const struct packing *packing, uint64_t cgroup_id)
{
	void *found = u64map_get(&sorting->by_cgroup, cgroup_id);
	AUTO_LABEL_SET labels = { 0 };
	AUTO_BUF id = { 0 };

	if (found)
		return found;
	found = sorting;
	if (subjects_label(packing->subjects, cgroup_id, &labels, &id) &&
	    is_chosen(packing, &labels, buf_text(&id)))
		found = labels.pairs.failed ? NULL
					    : intern_add(&sorting->groups, labels.pairs.data,
							 labels.pairs.size);
	return found && !u64map_put(&sorting->by_cgroup, cgroup_id, found) ? found : NULL;
}

/* One profile that is being written. */
struct draft {
	const struct window *window;
	const struct packing *packing;
	struct pprof pprof;
	size_t samples, parts;
	bool is_wait;
};

static void draft_deinit(struct draft *draft)
{
	pprof_deinit(&draft->pprof);
}

static void add_stack(struct draft *draft, const struct label_set *labels,
		      const struct window_stack *stack)
{
	const struct window_key *key = &stack->key;
	struct pprof *pprof = &draft->pprof;

	pprof_begin_sample(pprof, stack->frames, key->depth,
			   (const uint64_t[]){ stack->samples, stack->time_ns }, 2);
	for (const char *name = NULL; (name = label_set_next(labels, name));)
		pprof_add_label(pprof, name, label_value(name));
	if (*key->comm)
		pprof_add_label(pprof, "comm", key->comm);
	if (key->pid)
		pprof_add_id_label(pprof, "pid", key->pid);
	if (key->tid)
		pprof_add_id_label(pprof, "tid", key->tid);
	pprof_end_sample(pprof);
	draft->samples++;
}

/* A store takes profiles of one series and one time for copies, so each part is a little later. */
static int send_draft(struct draft *draft, const struct label_set *labels)
{
	const struct window *window = draft->window;
	const char *type = draft->is_wait ? "off_cpu" : "cpu";
	AUTO(parcel) *parcel = calloc(1, sizeof(*parcel));
	struct pprof *pprof = &draft->pprof;

	if (!parcel)
		return -ENOMEM;
	parcel->is_wait = draft->is_wait;
	parcel->wall_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - window->from_ns) +
			  draft->parts++ * 2 * NS_PER_MS;
	parcel->duration_ns = window->to_ns - window->from_ns;
	label_set_add_all(&parcel->labels, labels);
	pprof_add_column(pprof, "samples", "count");
	pprof_add_column(pprof, type, "nanoseconds");
	pprof_set_default(pprof, type, "nanoseconds",
			  draft->is_wait ? 1 : draft->packing->period_ns);
	pprof_set_time(pprof, parcel->wall_ns, parcel->duration_ns);
	pprof_finish(pprof);
	if (gzip_pack(&pprof->pending, &parcel->body) || parcel->labels.pairs.failed)
		return -ENOMEM;
	draft->packing->take(draft->packing->context, TAKE(parcel));
	pprof_deinit(pprof);
	pprof_init(pprof);
	draft->samples = 0;
	return 0;
}

static int add_group(struct draft *draft, const struct intern *groups,
		     const struct intern_entry *entry)
{
	const struct label_set labels = { { .data = (char *)intern_key(groups, entry),
					    .size = entry->key_size } };
	const struct group *group = (const struct group *)entry->value;
	bool is_merged = draft->packing->is_merged;

	draft->parts = 0;
	vec_for_each(stack, &group->stacks[draft->is_wait]) {
		add_stack(draft, &labels, *stack);
		if (!is_merged &&
		    (draft->samples == MOST_SAMPLES || draft->pprof.pending.size >= MOST_BYTES) &&
		    send_draft(draft, &labels))
			return -ENOMEM;
	}
	return !is_merged && draft->samples ? send_draft(draft, &labels) : 0;
}

static int pack_kind(const struct window *window, const struct packing *packing,
		     const struct sorting *sorting, bool is_wait)
{
	CLEANUP(draft_deinit) struct draft draft = { window, packing, .is_wait = is_wait };

	pprof_init(&draft.pprof);
	vec_for_each(entry, &sorting->groups.entries)
		if (add_group(&draft, &sorting->groups, *entry))
			return -ENOMEM;
	return packing->is_merged ? send_draft(&draft, &(struct label_set){ 0 }) : 0;
}

static bool knows_any(struct sorting *sorting, const struct packing *packing)
{
	AUTO_BUF ids = { 0 };

	subjects_list(packing->subjects, &ids);
	for (size_t i = 0; !sorting->groups.entries.count && i < ids.size / sizeof(uint64_t); i++)
		find_group(sorting, packing, ((const uint64_t *)ids.data)[i]);
	return sorting->groups.entries.count;
}

int parcel_pack(const struct window *window, const struct packing *packing, uint64_t *unplaced)
{
	CLEANUP(sorting_deinit)
	struct sorting sorting = { .groups.value_size = sizeof(struct group) };

	for (size_t i = 0; i < window->stacks.entries.count; i++) {
		const struct window_stack *stack = window_at(window, i);
		struct intern_entry *entry = find_group(&sorting, packing, stack->key.cgroup_id);

		if (entry == (void *)&sorting)
			*unplaced += stack->samples;
		else if (!entry ||
			 vec_push(&((struct group *)entry->value)->stacks[stack->key.is_wait],
				  stack))
			return -ENOMEM;
	}
	if ((packing->container || packing->pod) && !knows_any(&sorting, packing))
		return -ENOENT;
	if (packing->is_merged)
		return pack_kind(window, packing, &sorting, packing->of_waits);
	return pack_kind(window, packing, &sorting, false)
		       ?: pack_kind(window, packing, &sorting, true);
}
