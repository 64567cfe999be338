// SPDX-License-Identifier: GPL-2.0-or-later
/* The flight recorder's sink, on made-up records. */
#include "support/test.h"

#include "base/clock.h"
#include "perfdata/synth.h"
#include "record/sinks/flight_sink.h"

#define BATCH_SAMPLES 1000

/* A sink that checks that the samples' addresses count up without a gap. */
struct checker {
	struct sink sink;
	uint64_t first, count;
};

static int check_batch(struct sink *sink, UNUSED unsigned int lane, UNUSED struct stream *stream,
		       struct batch *batch)
{
	struct checker *checker = container_of(sink, struct checker, sink);

	for_each_record(record, &batch->records) {
		uint64_t address = ((const uint64_t *)record)[2];

		if (!checker->count)
			checker->first = address;
		assert_int_equal(address, checker->first + checker->count++);
	}
	return 0;
}

static int ignore_row(UNUSED struct sink *sink, UNUSED unsigned int lane,
		      UNUSED struct stream *stream)
{
	return 0;
}

static int ignore_flush(UNUSED struct sink *sink, UNUSED unsigned int lane,
			UNUSED uint64_t up_to_ns)
{
	return 0;
}

static int ignore_track(UNUSED struct sink *sink, UNUSED const struct buf *records)
{
	return 0;
}

static struct checker take_snapshot(struct flight_sink *flight)
{
	static const struct sink_ops ops = { .write = check_batch,
					     .note = ignore_row,
					     .flush = ignore_flush,
					     .write_track = ignore_track };
	struct checker checker = { .sink.ops = &ops };
	struct snapshot snapshot = { 0 };

	assert_int_equal(flight_sink_freeze(flight, clock_now_ns(), &snapshot), 0);
	assert_int_equal(snapshot_write(&snapshot, &checker.sink), 0);
	snapshot_deinit(&snapshot);
	return checker;
}

/* Numbers the samples from *next on. */
static void flood(struct flight_sink *flight, struct stream *stream, uint64_t *next, int batches)
{
	struct sink *sink = flight_sink_as_sink(flight);

	while (batches--) {
		struct batch batch = { .tally.samples = BATCH_SAMPLES };

		for (int i = 0; i < BATCH_SAMPLES; i++) {
			uint64_t body[] = { 1, (*next)++, 0, clock_now_ns(), 0, 1 };
			struct perf_event_header header = { .type = PERF_RECORD_SAMPLE,
							    .size = sizeof(header) + sizeof(body) };

			buf_add(&batch.records, &header, sizeof(header));
			buf_add(&batch.records, body, sizeof(body));
		}
		assert_int_equal(sink->ops->write(sink, 0, stream, &batch), 0);
		buf_deinit(&batch.records);
	}
}

/* Each long flood is three times the budget. */
static void a_flood_after_the_request_does_not_empty_the_snapshot(UNUSED void **state)
{
	struct stream stream = { .row = { .pid = 7, .tid = 7 } };
	struct flight_sink *flight;
	uint64_t next = 0, asked;
	struct checker found;

	assert_int_equal(flight_sink_new(1, MIB, &flight), 0);
	flood(flight, &stream, &next, 60);
	flight_sink_expect_snapshot(flight);
	asked = next;
	flood(flight, &stream, &next, 60);
	found = take_snapshot(flight);
	assert_in_range(found.first, 1, asked - 10 * BATCH_SAMPLES);
	assert_in_range(found.first + found.count, asked, next - 1);

	flood(flight, &stream, &next, 2);
	found = take_snapshot(flight);
	assert_int_equal(found.count, 2 * BATCH_SAMPLES);
	assert_int_equal(found.first + found.count, next);
	flight_sink_free(flight);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_flood_after_the_request_does_not_empty_the_snapshot),
	};

	return RUN_TESTS(tests, argc, argv);
}
