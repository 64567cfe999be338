// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/track_log.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "maps/condense.h"
#include "perfdata/synth.h"

/* The track can run this far behind the readers. */
#define TRACK_LAG_NS (300 * NS_PER_MS)
/* Until a record is this old, one that is yet to come can change what it means. */
#define SETTLING_NS (TRACK_LAG_NS + GAP_LONGEST_LOOK_NS)

struct track_hold {
	uint32_t pid, tid;
	uint64_t start_ns;
	atomic_uint_fast64_t released_ns, named_from_ns;
};

struct track_log {
	pthread_mutex_t lock; /* of the next three */
	struct buf news;
	VEC(struct track_hold *) new_holds;
	uint64_t oldest_gap_ns; /* a gap that reaches back further comes too late */

	/* The main thread's. */
	struct buf records; /* condensed up to condensed_size, and then as they came */
	size_t condensed_size;
	VEC(struct track_hold *) holds;
	size_t unsettled_size; /* of those, the bytes that were too recent to condense */
	uint64_t floor_ns, attached_ns, condensed_ns;

	bool keeps_past;
	unsigned int lane_count;
	atomic_uint_fast64_t up_to_ns[];
};

int track_log_new(unsigned int lanes, bool keeps_past, struct track_log **out)
{
	struct track_log *log = calloc(1, sizeof(*log) + lanes * sizeof(*log->up_to_ns));

	if (!log)
		return -ENOMEM;
	pthread_mutex_init(&log->lock, NULL);
	log->keeps_past = keeps_past;
	log->lane_count = lanes;
	*out = log;
	return 0;
}

void track_log_free(struct track_log *log)
{
	if (!log)
		return;
	vec_for_each(hold, &log->new_holds)
		free(*hold);
	vec_for_each(hold, &log->holds)
		free(*hold);
	vec_deinit(&log->new_holds);
	vec_deinit(&log->holds);
	buf_deinit(&log->news);
	buf_deinit(&log->records);
	free(log);
}

int track_log_add(struct track_log *log, const struct buf *records)
{
	bool failed;

	pthread_mutex_lock(&log->lock);
	for_each_record(record, records)
		if (record->type != RECORD_GAP ||
		    ((const struct gap_record *)record)->since_ns >= log->oldest_gap_ns)
			buf_add(&log->news, record, record->size);
	failed = log->news.failed;
	pthread_mutex_unlock(&log->lock);
	return failed ? -ENOMEM : 0;
}

struct track_hold *track_log_hold(struct track_log *log, const struct thread_row *row)
{
	struct track_hold *hold = malloc(sizeof(*hold));

	if (!hold)
		return NULL;
	*hold = (struct track_hold){ .pid = row->pid,
				     .tid = row->tid,
				     .start_ns = row->start_ns,
				     .released_ns = UINT64_MAX };
	pthread_mutex_lock(&log->lock);
	if (vec_push(&log->new_holds, hold))
		free(TAKE(hold));
	pthread_mutex_unlock(&log->lock);
	return hold;
}

void track_hold_release(struct track_hold *hold)
{
	hold->released_ns = clock_now_ns();
}

uint64_t track_hold_named_from(const struct track_hold *hold)
{
	return hold->named_from_ns;
}

void track_log_flush(struct track_log *log, unsigned int lane, uint64_t up_to_ns)
{
	log->up_to_ns[lane] = up_to_ns;
}

uint64_t track_log_settled(const struct track_log *log)
{
	uint64_t settled_ns = clock_now_ns();

	for (unsigned int i = 0; i < log->lane_count; i++) {
		uint64_t up_to_ns = log->up_to_ns[i];

		settled_ns = MIN(settled_ns, up_to_ns);
	}
	return settled_ns;
}

bool track_log_is_due(struct track_log *log, size_t least_growth)
{
	size_t growth = log->records.size - log->condensed_size;

	/* Threads found at attach have the time 0, so only a hold shows that they are wanted. */
	log->attached_ns = log->attached_ns ?: clock_now_ns();
	if (track_log_settled(log) < log->attached_ns)
		return false;
	if (track_log_settled(log) > log->condensed_ns + SETTLING_NS)
		growth += log->unsettled_size;
	pthread_mutex_lock(&log->lock);
	growth += log->news.size;
	pthread_mutex_unlock(&log->lock);
	return growth > MAX(least_growth, log->condensed_size / 4);
}

/* Brings what the other threads have added over to the main thread's side. */
static int take_news(struct track_log *log, uint64_t oldest_gap_ns)
{
	AUTO_BUF news = { 0 };
	int ret;

	pthread_mutex_lock(&log->lock);
	news = log->news;
	log->news = (struct buf){ 0 };
	log->oldest_gap_ns = MAX(log->oldest_gap_ns, oldest_gap_ns);
	ret = vec_reserve(&log->holds, log->holds.count + log->new_holds.count);
	while (!ret && log->new_holds.count)
		log->holds.items[log->holds.count++] = log->new_holds.items[--log->new_holds.count];
	pthread_mutex_unlock(&log->lock);
	buf_add(&log->records, news.data, news.size);
	return ret || news.failed || log->records.failed ? -ENOMEM : 0;
}

/* Frees none: puts those that were held at that time first, and returns how many they are. */
static size_t sort_out_holds(struct track_log *log, uint64_t held_ns)
{
	size_t count = 0;

	vec_for_each(at, &log->holds) {
		struct track_hold *hold = *at;

		if (hold->released_ns < held_ns)
			continue;
		*at = log->holds.items[count];
		log->holds.items[count++] = hold;
	}
	return count;
}

static void raise_named_from(struct track_hold *hold, uint64_t time_ns)
{
	if (time_ns > hold->named_from_ns)
		hold->named_from_ns = time_ns;
}

/* For the first `count` holds. */
static int run(struct track_log *log, const struct condense_opts *opts, size_t count,
	       struct buf *out)
{
	AUTO_FREE struct wanted_thread *wanted = calloc(count + 1, sizeof(*wanted));

	if (!wanted)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		const struct track_hold *hold = log->holds.items[i];

		wanted[i] = (struct wanted_thread){ .pid = hold->pid,
						    .tid = hold->tid,
						    .start_ns = hold->start_ns };
	}
	if (condense(&log->records, opts, wanted, count, out))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		raise_named_from(log->holds.items[i], wanted[i].named_from_ns);
	return 0;
}

/*
 * The keeper can repeat a map long after its time. Below the floor, what had covered that map may
 * be forgotten, so it could give the process's older samples a wrong name.
 */
static int beware_of_late_maps(struct track_log *log)
{
	const struct buf late = { .data = log->records.data + log->condensed_size,
				  .size = log->records.size - log->condensed_size };
	CLEANUP(u64map_deinit) struct u64map pids = { 0 };

	for_each_record(record, &late)
		if (record->type == PERF_RECORD_MMAP2 && synth_time_of(record) < log->floor_ns &&
		    u64map_put(&pids, ((const struct perf_record_mmap2 *)record)->pid, log))
			return -ENOMEM;
	vec_for_each(hold, &log->holds)
		if (u64map_get(&pids, (*hold)->pid))
			raise_named_from(*hold, log->floor_ns);
	return 0;
}

int track_log_condense(struct track_log *log, uint64_t floor_ns, size_t room_for_ended)
{
	uint64_t settled_ns = track_log_settled(log);
	uint64_t recent_ns = settled_ns - MIN(settled_ns, TRACK_LAG_NS);
	struct condense_opts opts = { .recent_ns = recent_ns,
				      .floor_ns = MAX(log->floor_ns, MIN(floor_ns, recent_ns)),
				      .keeps_past = log->keeps_past,
				      .room_for_ended = room_for_ended,
				      .keeps_gaps = true };
	AUTO_BUF condensed = { 0 };
	size_t held;

	if (take_news(log, recent_ns - MIN(recent_ns, GAP_LONGEST_LOOK_NS)) ||
	    beware_of_late_maps(log))
		return -ENOMEM;
	held = sort_out_holds(log, recent_ns);
	if (run(log, &opts, held, &condensed))
		return -ENOMEM;
	while (log->holds.count > held)
		free(log->holds.items[--log->holds.count]);
	buf_deinit(&log->records);
	log->records = condensed;
	log->condensed_size = condensed.size;
	log->unsettled_size = track_log_size_since(log, log->oldest_gap_ns);
	log->floor_ns = opts.floor_ns;
	log->condensed_ns = settled_ns;
	condensed = (struct buf){ 0 };
	/* The work took several times the size of the log, which malloc() would keep. */
	if (log->condensed_size > MIB)
		malloc_trim(0);
	return 0;
}

uint64_t track_log_floor(const struct track_log *log)
{
	return log->floor_ns;
}

size_t track_log_size_since(const struct track_log *log, uint64_t time_ns)
{
	const struct buf condensed = { .data = log->records.data, .size = log->condensed_size };
	size_t size = condensed.size;

	for_each_record(record, &condensed) {
		if (synth_time_of(record) >= time_ns)
			break;
		size -= record->size;
	}
	return size;
}

uint64_t track_log_time_for(const struct track_log *log, size_t size)
{
	const struct buf condensed = { .data = log->records.data, .size = log->condensed_size };
	size_t left = condensed.size - log->unsettled_size;
	uint64_t time_ns = 0;

	for_each_record(record, &condensed) {
		if (left <= size)
			break;
		time_ns = synth_time_of(record);
		left -= record->size;
	}
	return time_ns;
}

int track_log_dump(struct track_log *log, uint64_t floor_ns, uint64_t held_ns, struct buf *out)
{
	struct condense_opts opts = { .recent_ns = held_ns,
				      .floor_ns = MAX(log->floor_ns, floor_ns),
				      .keeps_past = log->keeps_past,
				      .room_for_ended = SIZE_MAX };

	if (take_news(log, 0) || beware_of_late_maps(log))
		return -ENOMEM;
	return run(log, &opts, sort_out_holds(log, held_ns), out);
}

int track_log_dump_news(struct track_log *log, struct buf *out)
{
	pthread_mutex_lock(&log->lock);
	for_each_record(record, &log->news)
		if (record->type != RECORD_GAP)
			buf_add(out, record, record->size);
	pthread_mutex_unlock(&log->lock);
	return out->failed ? -ENOMEM : 0;
}
