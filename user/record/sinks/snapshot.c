// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/snapshot.h"

#include "base/heap.h"
#include "perfdata/synth.h"

#define BATCH_SIZE (256 * KIB)

/* How far one chunk has been written. */
struct place {
	struct chunk **chunk;
	uint32_t offset, samples;
};

void chunk_put(struct chunk *chunk, atomic_size_t *lingering)
{
	if (--chunk->references)
		return;
	*lingering -= chunk_cost(chunk);
	free(chunk);
}

void snapshot_deinit(struct snapshot *snapshot)
{
	vec_for_each(chunk, &snapshot->chunks)
		if (*chunk)
			chunk_put(*chunk, snapshot->lingering);
	vec_deinit(&snapshot->threads);
	vec_deinit(&snapshot->chunks);
	buf_deinit(&snapshot->track);
}

static const struct perf_event_header *record_at(const struct place *place)
{
	return (const void *)((const char *)(*place->chunk)->data + place->offset);
}

/* Adds the record at a place to the batch, if it belongs in the snapshot, and moves past it. */
static void take_record(struct snapshot *snapshot, const struct snapshot_thread *thread,
			struct place *place, struct batch *batch)
{
	const struct perf_event_header *record = record_at(place);
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	uint64_t time_ns = synth_time_of(record);

	place->offset += record->size;
	place->samples += is_sample;
	if (time_ns < thread->unbroken_from_ns || time_ns > snapshot->until_ns)
		return;
	buf_add(&batch->records, record, record->size);
	batch->tally.samples += is_sample;
	/* Only their number is known, so the first ones of a chunk pass for the bridge's. */
	batch->tally.bridged += is_sample && place->samples <= (*place->chunk)->bridged;
	if (record->type == PERF_RECORD_LOST_SAMPLES)
		batch->tally.lost += *(const uint64_t *)(record + 1);
	snapshot->samples_before_window += is_sample && time_ns < snapshot->window_start_ns;
}

/* Chunks overlap in time, since a ring's records arrive later than the bridge's. */
static int write_records(struct snapshot *snapshot, const struct snapshot_thread *thread,
			 struct sink *to, struct stream *stream)
{
	size_t count = thread->end_chunk - thread->first_chunk;
	AUTO_FREE struct place *places = calloc(count + 1, sizeof(*places));
	CLEANUP(heap_deinit) struct heap next = { 0 };
	struct batch batch = { 0 };
	int ret = places ? 0 : -ENOMEM;

	for (size_t i = 0; !ret && i < count; i++) {
		places[i].chunk = &snapshot->chunks.items[thread->first_chunk + i];
		ret = heap_push(&next,
				(struct heap_item){ .key = synth_time_of(record_at(&places[i])),
						    .tie = i,
						    .value = &places[i] });
	}
	while (!ret && next.count) {
		struct place *place = next.items[0].value;

		take_record(snapshot, thread, place, &batch);
		if (place->offset < (*place->chunk)->size) {
			heap_rekey_least(&next, synth_time_of(record_at(place)));
		} else {
			chunk_put(TAKE(*place->chunk), snapshot->lingering);
			heap_pop(&next);
		}
		if (batch.records.size < (next.count ? BATCH_SIZE : 1) && !batch.records.failed)
			continue;
		tally_add(&snapshot->written, &batch.tally);
		ret = batch.records.failed ? -ENOMEM : to->ops->write(to, 0, stream, &batch);
		batch.records.size = 0;
		batch.tally = (struct tally){ 0 };
	}
	buf_deinit(&batch.records);
	return ret;
}

static int write_thread(struct snapshot *snapshot, const struct snapshot_thread *thread,
			struct sink *to)
{
	struct stream stream = { .row = thread->row };
	int ret, noted;

	if (!(stream.row.flags & THREAD_ROW_FINAL)) {
		stream.row.end_ns = MAX(snapshot->until_ns, stream.row.start_ns);
		stream.row.flags |= THREAD_ROW_CUT;
	}
	stream.row.flags |= THREAD_ROW_FINAL;
	ret = write_records(snapshot, thread, to, &stream);
	noted = to->ops->note(to, 0, &stream);
	return ret ?: noted;
}

int snapshot_write(struct snapshot *snapshot, struct sink *to)
{
	int ret = to->ops->write_track(to, &snapshot->track);

	buf_deinit(&snapshot->track);
	vec_for_each(thread, &snapshot->threads)
		ret = ret ?: write_thread(snapshot, thread, to);
	return ret ?: to->ops->flush(to, 0, snapshot->until_ns);
}
