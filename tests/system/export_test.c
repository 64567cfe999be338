// SPDX-License-Identifier: GPL-2.0-or-later
/* The binary exports, each read back by a program that is not ours. */
#include <sys/stat.h>

#include "perfdata/layout.h"
#include "support/container.h"
#include "support/forge.h"

#define EXPORT "hytrace export --format "
/* Debian's go, whatever comes first on PATH. */
#define PPROF "env -u GOROOT HOME=$PWD /usr/bin/go tool pprof -symbolize=none "
/* Its rings hold a whole run, so perf loses nothing however long it has to wait for a CPU. */
#define PERF_RECORD "unshare -m perf record -q -N --no-bpf-event -m 4M -o perf.data "
#define CALLS "-e syscalls:sys_enter_lseek,syscalls:sys_exit_lseek"
#define MARKUP "</script><img onerror=x>"

static const char *const formats[] = { "pprof", "perfetto", "perf" };

static char *pprof(const char *arguments, const char *view)
{
	return run_ok(EXPORT "pprof %s >out.pb.gz && gzip -t out.pb.gz && " PPROF "%s out.pb.gz",
		      arguments, view);
}

static long pprof_total(const char *arguments, const char *view)
{
	const char *total = strstr(pprof(arguments, test_format("-top %s", view)), "% of ");

	assert_non_null(total);
	return atol(total + strlen("% of "));
}

static char *perfetto(const char *arguments)
{
	return run_ok(EXPORT "perfetto %s >out.pftrace && /usr/bin/python3 %s <out.pftrace",
		      arguments, test_source("tests/support/perfetto_lines.py"));
}

static long merged_total(const char *arguments)
{
	run_ok(EXPORT "perf -o merged %s", arguments);
	return perf_script_count("merged", "-G -F tid,event", ":");
}

static void assert_totals(const char *arguments, long samples)
{
	assert_true(samples > 0);
	assert_int_equal(pprof_total(arguments, "-sample_index=samples"), samples);
	assert_int_equal(atol(strrchr(perfetto(arguments), ' ')), samples);
	assert_int_equal(merged_total(arguments), samples);
}

static void assert_perf_sees_the_same(const char *path, const char *flags)
{
	run_ok(EXPORT "perf -o merged %s", path);
	run_ok("perf script -i %s --ns %s | sort >theirs; perf script -i merged --ns %s | sort >ours; "
	       "test -s ours && cmp ours theirs",
	       path, flags, flags);
}

/* From the 100th sample to the 500th. A share of the time might hold none, on a busy machine. */
static char *middle_of_recording(void)
{
	return run_ok("hytrace script -G --ns --hide-task-events | grep -oE '[0-9]+[.][0-9]{9}:' | "
		      "sed -n '100p; 500p' | tr -d : | paste -sd, | tr -d '\\n'");
}

static void totals_equal_info(UNUSED void **state)
{
	struct recording *recording =
		record("-e cpu-clock " CALLS " -g -- swarm -n 8 -j 2 -m 50 -c 20000");
	const struct recorded_thread *last = &recording->threads[recording->thread_count - 1];
	const char *middle = test_format("--time %s", middle_of_recording());

	assert_totals("", recording->samples);
	assert_totals(test_format("--tid %ld", last->tid), last->samples);
	assert_totals("--event sys_enter_lseek", 400);
	assert_int_equal(merged_total("--comm nobody"), 0);
	assert_totals(middle,
		      atol(run_ok("hytrace script --json %s | grep -c '\"sample\"'", middle)));
	assert_int_equal(count_lines_with(perfetto(""), "ret=-9 error=EBADF"), 400);
	assert_perf_sees_the_same(RECORDING, "--show-task-events");
}

static void compressed_recordings_are_unpacked(UNUSED void **state)
{
	assert_totals("", record("-z " MARKS " -- swarm -n 4 -j 2 -m 2000")->samples);
	assert_marks("merged", 0, 3, 2000);
	assert_contains(run_ok("perf report -i " RECORDING " --header-only"), "compressed : Zstd");
	assert_lacks(run_ok("perf report -i merged --header-only"), "compressed : Zstd");
}

static void dwarf_stacks_are_carried_over(UNUSED void **state)
{
	struct recording *recording = record("--call-graph dwarf -- known_stack 1 100");
	const char *program = test_built("tests/workloads/known_stack"), *raw = pprof("", "-raw");

	assert_totals("", recording->samples);
	assert_contains(raw, "samples/count cpu/nanoseconds[dflt]\n");
	assert_contains(raw, "Period: 1001001\n");
	assert_contains(raw, "known_stack.c:");
	assert_contains(raw, test_format("%s %s [FN][FL][LN][IN]", program,
					 run_ok("readelf -n %s | awk '/Build ID/ { printf $3 }'",
						program)));
	assert_contains(pprof("", "-top"), "File: known_stack\n");
	assert_contains(run_ok(PPROF "-traces out.pb.gz | xargs"),
			"folded_in (inline) leaf middle outer");
	assert_contains(perfetto(""), ";outer;middle;leaf;folded_in\n");
	assert_true(perf_script_count("merged", "--no-inline -F ip,sym", " outer") >
		    recording->samples / 2);
	run_ok(EXPORT "perf | cmp - merged");
}

static void many_threads_become_one_ordered_file(UNUSED void **state)
{
	struct recording *recording = record(MARKS " -- swarm -n 2000 -j 8 -m 10");
	struct stat status;

	run_ok(EXPORT "perf -o merged");
	assert_marks("merged", 0, 1999, 10);
	assert_int_equal(stat("merged", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	/* The dump is in the order of the file. */
	assert_int_equal(
		atol(run_ok(
			"perf report -D -i merged | awk '/PERF_RECORD_SAMPLE/ { print $2 }' >times; "
			"sort -nc times && wc -l <times")),
		recording->samples);
	run_ok(EXPORT "perf | cmp - merged");
	run_ok(EXPORT "perf >>appended && cmp appended merged");
	assert_contains(run_ok("perf report -i merged --header-only"), "swarm -n 2000");
}

static void perf_recordings_are_exported(UNUSED void **state)
{
	static const char *const flags[] = { "", "-z -e sched:sched_process_exec", "--threads",
					     "--call-graph dwarf" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		run_ok("rm -rf perf.data*; " PERF_RECORD "-g -e cpu-clock %s -- known_stack 2 20",
		       flags[i]);
		assert_totals("perf.data", perf_script_count("perf.data", "-G -F tid,event", ":"));
		assert_perf_sees_the_same("perf.data", "--no-inline");
	}
	assert_true(perf_script_count("merged", "--no-inline -F ip,sym", " outer") > 10);
}

static void containers_are_labelled(UNUSED void **state)
{
	const char *id = container_id("e1");
	struct process *recorder;

	container_prepare(id, "tenant", "/app", "\"idle\"");
	container_start(id);
	recorder = recorder_start("--container %s " MARKS, id);
	run_ok(RUNC " exec %s /app marks 0 5", id);
	recorder_stop(recorder);
	assert_contains(pprof("", "-tags"), test_format("container: Total %ld.0\n",
							recording_read_finished()->samples));
	assert_contains(pprof("", "-tags"), test_format("(  100%%): %s\n", id));
	assert_contains(perfetto(""), test_format(" app %s\n", id));
}

static void recorded_waits_add_up(UNUSED void **state)
{
	struct recording *recording = record("--off-cpu -- waits pipe");
	const char *trace = perfetto("");

	assert_contains(trace, "flow [interrupts] -> [off CPU ");
	assert_contains(trace, test_format("flow [releaser %ld] -> [off CPU ",
					   recording_named(recording, "releaser")->tid));
	assert_totals("", recording->samples);
	assert_int_equal(
		pprof_total("", "-sample_index=off_cpu -unit=ns"),
		atol(run_ok(
			EXPORT
			"folded -e offcpu-time | awk '{ n += $NF } END { printf \"%%.0f\", n }'")));
}

static void forge_two_processes(void)
{
	forge_begin(true);
	forge_kernel(NAMES("schedule", "try_to_wake_up", "asm_sysvec_apic_timer_interrupt", "end"));
	forge_process(10, "reader", NAMES("main", "receive"));
	forge_process(20, "writer", NAMES("main", "send"));
}

static void waits_are_slices_and_wakers_flows(UNUSED void **state)
{
	const uint64_t *asleep = STACK(KERNEL(0), USER(1), USER(0));
	char *trace;

	forge_two_processes();
	SAMPLE(FORGED_WAKER, 20, .time = 1900, .stack = STACK(KERNEL(1), USER(1), USER(0)),
	       RAW(forged_waker, 10, 20, 20, 1, "writer"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 2000, .period = 1000, .address = 90, .stack = asleep);
	SAMPLE(FORGED_WAKER, 20, .time = 3900, .stack = STACK(KERNEL(1), KERNEL(2), USER(1)),
	       RAW(forged_waker, 10, 20, 20, 1, "writer"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 4000, .period = 500, .stack = asleep);
	SAMPLE(FORGED_WAKER, 10, .time = 4900, .stack = STACK(KERNEL(1)),
	       RAW(forged_waker, 10, 7, 7, 0, "sshd"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 5000, .period = 300, .address = 20);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 6000, .period = 200, .address = OFF_CPU_PREEMPTED | 200);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 6100, .period = 700, .address = OFF_CPU_SUMMED);
	SAMPLE(FORGED_OFF_CPU, 20, .time = 7000, .period = 100, .address = OFF_CPU_UNENDED);
	forge_file("10");
	trace = perfetto("");
	assert_contains(
		trace,
		"slice [off CPU 10] offcpu-time blocked 1000+910 in=receive stack=main;receive;schedule\n");
	assert_contains(
		trace,
		"slice [off CPU 10] - runnable 1910+90\nflow [writer 20] -> [off CPU 10] runnable\n");
	assert_contains(
		trace,
		"instant [interrupts] hytrace:waker wake-up 3900 wakee_tid=10 waker=interrupt "
		"stack=asm_sysvec_apic_timer_interrupt;try_to_wake_up\n");
	assert_contains(trace, "flow [interrupts] -> [off CPU 10] blocked\n");
	assert_contains(trace, "waker_comm=sshd");
	assert_contains(trace, "flow [other wakers] -> [off CPU 10] runnable\n");
	assert_contains(trace, "preempted 5800+200\n");
	assert_contains(trace, "short waits 6100 total_ns=700\n");
	assert_contains(trace, "blocked 6900+100 unfinished=true\n");
	assert_contains(trace, "samples 9\n");
	assert_int_equal(pprof_total("", "-unit=ns"), 2800);
}

static void only_whole_calls_are_slices(UNUSED void **state)
{
	char *trace;

	forge_two_processes();
	SAMPLE(FORGED_EXIT_LSEEK, 10, .time = 50, RAW(forged_syscall, 8, { 1 }));
	SAMPLE(FORGED_ENTER_LSEEK, 10, .time = 100, RAW(forged_syscall, 8, { 3, 4, 0 }));
	SAMPLE(FORGED_RAW_ENTER, 10, .time = 110, RAW(forged_syscall, 8, { 3, 4 }));
	SAMPLE(FORGED_EXIT_LSEEK, 10, .time = 200, RAW(forged_syscall, 8, { 4 }));
	SAMPLE(FORGED_RAW_EXIT, 10, .time = 210, RAW(forged_syscall, 8, { 4 }));
	SAMPLE(FORGED_ENTER_LSEEK, 20, .time = 250, RAW(forged_syscall, 8, { 9, 0, 0 }));
	SAMPLE(FORGED_ENTER_LSEEK, 10, .time = 300, RAW(forged_syscall, 8, { 5, 0, 0 }));
	SAMPLE(FORGED_EXIT_LSEEK, 10, .time = 400, RAW(forged_syscall, 8, { 0 }));
	forge_file("10");
	trace = perfetto("");
	assert_contains(trace, "instant [reader 10] syscalls:sys_exit_lseek lseek 50 ret=1\n");
	assert_contains(
		trace,
		"slice [reader 10] syscalls:sys_enter_lseek lseek 100+100 fd=3 offset=4 whence=0 ret=4\n");
	assert_contains(trace, "slice [raw_syscalls 10] raw_syscalls:sys_enter ");
	assert_contains(trace, " 110+100 id=8 args=3,4,0,0,0,0 ");
	assert_contains(trace, "lseek 250+150 fd=9 offset=0 whence=0 unfinished=true\n");
	assert_contains(trace, "samples 8\n");
	assert_lacks(perfetto("--event sys_enter_lseek"), "slice");

	synth_lost_samples(&forged, 2, forge_at(10, 10, 350));
	forge_file("track");
	trace = perfetto("");
	assert_contains(trace, "instant [reader 10] syscalls:sys_enter_lseek lseek 300 ");
	assert_contains(trace, "lost samples 350 event=cpu-clock count=2\n");
	assert_contains(pprof("", "-comments"), "the recording lost 2 samples");
}

static void odd_names_stay_text(UNUSED void **state)
{
	const char *long_name = test_format("%020000d", 7);

	forge_begin(false);
	forge_process(10, "a\033[2J\xff", NAMES(MARKUP, long_name));
	SAMPLE(FORGED_CLOCK, 10, .time = 100, .stack = STACK(USER(0), USER(1)));
	forge_file("10");
	assert_contains(pprof("", "-traces"), MARKUP "\n");
	assert_contains(pprof("", "-tags"), "a\\x1b[2J\\xff");
	assert_contains(perfetto(""), "process 10 a\\x1b[2J\\xff\n");
	assert_contains(perfetto(""), ";" MARKUP "\n");
}

static void assert_fails(int status, const char *message, const char *command)
{
	struct outcome outcome = run("%s 2>&1", command);

	assert_int_equal(outcome.status, status);
	assert_contains(outcome.out, message);
}

static void forge_many_samples(void)
{
	forge_two_processes();
	for (uint32_t i = 1; i <= 3000; i++)
		SAMPLE(FORGED_CLOCK, 10, i, .time = i, .stack = STACK(USER(1), USER(0)));
	forge_file("10");
}

static void wrong_calls_are_explained(UNUSED void **state)
{
	forge_many_samples();
	assert_fails(1, "cannot write to missing/out: No such file", EXPORT "perf -o missing/out");
	assert_fails(1, "Is a directory", EXPORT "perf -o hytrace.data");
	assert_fails(1, "it is the recording", EXPORT "perf -o hytrace.data/data");
	assert_fails(1, "it is the recording", EXPORT "perf -o hytrace.data/data.merged");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		assert_fails(2, formats[i], EXPORT "json");
		assert_fails(2, formats[i], "hytrace export");
		assert_fails(2, "is not written to a terminal",
			     test_format("script -qec '" EXPORT "%s' /dev/null", formats[i]));
		assert_fails(2, "is not written to a terminal",
			     test_format("script -qec '" EXPORT "%s -o /dev/tty' /dev/null",
					 formats[i]));
		assert_contains(run_ok(EXPORT "%s --pid 99 -o out 2>&1", formats[i]),
				"the selection matches none of the 3,000 samples");
	}
	assert_string_equal(perfetto("--pid 99"), "samples 0\n");
	assert_contains(pprof("--pid 99", "-raw"), "Samples:\nsamples/count\nLocations");
}

static void a_failure_leaves_no_half_file(UNUSED void **state)
{
	forge_many_samples();
	run_ok("mkdir to; echo before >to/old; chmod 640 to/old; ln -s ../target to/link");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *limited = test_format("ulimit -f 1; " EXPORT "%s -o to/", formats[i]);

		assert_fails(1, "cannot write to to/new: File too large",
			     test_format("%snew", limited));
		assert_fails(1, "File too large", test_format("%sold", limited));
		assert_fails(1, "File too large", test_format("%slink", limited));
		assert_string_equal(run_ok("ls -A to; cat to/old target"), "link\nold\nbefore\n");
		assert_fails(1, "No space left", test_format(EXPORT "%s -o /dev/full", formats[i]));
		assert_lacks(run_ok("(" EXPORT "%s | true) 2>&1", formats[i]), "cannot");
	}
	run_ok(EXPORT "perf -o to/old && " EXPORT "perf -o to/link && cmp to/old target");
	assert_string_equal(run_ok("ls -A to; stat -c %%a to/old"), "link\nold\n640\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(totals_equal_info),
		TEST(compressed_recordings_are_unpacked),
		TEST(dwarf_stacks_are_carried_over),
		TEST(many_threads_become_one_ordered_file),
		TEST(perf_recordings_are_exported),
		CONTAINER_TEST(containers_are_labelled),
		TEST(recorded_waits_add_up),
		TEST(waits_are_slices_and_wakers_flows),
		TEST(only_whole_calls_are_slices),
		TEST(odd_names_stay_text),
		TEST(wrong_calls_are_explained),
		TEST(a_failure_leaves_no_half_file),
	};

	return RUN_TESTS(tests, argc, argv);
}
