// SPDX-License-Identifier: GPL-2.0-or-later
/* The live sink and the live analysis, on made-up records. */
#include "support/test.h"

#include <malloc.h>

#include "analysis/stream/live.h"
#include "base/clock.h"
#include "perfdata/synth.h"
#include "record/sinks/live_sink.h"

#define CODE_AT 0x400000
#define RECORDS_TO_A_PRUNE 16384

struct rig {
	struct attr_table events;
	struct live *live;
	struct buf records, seen;
};

static int no_binary(UNUSED const struct locate_live *live,
		     UNUSED const struct locate_target *target)
{
	return -ENOENT;
}

static const struct buf *no_jit_map(UNUSED const struct locate_live *live, UNUSED uint32_t pid)
{
	return NULL;
}

static int see(void *context, struct resolver *resolver, struct trace_event *event)
{
	struct rig *rig = context;

	if (event->kind != TRACE_SAMPLE)
		return 0;
	assert_int_equal(resolver_stack(resolver, event), 0);
	buf_printf(&rig->seen, "%s:%s ", event->comm,
		   event->stack[0].frame->function->object->name);
	return 0;
}

static void rig_init(struct rig *rig)
{
	static const struct locate_live files = { NULL, no_binary, no_jit_map };
	struct perf_event_attr attr = { .sample_type = SYNTH_SAMPLE_TYPE, .sample_id_all = 1 };

	*rig = (struct rig){ 0 };
	assert_int_equal(attr_table_add(&rig->events, &attr, "made-up"), 0);
	assert_int_equal(attr_table_add_id(&rig->events, 0, 1), 0);
	assert_int_equal(
		live_new(&(struct live_opts){ &rig->events, &files, see, rig, NULL }, &rig->live),
		0);
}

static void rig_deinit(struct rig *rig)
{
	live_free(rig->live);
	attr_table_deinit(&rig->events);
	buf_deinit(&rig->seen);
}

/* Returns the samples up to then, as "comm:object ". */
static const char *advance(struct rig *rig, uint64_t up_to_ns)
{
	buf_deinit(&rig->seen);
	assert_int_equal(live_add(rig->live, &rig->records), 0);
	assert_int_equal(live_advance(rig->live, up_to_ns), 0);
	return buf_text(&rig->seen);
}

static void add_sample(struct buf *out, uint64_t time, uint32_t pid, uint32_t tid, uint64_t address)
{
	uint64_t body[] = { 1, address, pid | (uint64_t)tid << 32, time, 0, 1 };
	struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
					    sizeof(header) + sizeof(body) };

	buf_add(out, &header, sizeof(header));
	buf_add(out, body, sizeof(body));
}

static void add_map(struct buf *out, uint64_t time, uint32_t pid, uint64_t start, uint64_t length,
		    const char *path)
{
	struct perf_record_mmap2 map = {
		{ PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 }, pid, pid, start, length, .inode = 1
	};

	synth_record(out, &map, sizeof(map), path,
		     &(struct synth_trailer){ pid, pid, time, .id = 1 });
}

static void add_exec(struct buf *out, uint64_t time, uint32_t pid, const char *path)
{
	synth_comm(out, path + 1, PERF_RECORD_MISC_COMM_EXEC,
		   &(struct synth_trailer){ pid, pid, time, .id = 1 });
	add_map(out, time, pid, CODE_AT, 0x10000, path);
}

static void add_task(struct buf *out, uint32_t type, uint64_t time, uint32_t pid, uint32_t tid,
		     uint32_t parent)
{
	synth_task(out, type, 0, parent, parent,
		   &(struct synth_trailer){ pid, tid, time, .id = 1 });
}

/* Each process runs a program of its own for a moment. Returns the time after the last. */
static uint64_t churn(struct rig *rig, uint64_t time, uint32_t first_pid, uint32_t count)
{
	for (uint32_t pid = first_pid; pid < first_pid + count; pid++) {
		char path[32];

		snprintf(path, sizeof(path), "/brief%u", pid);
		add_task(&rig->records, PERF_RECORD_FORK, time, pid, pid, 1);
		add_exec(&rig->records, time + 1, pid, path);
		add_sample(&rig->records, time + 2, pid, pid, CODE_AT);
		add_task(&rig->records, PERF_RECORD_EXIT, time + 3, pid, pid, 1);
		time += NS_PER_MS;
		if (pid % 100 == 0)
			advance(rig, time);
	}
	advance(rig, time);
	return time;
}

static void holds_events_until_their_time(UNUSED void **state)
{
	struct rig rig;

	rig_init(&rig);
	add_sample(&rig.records, 50, 7, 7, CODE_AT);
	add_sample(&rig.records, 20, 7, 7, CODE_AT);
	add_exec(&rig.records, 10, 7, "/a");
	assert_string_equal(advance(&rig, 30), "a:a ");
	add_exec(&rig.records, 40, 7, "/b");
	assert_string_equal(advance(&rig, 60), "b:b ");
	assert_int_equal(live_late_samples(rig.live), 0);
	add_sample(&rig.records, 30, 7, 7, CODE_AT);
	assert_string_equal(advance(&rig, 70), "a:a ");
	assert_int_equal(live_late_samples(rig.live), 1);
	rig_deinit(&rig);
}

static void a_late_map_covers_nothing_newer(UNUSED void **state)
{
	struct rig rig;

	rig_init(&rig);
	add_exec(&rig.records, 10, 7, "/a");
	add_exec(&rig.records, 20, 7, "/b");
	add_map(&rig.records, 30, 7, CODE_AT, 0x1000, "/plugin");
	advance(&rig, 40);
	add_map(&rig.records, 11, 7, CODE_AT + 0x1000, 0x1000, "/before-exec");
	add_map(&rig.records, 21, 7, CODE_AT, 0x1000, "/before-plugin");
	add_map(&rig.records, 21, 7, CODE_AT + 0x2000, 0x1000, "/late");
	for (int page = 0; page < 3; page++)
		add_sample(&rig.records, 50, 7, 7, CODE_AT + page * 0x1000);
	assert_string_equal(advance(&rig, 60), "b:plugin b:b b:late ");
	rig_deinit(&rig);
}

/* The thread's leader and that one's parent have gone, and `a` shows only between two plugins. */
static void pruning_keeps_what_the_living_need(UNUSED void **state)
{
	struct rig rig;
	uint64_t time;

	rig_init(&rig);
	add_exec(&rig.records, 10, 7, "/a");
	add_map(&rig.records, 11, 7, CODE_AT, 0x1000, "/low");
	add_task(&rig.records, PERF_RECORD_FORK, 12, 8, 8, 7);
	add_map(&rig.records, 13, 7, CODE_AT, 0x10000, "/parents-only");
	add_map(&rig.records, 14, 8, CODE_AT + 0x2000, 0xe000, "/high");
	add_task(&rig.records, PERF_RECORD_FORK, 15, 8, 9, 8);
	add_task(&rig.records, PERF_RECORD_EXIT, 16, 7, 7, 1);
	add_task(&rig.records, PERF_RECORD_EXIT, 17, 8, 8, 1);
	time = churn(&rig, 100, 100, 20000);
	for (int page = 0; page < 3; page++)
		add_sample(&rig.records, time, 8, 9, CODE_AT + page * 0x1000);
	add_sample(&rig.records, time, 7, 7, CODE_AT);
	assert_string_equal(advance(&rig, time), "a:low a:a a:high :7:[unknown] ");
	rig_deinit(&rig);
}

/* Unpruned, each process would leave about a kilobyte. */
static void memory_does_not_follow_churn(UNUSED void **state)
{
	struct rig rig;
	size_t before;

	rig_init(&rig);
	before = mallinfo2().uordblks;
	churn(&rig, 100, 100, 100000);
	assert_in_range(mallinfo2().uordblks, 0, before + 10 * MIB);
	rig_deinit(&rig);
}

/*
 * Thread 9 is seen once in each round, after as many records as in the last, and each round ends in
 * a prune. A count of changes that began again there would pass its cached task off as current.
 */
static void a_prune_leaves_no_cached_task_behind(UNUSED void **state)
{
	struct rig rig;
	uint64_t time = 10;

	rig_init(&rig);
	add_task(&rig.records, PERF_RECORD_FORK, time++, 7, 9, 7);
	for (int round = 0; round < 4; round++) {
		add_map(&rig.records, time++, 7, CODE_AT, 0x1000, test_format("/round%d", round));
		add_sample(&rig.records, time, 7, 9, CODE_AT);
		assert_string_equal(advance(&rig, time), test_format(":9:round%d ", round));
		for (int i = round ? 1 : 2; i < RECORDS_TO_A_PRUNE; i++)
			add_map(&rig.records, time++, 8, CODE_AT, 0x1000, "/other");
		advance(&rig, time);
	}
	rig_deinit(&rig);
}

static void a_full_sink_drops_counts_and_marks(UNUSED void **state)
{
	struct stream stream = { .row = { .pid = 7, .tid = 7 } };
	struct batch batch = { .tally.samples = 1000 };
	uint64_t kept = 0, marked = 0;
	AUTO_BUF queued = { 0 };
	struct live_sink *live;
	struct sink *sink;

	assert_int_equal(live_sink_new(&(struct live_sink_opts){ NULL, 2, MIB }, &live), 0);
	sink = live_sink_as_sink(live);
	for (uint64_t i = 0; i < batch.tally.samples; i++)
		add_sample(&batch.records, i, 7, 7, CODE_AT);
	for (int i = 0; i < 200; i++)
		assert_int_equal(sink->ops->write(sink, 1, &stream, &batch)
					 ?: sink->ops->write_track(sink, &batch.records),
				 0);
	sink->ops->flush(sink, 0, 30);
	sink->ops->flush(sink, 1, 20);
	assert_int_equal(live_sink_wait(live, 0), 20);
	live_sink_take_lane(live, 1, &queued);
	for (size_t at = 0; at < queued.size;) {
		const struct perf_event_header *record = (const void *)(queued.data + at);

		kept += record->type == PERF_RECORD_SAMPLE;
		marked += record->type == PERF_RECORD_LOST_SAMPLES ? *(const uint64_t *)(record + 1)
								   : 0;
		at += record->size;
	}
	assert_in_range(kept, 1, 100000);
	assert_int_equal(kept + marked, 200000);
	assert_int_equal(live_sink_dropped(live), marked);
	buf_deinit(&queued);
	assert_int_equal(live_sink_take_track(live, &queued), -ENOBUFS);
	live_sink_free(live);
	buf_deinit(&batch.records);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(holds_events_until_their_time),
		TEST(a_late_map_covers_nothing_newer),
		TEST(pruning_keeps_what_the_living_need),
		TEST(memory_does_not_follow_churn),
		TEST(a_prune_leaves_no_cached_task_behind),
		TEST(a_full_sink_drops_counts_and_marks),
	};

	return RUN_TESTS(tests, argc, argv);
}
