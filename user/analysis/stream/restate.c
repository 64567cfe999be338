// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/restate.h"

#include "analysis/stream/deferred_chains.h"
#include "analysis/stream/merge.h"
#include "base/intern.h"
#include "base/io.h"
#include "base/units.h"
#include "perfdata/record_walk.h"

#define FLUSH_SIZE (256 * KIB)
#define FREE_GROWTH (64 * MIB)

/* An inherited event counts each thread by itself, under one id. */
struct counter_key {
	uint64_t id, tid;
};

struct restating {
	const struct chunk_index *index;
	const struct attr_table *events;
	struct perf_event_attr *attrs; /* what each event's will be */
	struct intern totals;	       /* the last value of each counter */
	struct deferred_chains chains;
	struct buf out;
	int fd;
	uint64_t size, unreadable;
};

static void restating_deinit(struct restating *restating)
{
	deferred_chains_deinit(&restating->chains);
	buf_deinit(&restating->out);
	intern_deinit(&restating->totals);
	free(restating->attrs);
	close_at(&restating->fd);
}

/* As by `perf record -e '{a,b}:S'`, or `simpleperf record --add-counter`. */
static bool has_counts(const struct attr_entry *event)
{
	return event->attr.sample_type & PERF_SAMPLE_READ &&
	       event->attr.read_format & PERF_FORMAT_ID;
}

/* From perf 6.16 on, a BPF program writes these, while another thread is still on the CPU. */
static bool has_wait_inside(const struct attr_entry *event)
{
	return event->is_off_cpu && event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       (event->attr.sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_ADDR)) == PERF_SAMPLE_RAW;
}

bool restate_is_needed(const struct chunk_index *index)
{
	vec_for_each(event, &index->recording->header.events.entries)
		if (!index->recording->is_hytrace &&
		    index->totals.samples_by_event[(*event)->index] &&
		    (has_counts(*event) || has_wait_inside(*event) ||
		     attr_defers_chains(&(*event)->attr)))
			return true;
	return false;
}

static struct perf_event_attr restated_attr(const struct attr_entry *event)
{
	struct perf_event_attr attr = event->attr;

	attr_clear_deferring(&attr);
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
	if (has_counts(event))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (has_wait_inside(event)) {
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD;
	}
	return attr;
}

static void add_sample(struct restating *restating, const struct attr_entry *event,
		       const struct sample_parts *parts)
{
	restating->unreadable += !deferred_chains_add_sample(
		&restating->chains, parts, restating->attrs[event->index].sample_type);
}

/*
 * A member gets its leader's stack and registers, but not the fields of its tracepoint. Its own
 * fixed fields stay, since they also shape the trailers of other records.
 */
static void follow_leader(struct perf_event_attr *member, const struct perf_event_attr *leader)
{
	member->sample_type = (member->sample_type & FIXED_FIELDS) | PERF_SAMPLE_PERIOD |
			      (leader->sample_type & ~(uint64_t)(FIXED_FIELDS | PERF_SAMPLE_RAW));
	member->branch_sample_type = leader->branch_sample_type;
	member->sample_regs_user = leader->sample_regs_user;
	member->sample_regs_intr = leader->sample_regs_intr;
	member->sample_stack_user = leader->sample_stack_user;
	member->sample_max_stack = leader->sample_max_stack;
	member->exclude_callchain_user = leader->exclude_callchain_user;
}

/* What a counter has gained since it was last seen. */
static uint64_t gain_of(struct restating *restating, const struct decoded_record *record,
			const struct attr_entry *member, struct sample_count count)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct counter_key key = { count.id, attr->inherit ? record->tid : 0 };
	size_t known = restating->totals.entries.count;
	struct intern_entry *entry = intern_add(&restating->totals, &key, sizeof(key));
	uint64_t before;

	if (!entry) {
		restating->out.failed = true;
		return 0;
	}
	memcpy(&before, entry->value, sizeof(before));
	memcpy(entry->value, &count.value, sizeof(count.value));
	/* The first total in a ring that overwrites is mostly of samples that are gone. */
	if (attr->write_backward && restating->totals.entries.count > known)
		return member == record->event ? record->period : 0;
	/* A total that falls is of a new thread with an old tid. */
	return count.value < before ? count.value : count.value - before;
}

/* As in perf, a counter that has not moved gives no sample. */
static void add_counts(struct restating *restating, const struct decoded_record *record,
		       struct sample_parts parts)
{
	const struct attr_entry *leader = record->event;
	struct sample_count count;

	while (sample_parts_next_count(&parts, &leader->attr, &count)) {
		const struct attr_entry *member =
			restating->events->entries.count == 1
				? leader
				: u64map_get(&restating->events->by_id, count.id);

		restating->unreadable += !member;
		/* One that has samples of its own would count twice. */
		if (!member ||
		    (member != leader && restating->index->totals.samples_by_event[member->index]))
			continue;
		if (member != leader)
			follow_leader(&restating->attrs[member->index],
				      &restating->attrs[leader->index]);
		parts.id = count.id;
		parts.period = gain_of(restating, record, member, count);
		if (parts.period)
			add_sample(restating, member, &parts);
	}
}

/* The raw data are the pid and tid, the time, a chain of user frames, and the cgroup. */
static void add_wait(struct restating *restating, const struct decoded_record *record,
		     struct sample_parts parts)
{
	struct cursor in = cursor_over(record->raw, record->raw_size), frames;
	const void *chain, *cgroup;
	uint64_t length;

	parts.misc = PERF_RECORD_MISC_USER;
	parts.pid = cursor_u32(&in);
	parts.tid = cursor_u32(&in);
	parts.period = cursor_u64(&in);
	length = cursor_u64(&in);
	chain = cursor_array(&in, length, sizeof(uint64_t));
	cgroup = cursor_bytes(&in, sizeof(uint64_t));
	if (in.failed) {
		restating->unreadable++;
		return;
	}
	frames = cursor_over(chain, length * sizeof(uint64_t));
	/* Without frames, the chain is only the mark of its context. */
	parts.chain = length > 1 ? frames : (struct cursor){ 0 };
	cursor_u64(&frames);
	parts.ip = cursor_u64(&frames);
	if (record->event->attr.sample_type & PERF_SAMPLE_CGROUP &&
	    parts.rest.size == sizeof(uint64_t))
		parts.rest.data = cgroup;
	add_sample(restating, record->event, &parts);
}

static void add_record(struct restating *restating, const struct decoded_record *record)
{
	struct sample_parts parts;

	if (record->header->type != PERF_RECORD_SAMPLE) {
		deferred_chains_note(&restating->chains, record);
		if (record->header->type != RECORD_CALLCHAIN_DEFERRED)
			buf_add(&restating->out, record->header, record->header->size);
		return;
	}
	parts = sample_parts_of(record);
	if (has_wait_inside(record->event))
		add_wait(restating, record, parts);
	else if (has_counts(record->event))
		add_counts(restating, record, parts);
	else
		add_sample(restating, record->event, &parts);
}

static int flush(struct restating *restating, struct error *err)
{
	const struct recording *recording = restating->index->recording;
	struct buf *out = &restating->out;
	int ret;

	if (out->failed)
		return error_no_memory(err);
	restating->size += out->size;
	if (restating->size > FREE_GROWTH + recording->record_bytes * RECORD_WALK_MAX_RATIO)
		return error_set(err, -EFBIG, "%s is corrupt: its samples grow beyond belief",
				 recording->path);
	ret = restating->fd < 0 ? restating->fd : io_write_all(restating->fd, out->data, out->size);
	out->size = 0;
	if (!ret)
		return 0;
	ret = error_sys(err, ret, "cannot unpack %s into a temporary file", recording->path);
	error_hint(err, HINT_FOR_NO_ROOM);
	return ret;
}

static int go_through(struct restating *restating, struct warnings *warnings, struct error *err)
{
	struct merge_opts opts = { 0, UINT64_MAX, "unpacking" };
	AUTO(merge) *merge = NULL;
	struct decoded_record record;
	int ret;

	if (merge_new(restating->index, &opts, &merge))
		return error_no_memory(err);
	while ((ret = merge_next(merge, &record, err)) > 0) {
		add_record(restating, &record);
		ret = restating->out.size < FLUSH_SIZE ? 0 : flush(restating, err);
		if (ret)
			return ret;
	}
	if (merge_gave_up_order(merge))
		warnings_add(
			warnings,
			"more than %s of records overlap in time, so counts and stacks may be given to the wrong samples",
			units_size(MERGE_MAX_BYTES).text);
	deferred_chains_finish(&restating->chains);
	return ret ?: flush(restating, err);
}

static void explain(const struct restating *restating, struct warnings *warnings)
{
	uint64_t unfinished = restating->chains.unfinished;

	if (restating->unreadable)
		warnings_add(warnings, "%s: skipped %s sample%s, corrupt or of unknown events",
			     restating->index->recording->path,
			     units_count(restating->unreadable).text,
			     units_plural(restating->unreadable));
	/* A few are usual: a thread that exits does not return. */
	if (unfinished > restating->index->totals.samples / 100)
		warnings_add(
			warnings,
			"the deferred user frames of %s sample%s never came: the thread did not return to user space in time, or their record was lost; plain --call-graph fp has them at once",
			units_count(unfinished).text, units_plural(unfinished));
}

int restate_samples(struct recording *recording, const struct chunk_index *index,
		    struct warnings *warnings, struct error *err)
{
	struct attr_table *events = &recording->header.events;
	CLEANUP(restating_deinit)
	struct restating restating = {
		.index = index,
		.events = events,
		.attrs = calloc(events->entries.count, sizeof(*restating.attrs)),
		.totals.value_size = sizeof(uint64_t),
		.chains.out = &restating.out,
		.fd = io_open_unnamed(),
	};
	int ret;

	if (!restating.attrs)
		return error_no_memory(err);
	vec_for_each(event, &events->entries)
		restating.attrs[(*event)->index] = restated_attr(*event);
	ret = go_through(&restating, warnings, err);
	if (ret)
		return ret;
	explain(&restating, warnings);
	vec_for_each(event, &events->entries)
		(*event)->attr = restating.attrs[(*event)->index];
	return recording_replace_records(recording, take_fd(&restating.fd), restating.size)
		       ? error_no_memory(err)
		       : 0;
}
