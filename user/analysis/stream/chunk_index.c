// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/chunk_index.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "analysis/machine/machine.h"
#include "base/io.h"
#include "base/progress.h"
#include "base/units.h"
#include "perfdata/record_walk.h"

/* An ordered read holds about one chunk of each file. */
#define MERGE_BYTES (64 * MIB)
#define CHUNK_MIN_SIZE (4 * KIB)
#define MAX_DAMAGE_NOTES 5
/* perf stamps its off-CPU totals with times from here on. */
#define FAKE_TIMES 0xffffffff00000000ULL

struct tally {
	uint64_t first_ns, last_ns;
	uint64_t lost_records, lost_samples, throttles;
};

struct event_tally {
	uint64_t samples;
	struct period_range periods;
};

struct scanner {
	struct record_walk *walk;
	struct tally tally;
	struct event_tally *by_event;
	uint64_t file_samples; /* of the open file */
	struct buf unpacked;   /* the content of the open chunk, if it is to be spilled */
	struct chunk open;
	uint64_t reported_to; /* the offset up to which progress has been told */
	struct arena *side_memory;
	uint64_t side_size, side_excess; /* of the open file */
};

struct scan {
	struct chunk_index *index;
	size_t chunk_size;
	struct progress progress;
	struct scanner scanners[PARALLEL_MAX_WORKERS];
	pthread_mutex_t lock; /* guards index and all that follows */
	uint64_t spill_size, side_excess;
	struct warnings *warnings;
	size_t damage_count;
};

static void note_damage(struct scan *scan, const char *message, const char *outcome)
{
	pthread_mutex_lock(&scan->lock);
	if (scan->damage_count++ < MAX_DAMAGE_NOTES)
		warnings_add(scan->warnings, "%s; %s", message, outcome);
	pthread_mutex_unlock(&scan->lock);
}

static int close_chunk(struct scan *scan, struct scanner *scanner, struct error *err)
{
	struct chunk_index *index = scan->index;
	struct chunk chunk = scanner->open;
	int ret, fd;

	if (!chunk.size)
		return 0;
	scanner->open.size = 0;
	scanner->open.sequence++;
	scanner->unpacked.size = 0;
	pthread_mutex_lock(&scan->lock);
	if (chunk.spilled) {
		if (index->spill_fd < 0)
			index->spill_fd = io_open_unnamed();
		chunk.offset = scan->spill_size;
		scan->spill_size += chunk.size;
	}
	fd = index->spill_fd;
	ret = vec_push(&index->chunks, chunk);
	pthread_mutex_unlock(&scan->lock);
	if (ret || scanner->unpacked.failed)
		return error_no_memory(err);
	if (!chunk.spilled)
		return 0;
	ret = fd < 0 ? fd : io_pwrite_all(fd, scanner->unpacked.data, chunk.size, chunk.offset);
	if (!ret)
		return 0;
	ret = error_sys(err, ret, "cannot unpack %s into a temporary file", index->recording->path);
	error_hint(err, HINT_FOR_NO_ROOM);
	return ret;
}

static int add_to_chunk(struct scan *scan, struct scanner *scanner,
			const struct walked_record *walked, uint64_t time, struct error *err)
{
	struct chunk *chunk = &scanner->open;
	size_t size = walked->header->size;

	if (!chunk->size || chunk->size + size > scan->chunk_size ||
	    chunk->spilled != walked->was_compressed ||
	    (!chunk->spilled && chunk->offset + chunk->size != walked->offset)) {
		int ret = close_chunk(scan, scanner, err);

		if (ret)
			return ret;
		chunk->first_ns = chunk->last_ns = time;
		chunk->is_sorted = true;
		chunk->offset = walked->offset;
		chunk->spilled = walked->was_compressed;
		progress_add(&scan->progress, walked->offset - scanner->reported_to);
		scanner->reported_to = walked->offset;
	}
	if (chunk->spilled)
		buf_add(&scanner->unpacked, walked->header, size);
	chunk->size += size;
	chunk->is_sorted &= time >= chunk->last_ns;
	chunk->first_ns = MIN(chunk->first_ns, time);
	chunk->last_ns = MAX(chunk->last_ns, time);
	return 0;
}

static void count(struct scanner *scanner, const struct decoded_record *record)
{
	struct tally *tally = &scanner->tally;

	switch (record->header->type) {
	case PERF_RECORD_SAMPLE:
		scanner->by_event[record->event->index].samples++;
		period_range_add(&scanner->by_event[record->event->index].periods,
				 (struct period_range){ record->period, record->period });
		scanner->file_samples++;
		if (record->time && record->time < FAKE_TIMES) {
			tally->first_ns = MIN(tally->first_ns, record->time);
			tally->last_ns = MAX(tally->last_ns, record->time);
		}
		break;
	case PERF_RECORD_LOST:
		if (record->header->misc != LOST_MISC_TRACK)
			tally->lost_records += record->lost;
		break;
	case PERF_RECORD_LOST_SAMPLES:
		tally->lost_samples += record->lost;
		break;
	case PERF_RECORD_THROTTLE:
		tally->throttles++;
		break;
	default:
		break;
	}
}

/* Under the lock. Counts a record against the limits, and returns whether it is within them. */
static bool admit_side_record(struct scan *scan, struct scanner *scanner,
			      const struct walked_record *walked)
{
	const struct recording_file *file =
		&scan->index->recording->files.items[scanner->open.file];
	uint64_t allowed = (walked->offset - file->start) * SIDE_MAX_RATIO + scanner->side_excess;

	scanner->side_size += walked->header->size;
	if (scanner->side_size > allowed) {
		scanner->side_excess += scanner->side_size - allowed;
		scan->side_excess += scanner->side_size - allowed;
	}
	return scan->side_excess <= SIDE_MAX_EXCESS &&
	       scan->index->side_records.count < SIDE_MAX_RECORDS;
}

static int refuse_side_records(const struct recording *recording, struct error *err)
{
	int ret = error_set(err, -EFBIG, "%s has too many records of maps and names",
			    recording->path);

	error_hint(
		err,
		"the limit is %s, in %s plus %d times the size of their files; the recording is probably damaged",
		units_count(SIDE_MAX_RECORDS).text, units_size(SIDE_MAX_EXCESS).text,
		SIDE_MAX_RATIO);
	return ret;
}

static int keep_side_record(struct scan *scan, struct scanner *scanner,
			    const struct walked_record *walked, struct side_record side,
			    struct error *err)
{
	int ret = -EFBIG;

	pthread_mutex_lock(&scan->lock);
	if (admit_side_record(scan, scanner, walked)) {
		side.header =
			arena_copy(scanner->side_memory, walked->header, walked->header->size);
		ret = side.header ? vec_push(&scan->index->side_records, side) : -ENOMEM;
	}
	pthread_mutex_unlock(&scan->lock);
	if (ret == -EFBIG)
		return refuse_side_records(scan->index->recording, err);
	return ret ? error_no_memory(err) : 0;
}

static void note_passed(struct scan *scan, const struct recording_file *file,
			struct walk_passed passed)
{
	pthread_mutex_lock(&scan->lock);
	if (passed.trace_bytes && scan->damage_count++ < MAX_DAMAGE_NOTES)
		warnings_add(
			scan->warnings,
			"%s has %s of processor trace, which is left out; `perf inject --itrace` turns it into samples",
			file->path, units_size(passed.trace_bytes).text);
	if (passed.strangers && scan->damage_count++ < MAX_DAMAGE_NOTES)
		warnings_add(scan->warnings,
			     "%s: stepped over %s record%s of no known kind, such as type %u",
			     file->path, units_count(passed.strangers).text,
			     units_plural(passed.strangers), passed.strange_type);
	pthread_mutex_unlock(&scan->lock);
}

static int scan_records(struct scan *scan, struct scanner *scanner, size_t file, struct error *err)
{
	const struct recording *recording = scan->index->recording;
	uint64_t order = (uint64_t)file << 40;
	struct decoded_record record;
	struct walked_record walked;
	bool complained = false;
	int ret;

	while ((ret = record_walk_next(scanner->walk, &walked, err)) > 0) {
		ret = decode_record(&recording->header.events, walked.header, &record);
		if (ret && !complained) {
			error_describe(err, 0, "%s: %s at offset %" PRIu64,
				       recording->files.items[file].path,
				       ret == -ENOENT ? "record of an unknown event"
						      : "corrupt record",
				       walked.offset);
			note_damage(scan, err->message, "it and any like it were skipped");
			complained = true;
		}
		if (ret)
			continue;
		count(scanner, &record);
		ret = add_to_chunk(scan, scanner, &walked, record.time, err);
		if (!ret && walked.header->type != PERF_RECORD_SAMPLE &&
		    machine_wants(walked.header))
			ret = keep_side_record(scan, scanner, &walked,
					       (struct side_record){ record.time, order++, NULL },
					       err);
		if (ret)
			return ret;
	}
	note_passed(scan, &recording->files.items[file], record_walk_passed(scanner->walk));
	if (ret != -EBADMSG)
		return ret;
	note_damage(scan, err->message, "the records before it were read");
	return 0;
}

static int scan_file(void *context, unsigned int worker, size_t number, struct error *err)
{
	struct scan *scan = context;
	const struct recording *recording = scan->index->recording;
	const struct recording_file *file = &recording->files.items[number];
	/* A copy, so that workers share no cache line. */
	struct scanner scanner = scan->scanners[worker];
	int ret;

	if (!scanner.by_event)
		scanner.by_event = calloc(recording->header.events.entries.count + 16,
					  sizeof(*scanner.by_event));
	scanner.open = (struct chunk){ .file = number };
	scanner.reported_to = file->start;
	scanner.side_size = scanner.side_excess = scanner.file_samples = 0;
	if (!scanner.by_event || (!scanner.walk && record_walk_new(&scanner.walk)))
		ret = error_no_memory(err);
	else
		ret = record_walk_start(scanner.walk, file, err)
			      ?: scan_records(scan, &scanner, number, err)
					 ?: close_chunk(scan, &scanner, err);
	progress_add(&scan->progress, file->end - scanner.reported_to);
	scan->index->samples_by_file[number] = scanner.file_samples;
	scan->scanners[worker] = scanner;
	return ret;
}

/* Adds up what the scanners counted, and frees them. */
static void finish_scanners(struct scan *scan)
{
	size_t event_count = scan->index->recording->header.events.entries.count;
	struct record_totals *totals = &scan->index->totals;
	uint64_t lost_records = 0;

	totals->first_ns = UINT64_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(scan->scanners); i++) {
		struct scanner *scanner = &scan->scanners[i];

		totals->first_ns = MIN(totals->first_ns, scanner->tally.first_ns);
		totals->last_ns = MAX(totals->last_ns, scanner->tally.last_ns);
		totals->lost += scanner->tally.lost_samples;
		totals->throttles += scanner->tally.throttles;
		lost_records += scanner->tally.lost_records;
		for (size_t event = 0; scanner->by_event && event < event_count; event++) {
			totals->samples_by_event[event] += scanner->by_event[event].samples;
			totals->samples += scanner->by_event[event].samples;
			period_range_add(&totals->periods_by_event[event],
					 scanner->by_event[event].periods);
		}
		free(scanner->by_event);
		buf_deinit(&scanner->unpacked);
		record_walk_free(scanner->walk);
	}
	totals->first_ns = MIN(totals->first_ns, totals->last_ns);
	/* perf's closing LOST_SAMPLES records repeat what its LOST records said. */
	totals->lost = MAX(totals->lost, lost_records);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *a = left, *b = right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->sequence, b->sequence);
}

static int compare_side_records(const void *left, const void *right)
{
	const struct side_record *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

int chunk_index_new(const struct recording *recording, struct warnings *warnings,
		    struct chunk_index **out, struct error *err)
{
	AUTO(chunk_index) *index = calloc(1, sizeof(*index));
	struct scan scan = { .index = index,
			     .warnings = warnings,
			     .lock = PTHREAD_MUTEX_INITIALIZER };
	int ret;

	if (!index)
		return error_no_memory(err);
	index->recording = recording;
	index->spill_fd = -1;
	index->totals.samples_by_event =
		calloc(recording->header.events.entries.count, sizeof(uint64_t));
	index->totals.periods_by_event =
		calloc(recording->header.events.entries.count, sizeof(struct period_range));
	index->samples_by_file = calloc(recording->files.count, sizeof(uint64_t));
	if (!index->totals.samples_by_event || !index->totals.periods_by_event ||
	    !index->samples_by_file)
		return error_no_memory(err);
	scan.chunk_size =
		MIN(MAX(MERGE_BYTES / recording->files.count, CHUNK_MIN_SIZE), CHUNK_MAX_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(scan.scanners); i++) {
		scan.scanners[i].tally.first_ns = UINT64_MAX;
		scan.scanners[i].side_memory = &index->side_memory[i];
	}
	progress_init(&scan.progress, "indexing", recording->record_bytes);
	ret = parallel_run(parallel_workers(), recording->files.count, scan_file, &scan, err);
	progress_deinit(&scan.progress);
	finish_scanners(&scan);
	if (ret)
		return ret;
	if (scan.damage_count > MAX_DAMAGE_NOTES)
		warnings_add(warnings, "%s more places are cut or corrupt",
			     units_count(scan.damage_count - MAX_DAMAGE_NOTES).text);
	vec_sort(&index->chunks, compare_chunks);
	vec_sort(&index->side_records, compare_side_records);
	*out = TAKE(index);
	return 0;
}

void chunk_index_drop_side_records(struct chunk_index *index)
{
	vec_deinit(&index->side_records);
	for (size_t i = 0; i < ARRAY_SIZE(index->side_memory); i++)
		arena_deinit(&index->side_memory[i]);
}

void chunk_index_free(struct chunk_index *index)
{
	if (!index)
		return;
	chunk_index_drop_side_records(index);
	vec_deinit(&index->chunks);
	free(index->totals.samples_by_event);
	free(index->totals.periods_by_event);
	free(index->samples_by_file);
	close_at(&index->spill_fd);
	free(index);
}
