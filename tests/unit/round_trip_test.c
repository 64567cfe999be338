// SPDX-License-Identifier: GPL-2.0-or-later
/* What the recorder's sink is given is what a reader gets, byte for byte. */
#include <fcntl.h>

#include "perfdata/decode.h"
#include "perfdata/layout.h"
#include "perfdata/record_walk.h"
#include "perfdata/recount.h"
#include "record/sinks/dir_sink.h"
#include "support/dice.h"
#include "support/forge.h"

#define ROUNDS 20
#define MOST_THREADS 40
#define MOST_RAW_WORDS 8000

/* Its tid is its index plus one. */
struct model_thread {
	struct stream stream;
	struct buf records;
	struct tally tally;
	size_t read;
};

/* From zeros to noise, which grows when it is compressed. */
static void forge_record(uint32_t tid, struct tally *tally)
{
	static uint64_t words[MOST_RAW_WORDS + 1];
	uint64_t count = dice_size(dice(8) ? 32 : MOST_RAW_WORDS), noise = dice(2) ? UINT64_MAX : 2;

	for (size_t i = 0; i < count; i++)
		words[i] = 1 + dice(noise);
	words[count] = 0;
	if (!dice(10)) {
		synth_lost_samples(&forged, count, forge_at(1, tid, dice(1000)));
		tally->lost += count;
		return;
	}
	if (count <= 128 && dice(2))
		SAMPLE(FORGED_CLOCK, 1, tid, .time = dice(1000), .stack = words);
	else
		SAMPLE(FORGED_RAW_ENTER, 1, tid, .raw = words, .raw_size = 8 * count);
	tally->samples++;
}

static void write_batch(struct sink *sink, unsigned int lane, struct model_thread *thread)
{
	struct batch batch = { 0 };

	forged.size = 0;
	for (uint64_t count = dice_size(200); count; count--)
		forge_record(thread->stream.row.tid, &batch.tally);
	batch.records = forged;
	buf_add(&thread->records, forged.data, forged.size);
	tally_add(&thread->tally, &batch.tally);
	assert_int_equal(sink->ops->write(sink, lane, &thread->stream, &batch), 0);
}

static void write_all(struct model_thread *threads, size_t count, int compression)
{
	struct dir_sink_opts opts = { .lanes = dice_size(4), .compression = compression };
	struct output_dir dir = { .path = RECORDING_DEFAULT_PATH };
	struct dir_sink *dir_sink;
	struct sink *sink;
	struct error err;

	opts.max_files = dice(count + 1);
	opts.open_files = dice_size(count);
	dir.fd = open(dir.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	dir.own_fd = openat(dir.fd, RECORDING_OWN_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	assert_int_equal(unlinkat(dir.own_fd, RECORDING_THREADS, 0), 0);
	assert_int_equal(unlinkat(dir.fd, RECORDING_TRACK, 0), 0);
	assert_int_equal(dir_sink_new(&dir, &opts, &dir_sink, &err), 0);
	sink = dir_sink_as_sink(dir_sink);
	for (int step = 0; step < 100; step++) {
		size_t i = dice(count), lane = i % opts.lanes, action = dice(8);

		if (action == 0)
			assert_int_equal(sink->ops->note(sink, lane, &threads[i].stream), 0);
		else if (action == 1)
			assert_int_equal(sink->ops->flush(sink, lane, 0), 0);
		else
			write_batch(sink, lane, &threads[i]);
	}
	for (size_t i = 0; i < count; i++) {
		threads[i].stream.row.flags = THREAD_ROW_FINAL;
		assert_int_equal(sink->ops->note(sink, i % opts.lanes, &threads[i].stream), 0);
	}
	for (unsigned int lane = 0; lane < opts.lanes; lane++)
		assert_int_equal(sink->ops->flush(sink, lane, 0), 0);
	dir_sink_free(dir_sink);
	close(dir.own_fd);
	close(dir.fd);
}

static void check_file(const struct recording *recording, const struct recording_file *file,
		       struct model_thread *threads, size_t count, bool is_compressed)
{
	AUTO(record_walk) *walk = NULL;
	struct walked_record walked;
	struct error err;
	int ret;

	assert_int_equal(record_walk_new(&walk) ?: record_walk_start(walk, file, &err), 0);
	while ((ret = record_walk_next(walk, &walked, &err)) > 0) {
		struct decoded_record record;
		struct model_thread *thread;

		assert_int_equal(decode_record(&recording->header.events, walked.header, &record),
				 0);
		assert_int_equal(walked.was_compressed, is_compressed);
		assert_in_range(record.tid, 1, count);
		thread = &threads[record.tid - 1];
		assert_in_range(walked.header->size, 8, thread->records.size - thread->read);
		assert_memory_equal(walked.header, thread->records.data + thread->read,
				    walked.header->size);
		thread->read += walked.header->size;
	}
	assert_int_equal(ret, 0);
}

static void check_all(struct model_thread *threads, size_t count, bool is_compressed)
{
	CLEANUP(warnings_deinit) struct warnings warnings = { 0 };
	CLEANUP(recount_deinit) struct recount recount = { 0 };
	AUTO(recording) *recording = NULL;
	struct error err;

	assert_int_equal(recording_open(RECORDING_DEFAULT_PATH, &warnings, &recording, &err), 0);
	assert_int_equal(warnings.count, 0);
	vec_for_each(file, &recording->files)
		check_file(recording, file, threads, count, is_compressed);
	assert_int_equal(recount_read(recording->dir_fd, "", RECOUNT_WHOLE, &recount, &err), 0);
	assert_false(recount.table_differs || recount.ragged.count);
	assert_int_equal(recount.table.rows.count, count);
	vec_for_each(row, &recount.table.rows) {
		const struct model_thread *thread = &threads[row->tid - 1];

		assert_int_equal(thread->read, thread->records.size);
		assert_int_equal(row->samples, thread->tally.samples);
		assert_int_equal(row->lost, thread->tally.lost);
	}
}

static void play(bool compresses)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct model_thread threads[MOST_THREADS] = { 0 };
		size_t count = dice_size(MOST_THREADS);

		for (size_t i = 0; i < count; i++)
			threads[i].stream.row =
				(struct thread_row){ .serial = i + 1, .pid = 1, .tid = i + 1 };
		forge_begin(false);
		write_all(threads, count, compresses ? dice_size(6) : 0);
		check_all(threads, count, compresses);
		for (size_t i = 0; i < count; i++)
			buf_deinit(&threads[i].records);
	}
}

static void plain_records_come_back(UNUSED void **state)
{
	play(false);
}

static void compressed_records_come_back(UNUSED void **state)
{
	play(true);
}

/* What follows it would be read at an odd address. */
static void a_stack_copy_of_an_odd_size_is_damage(UNUSED void **state)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_STACK_USER };
	CLEANUP(attr_table_deinit) struct attr_table events = { 0 };
	struct {
		struct perf_event_header header;
		uint64_t size, rest[4];
	} sample = { { PERF_RECORD_SAMPLE, 0, sizeof(sample) }, .size = 8 };
	struct decoded_record record;

	assert_int_equal(attr_table_add(&events, &attr, NULL), 0);
	assert_int_equal(decode_record(&events, &sample.header, &record), 0);
	sample.size = 9;
	assert_int_equal(decode_record(&events, &sample.header, &record), -EBADMSG);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SEEDED_TEST(plain_records_come_back),
		SEEDED_TEST(compressed_records_come_back),
		TEST(a_stack_copy_of_an_odd_size_is_damage),
	};

	return RUN_TESTS(tests, argc, argv);
}
