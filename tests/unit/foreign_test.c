// SPDX-License-Identifier: GPL-2.0-or-later
/* Recordings of other tools and later perfs, made from code. */
#include "support/forge.h"
#include "support/forge_perf.h"

#define SAMPLES "[s for s in it if s['type'] == 'sample']"
#define ADDRESSES "' '.join(f['address'][2:] for f in s['stack'])"
#define KERNEL_FRAME "ffffffff81000000"

/* What each sample gives, on a line of its own. An export must give the same. */
static char *each_sample(const char *expression)
{
	const char *query =
		test_format("''.join(str(%s) + '\\n' for s in " SAMPLES ")", expression);
	char *lines = json_query("hytrace script --json perf.data", query);

	run_ok("hytrace export --format perf -o copy.data perf.data");
	assert_string_equal(json_query("hytrace script --json copy.data", query), lines);
	return lines;
}

static void a_group_gives_what_each_counter_gained(UNUSED void **state)
{
	const char *fields = "'%d %s %d' % (s['tid'], s['event'], s['period'])";

	forge_perf_group("perf.data", false);
	assert_string_equal(each_sample(fields), "7 cpu-clock 1000\n7 page-faults 10\n"
						 "8 cpu-clock 1000\n8 page-faults 100\n"
						 "7 cpu-clock 1000\n"
						 "8 cpu-clock 1000\n8 page-faults 400\n"
						 "7 cpu-clock 1000\n7 page-faults 20\n");
	assert_string_equal(json_query("hytrace script --json -e page-faults --time 0.000000035,",
				       "[(s['period'], " ADDRESSES ") for s in " SAMPLES "]"),
			    "[(400, '" KERNEL_FRAME "'), (20, '" KERNEL_FRAME "')]");
	forge_perf_group("perf.data", true);
	assert_string_equal(each_sample(fields), "7 cpu-clock 900\n8 cpu-clock 900\n"
						 "7 cpu-clock 1000\n"
						 "8 cpu-clock 1000\n8 page-faults 400\n"
						 "7 cpu-clock 1000\n7 page-faults 20\n");
}

static void deferred_frames_join_their_samples(UNUSED void **state)
{
	forge_perf_deferred("perf.data");
	assert_string_equal(each_sample("'%d ' % s['period'] + " ADDRESSES),
			    "2 " KERNEL_FRAME " 2000 1000\n3 " KERNEL_FRAME " 3000 1000\n"
			    "2 " KERNEL_FRAME " 2000 1000\n2 " KERNEL_FRAME " 2000 1000\n"
			    "90 " KERNEL_FRAME "\n4 " KERNEL_FRAME " 4000 1000\n"
			    "91 " KERNEL_FRAME "\n92 " KERNEL_FRAME "\n");
	assert_contains(run_ok("hytrace report"), "user frames of 2 samples never came");
}

static void waits_are_of_the_thread_inside(UNUSED void **state)
{
	forge_perf_off_cpu("perf.data");
	assert_string_equal(
		each_sample("'%d/%d %d ' % (s['pid'], s['tid'], s['period']) + " ADDRESSES),
		"7/8 600000000 2000 1000\n7/8 5000000 3000\n");
	assert_contains(run_ok("hytrace report --wall"), "605 ms");
}

static void recorded_calls_are_the_user_stack(UNUSED void **state)
{
	forge_perf_calls("perf.data", 3);
	assert_contains(each_sample(ADDRESSES), "\n" KERNEL_FRAME " 9000 1000 1001 1002\n");
	assert_lacks(run_ok("hytrace report"), "of user stacks");
	forge_perf_calls("perf.data", 32);
	assert_contains(run_ok("hytrace report"),
			"100% of user stacks are deeper than the processor's");
}

static void unused_records_are_stepped_over(UNUSED void **state)
{
	const char *report;

	forge_perf_strangers("perf.data");
	report = run_ok("hytrace report");
	assert_contains(report, "perf.data: 5 samples");
	assert_contains(report, "1000 B of processor trace");
	assert_contains(report, "stepped over 1 record of no known kind, such as type 1000");
	assert_lacks(report, "corrupt");
}

static void simpleperf_tells_ids_late(UNUSED void **state)
{
	const struct {
		struct perf_event_header header;
		uint64_t count, event, id;
	} late = { { SIMPLEPERF_RECORD_EVENT_ID, 0, sizeof(late) }, 1, 1, 99 };
	const struct {
		struct perf_event_header header;
		uint64_t id;
	} sample = { { PERF_RECORD_SAMPLE, 0, sizeof(sample) }, 99 };
	struct {
		struct perf_event_attr attr;
		struct perf_file_section ids;
	} events[2] = { { .attr.sample_type = PERF_SAMPLE_IDENTIFIER },
			{ .attr = { .config = 1, .sample_type = PERF_SAMPLE_IDENTIFIER } } };
	struct perf_file_header header = {
		.magic = PERF_FILE_MAGIC,
		.size = sizeof(header),
		.attr_entry_size = sizeof(events[0]),
		.attrs = { sizeof(header), sizeof(events) },
		.data = { sizeof(header) + sizeof(events), sizeof(late) + sizeof(sample) },
		.features[2] = 2,
	};
	AUTO_BUF file = { 0 };

	buf_add(&file, &header, sizeof(header));
	buf_add(&file, events, sizeof(events));
	buf_add(&file, &late, sizeof(late));
	buf_add(&file, &sample, sizeof(sample));
	test_write_file("perf.data", file.data, file.size);
	assert_contains(run_ok("hytrace info"), "event      instructions, 1 sample\n");
}

static void a_stream_is_read_to_its_end(UNUSED void **state)
{
	const char *expected;
	struct outcome outcome;

	forge_perf_group("perf.data", false);
	expected = run_ok("hytrace script perf.data");
	assert_string_equal(run_ok("cat perf.data | hytrace script -"), expected);
	assert_string_equal(run_ok("hytrace script -i - <perf.data"), expected);
	assert_string_equal(run_ok("bash -c 'hytrace script <(cat perf.data)'"), expected);
	assert_contains(run_ok("head -c -50 perf.data | hytrace info -"),
			"standard input: cut record");
	outcome = run("yes | hytrace report -");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "standard input is not a recording");
	assert_contains(run("head -c 30 perf.data | hytrace report -").err,
			"it describes no event");
	assert_contains(run("TMPDIR=absent hytrace report - <perf.data").err, "set TMPDIR");
}

/* More than a pipe holds goes first, so the signal comes while hytrace reads. */
static void an_interrupt_is_left_to_the_writer(UNUSED void **state)
{
	static const char program[] =
		"import signal, struct, subprocess\n"
		"signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
		"reader = subprocess.Popen(['hytrace', 'info', '-'], stdin=subprocess.PIPE, bufsize=0)\n"
		"data = open('perf.data', 'rb').read()\n"
		"reader.stdin.write(data[:16] + struct.pack('IHH', 68, 0, 8) * 300000)\n"
		"reader.send_signal(signal.SIGINT)\n"
		"reader.communicate(data[16:])\n";

	forge_perf_group("perf.data", false);
	test_write_file("writer.py", program, strlen(program));
	assert_contains(run_ok("/usr/bin/python3 -IS writer.py"), "samples    9, 0 lost\n");
}

static void perf_data_is_the_second_default(UNUSED void **state)
{
	assert_contains(run("hytrace report").err, "cannot open hytrace.data");
	forge_perf_group("perf.data", false);
	assert_contains(run_ok("hytrace report"), "perf.data: 9 samples");
	forge_begin(false);
	assert_contains(run_ok("hytrace report"), "hytrace.data: 0 samples");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_group_gives_what_each_counter_gained),
		TEST(deferred_frames_join_their_samples),
		TEST(waits_are_of_the_thread_inside),
		TEST(recorded_calls_are_the_user_stack),
		TEST(unused_records_are_stepped_over),
		TEST(simpleperf_tells_ids_late),
		TEST(a_stream_is_read_to_its_end),
		TEST(an_interrupt_is_left_to_the_writer),
		TEST(perf_data_is_the_second_default),
	};

	return RUN_TESTS(tests, argc, argv);
}
