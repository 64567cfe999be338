// SPDX-License-Identifier: GPL-2.0-or-later
/* The flight recorder, run-time control, rotation and compression. */
#include "support/puppet.h"

#include <signal.h>

#define MAX_OWNERS 4096
#define CONTROLLED "--control fifo:ctl,ack "

struct run {
	long first, last, count;
};

static void follow_run(char *line, void *context)
{
	const char *fields = strstr(line, "offset:");
	unsigned long sequence, owner;
	struct run *run;

	if (!fields || sscanf(fields, "offset: %lx, whence: %lx", &sequence, &owner) != 2)
		return;
	assert_in_range(owner, 0, MAX_OWNERS - 1);
	run = (struct run *)context + owner;
	if (run->count++)
		assert_int_equal(sequence, run->last + 1);
	else
		run->first = sequence;
	run->last = sequence;
}

static struct run *new_runs(void)
{
	return test_keep(calloc(MAX_OWNERS, sizeof(struct run)));
}

/* Fails unless each owner's marks go on from `runs` without a gap or a repeat. */
static struct run *extend_runs(struct run *runs, const char *path)
{
	perf_script_each(path, "-G", follow_run, runs);
	return runs;
}

static char *cut_at(char *text, char end)
{
	*strchrnul(text, end) = '\0';
	return text;
}

static char *await_snapshot(struct process *recorder)
{
	return cut_at(process_expect(recorder, "hytrace: snapshot "), ':');
}

static void make_fifos(void)
{
	run_ok("mkfifo ctl ack");
}

static char *command(const char *word)
{
	return run_ok("echo %s >ctl; head -n1 ack | tr -d '\\0'", word);
}

static void a_snapshot_has_each_threads_last_unbroken_run(UNUSED void **state)
{
	static const char *const flags[] = { "--rings always -m 64K --threads=3", "--rings never",
					     "-z" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		/* Three times the budget, yet little for the bridge to hold if its reader stalls.
		 */
		long marks = strstr(flags[i], "always") ? scaled(200000) : 20000;
		struct process *workload = workload_start("swarm -w -n 6 -j 3 -m %ld", marks);
		struct process *recorder =
			recorder_start("--overwrite --budget 4M %s " MARKS " -p %d", flags[i],
				       process_pid(workload));
		struct run *runs;

		process_send(workload, "\n");
		process_expect(workload, "done");
		assert_string_equal(run_ok("cat " RECORDING "/data.*"), "");
		kill(process_pid(recorder), SIGUSR2);
		runs = extend_runs(new_runs(), await_snapshot(recorder));
		for (long owner = 0; owner < 6; owner++) {
			assert_int_equal(runs[owner].last, marks - 1);
			assert_in_range(runs[owner].count, 100, marks);
		}
		/* The last thread to run may be whole. The first ended before three others began.
		 */
		assert_in_range(runs[0].count, 100, marks - 1);
		recorder_stop(recorder);
		assert_int_equal(extend_runs(new_runs(), RECORDING)[5].last, marks - 1);
	}
}

static void live_rings_are_in_every_snapshot(UNUSED void **state)
{
	struct process *workload = workload_start("swarm -w -h -n 4 -m 2000");
	struct process *recorder =
		recorder_start("--overwrite --rings always " MARKS " -p %d", process_pid(workload));

	process_send(workload, "\n");
	process_expect(workload, "held");
	recorder_await_rings(recorder, 5);
	kill(process_pid(recorder), SIGUSR2);
	assert_marks(await_snapshot(recorder), 0, 3, 1000);
	process_wait(workload);
	recorder_wait(recorder);
	assert_marks(RECORDING, 0, 3, 2000);
	assert_true(recording_read_finished()->bridged <= 4000);
}

static void a_crash_triggers_a_snapshot_with_its_last_marks(UNUSED void **state)
{
	struct process *recorder = recorder_start(
		"--overwrite --budget 8M --snapshot-on crash -g -e cpu-clock " MARKS " -- crasher");
	char *path = await_snapshot(recorder);

	assert_int_equal(extend_runs(new_runs(), path)[0].last, 99);
	assert_contains(
		run_ok("hytrace export --format folded --event cpu-clock --time 0, %s", path),
		"crasher_doomed");
	assert_contains(perf_script(path, "-F ip,sym"), "crasher_doomed");
	assert_contains(run_ok("hytrace info %s", path), "SIGSEGV");
	assert_lacks(strstr(recorder_wait(recorder).err, path), "hytrace: snapshot ");
}

/* A test may not make the kernel warn, so this recorder sees a count that is the test's. */
static void a_kernel_warning_triggers_a_snapshot(UNUSED void **state)
{
	struct process *recorder;

	if (access("/sys/kernel/warn_count", F_OK))
		test_skip_without("warn_count");
	run_ok("echo 3 >count");
	recorder = recorder_await(process_start(
		"unshare -m sh -c 'mount --bind count /sys/kernel/warn_count && "
		"exec hytrace --overwrite --snapshot-on warn " MARKS " -- swarm -h -n 1 -m 10'"));
	process_expect(recorder, "held");
	run_ok("echo 4 1<>count");
	process_expect(recorder, "a WARN or an oops");
	assert_marks(await_snapshot(recorder), 0, 0, 5);
	recorder_wait(recorder);
	assert_int_equal(atol(run_ok("ls -d " RECORDING ".2* | wc -l")), 1);
}

static void the_triggering_hit_is_in_its_snapshot(UNUSED void **state)
{
	static const char *const modes[] = { "auto", "always" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder =
			recorder_start("--overwrite -m 16K --rings %s " MARKS
				       " --snapshot-on syscalls:sys_enter_lseek "
				       "--filter 'offset == 50000' -- swarm -m 80000",
				       modes[i]);
		const struct run *runs = extend_runs(new_runs(), await_snapshot(recorder));

		assert_in_range(50000, runs[0].first, runs[0].last);
		if (!i)
			assert_int_equal(runs[0].first, 0);
		recorder_wait(recorder);
	}
}

static void a_snapshot_shows_where_a_thread_is_stuck(UNUSED void **state)
{
	struct process *recorder = recorder_start("--overwrite --off-cpu -- swarm -w");

	process_expect(recorder, "ready");
	WAIT_UNTIL(!run("grep -q ') S' /proc/$(cat /proc/%1$d/task/%1$d/children | tr -d ' ')/stat",
			process_pid(recorder))
			    .status);
	kill(process_pid(recorder), SIGUSR2);
	assert_contains(run_ok("hytrace export --format folded --event offcpu-time %s",
			       await_snapshot(recorder)),
			"pipe_read");
	recorder_wait(recorder);
}

static void triggers_are_rate_limited(UNUSED void **state)
{
	const struct recording *recording = record(
		"--overwrite --snapshot-on syscalls:sys_enter_lseek -- swarm -m 300 -s 1000");

	assert_in_range(atol(run_ok("ls -d " RECORDING ".2* | wc -l")), 1,
			1 + (recording->end_ns - recording->start_ns) / 1000000000);
}

static void snapshots_under_load_are_whole(UNUSED void **state)
{
	struct process *recorder;

	make_fifos();
	recorder = recorder_start(
		"--overwrite --budget 1M --rings always --threads=2 --switch-max-files 3 " CONTROLLED
			MARKS " -- crasher");
	process_expect(recorder, "crashed");
	for (long i = 0; i < scaled(100); i++) {
		const struct run *runs;

		assert_string_equal(command("snapshot"), "ack\n");
		runs = extend_runs(new_runs(), await_snapshot(recorder));
		assert_true(runs[1].count + runs[2].count > 0);
	}
	recorder_wait(recorder);
	assert_int_equal(atol(run_ok("ls -d " RECORDING ".2* | wc -l")), 3);
}

/* The first burst is more than the ring and half of the bridge hold, and the second than the ring.
 */
static void a_snapshot_that_a_flood_overtakes_is_not_empty(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(
		"--overwrite --budget 1M --threads=1 -m 64K " MARKS " -p %d", puppet.pid);
	const struct run *runs;
	pid_t reader;

	recorder_await_rings(recorder, PUPPET_THREADS);
	reader = recorder_freeze_thread(recorder, "hytrace-r0", "poll");
	puppet_do(&puppet, "marks 0 0 100000");
	kill(process_pid(recorder), SIGUSR2);
	WAIT_UNTIL(thread_waits_in(process_pid(recorder), "futex"));
	puppet_do(&puppet, "marks 0 100000 10000");
	recorder_thaw_thread(reader);
	runs = extend_runs(new_runs(), await_snapshot(recorder));
	assert_int_equal(runs[0].last, 109999);
	assert_in_range(runs[0].count, 100, 9999);
	assert_int_equal(puppet_finish(&puppet, recorder)->lost, 0);
}

/* The kernel has some generated code for which it gives no name to anyone. */
static void refuse_unmapped_user_code(char *line, UNUSED void *context)
{
	if (strtoull(line, NULL, 16) <= INT64_MAX)
		assert_lacks(line, "[unknown]");
}

static void names_outlast_the_history_of_a_parent(UNUSED void **state)
{
	record("--overwrite --budget 1M -F 10000 -- sh -c 'swarm -p -n %ld -c 500; swarm -p -n 20 -c 5000'",
	       scaled(1500));
	perf_script_each(RECORDING, "-G -F ip,dso", refuse_unmapped_user_code, NULL);
	assert_true(perf_script_count(RECORDING, "-G -F comm,ip,sym", "swarm_burn") > 100);
	assert_in_range(recording_read_finished()->thread_count, 2, 750);
}

static void a_jit_that_keeps_mapping_keeps_its_history(UNUSED void **state)
{
	record("--overwrite " MARKS " -- tenant remap 3000");
	assert_marks(RECORDING, 0, 0, 3000);
}

static void a_snapshot_that_cannot_be_written_harms_nothing(UNUSED void **state)
{
	struct process *recorder;
	const char *disk;

	make_fifos();
	run_ok("mkdir disk");
	recorder = recorder_await(process_start(
		"unshare -m sh -c 'mount -t tmpfs -o size=64M t disk && exec hytrace -o disk/r --overwrite " CONTROLLED
			MARKS " -- swarm -w -m 1000'"));
	disk = test_format("/proc/%d/cwd/disk", process_pid(recorder));
	process_expect(recorder, "ready");
	process_send(recorder, "\n");
	process_expect(recorder, "done");
	assert_string_equal(command("snapshot"), "ack\n");
	run("cat /dev/zero >%s/filler", disk);
	assert_string_equal(command("snapshot"), "error\n");
	assert_contains(process_expect(recorder, "hytrace: cannot write"),
			"No space left on device");
	run_ok("rm %s/filler", disk);
	assert_string_equal(command("snapshot"), "ack\n");
	assert_string_equal(
		run_ok("for r in %s/r.2*; do hytrace script $r | grep -c lseek:; done; ls -A %s | wc -l",
		       disk, disk),
		"1000\n1000\n3\n");
	recorder_wait(recorder);
}

static void control_enables_and_disables(UNUSED void **state)
{
	struct process *workload = process_start("tenant rounds 4"), *recorder;

	make_fifos();
	process_expect(workload, "round");
	recorder = recorder_start("-D -1 " CONTROLLED MARKS " -p %d", process_pid(workload));
	assert_string_equal(command("ping"), "ack\n");
	assert_string_equal(command("enabel"), "error\n");
	assert_string_equal(command("snapshot"), "error\n");
	assert_string_equal(command("enable"), "ack\n");
	recorder_await_rings(recorder, 5);
	process_send(workload, "\n");
	process_expect(workload, "round");
	assert_string_equal(command("disable"), "ack\n");
	process_send(workload, "\n");
	process_expect(workload, "round");
	assert_string_equal(command("stop"), "ack\n");
	assert_contains(recorder_wait(recorder).err, "unknown control command 'enabel'");
	assert_marks(RECORDING, 0, 3, 50);
}

static void threads_born_while_disabled_are_followed(UNUSED void **state)
{
	struct process *recorder;

	make_fifos();
	recorder = recorder_start("-D -1 --control fd:5,6 " MARKS
				  " -- swarm -h -n 3 -m 20 5<>ctl 6<>ack");
	process_expect(recorder, "held");
	assert_string_equal(command("enable"), "ack\n");
	recorder_wait(recorder);
	assert_int_equal(recording_read_finished()->samples, 30);
	assert_int_equal(extend_runs(new_runs(), RECORDING)[2].first, 10);

	recorder = recorder_start("-D 100 " MARKS " -- swarm -w -m 10");
	process_expect(recorder, "events enabled");
	recorder_wait(recorder);
	assert_marks(RECORDING, 0, 0, 10);
}

/* Returns how many parts there are. */
static long check_parts(long owners, long marks)
{
	char *paths = run_ok("ls -d " RECORDING ".2*; echo " RECORDING);
	struct run *runs = new_runs();
	long parts = 0;

	for (char *path; *(path = strsep(&paths, "\n")); parts++) {
		assert_true(recording_read(path)->finished);
		extend_runs(runs, path);
		assert_string_equal(
			run_ok("perf script -i %s -G -F comm,ip,sym | grep -v 'swarm .* syscall$' || true",
			       path),
			"");
	}
	for (long owner = 0; owner < owners; owner++) {
		assert_int_equal(runs[owner].first, 0);
		assert_int_equal(runs[owner].count, marks);
	}
	return parts;
}

static void every_mark_is_in_exactly_one_part(UNUSED void **state)
{
	static const char *const kinds[] = { "", "-p" };

	make_fifos();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		long tasks = scaled(600), rotations = scaled(20);
		struct process *workload =
			workload_start("swarm -w %s -n %ld -j 10 -m 40 -s 500", kinds[i], tasks);
		struct process *recorder = recorder_start(
			"--switch-output signal --threads=2 --max-files 20 " CONTROLLED MARKS
			" -f -p %d",
			process_pid(workload));

		process_send(workload, "\n");
		for (long turn = 0; turn < rotations; turn++)
			assert_string_equal(command("snapshot"), "ack\n");
		process_wait(workload);
		recorder_wait(recorder);
		assert_int_equal(check_parts(tasks, 40), rotations + 1);
		run_ok("rm -r " RECORDING "*");
	}
}

static void parts_end_by_size_time_and_signal(UNUSED void **state)
{
	static const char *const limits[] = { "64K", "100ms", "signal" };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct process *recorder = recorder_start(
			"--switch-output %s -z " MARKS " -- swarm -w -m 50000", limits[i]);

		process_send(recorder, "\n");
		if (!strcmp(limits[i], "signal"))
			kill(process_pid(recorder), SIGUSR2);
		process_expect(recorder, "hytrace: part ");
		recorder_wait(recorder);
		assert_true(check_parts(1, 50000) > 1);
		run_ok("rm -r " RECORDING "*");
	}
}

static void max_size_ends_the_recording(UNUSED void **state)
{
	struct process *workload = workload_start("swarm -w -m 1000000000");
	struct process *recorder =
		recorder_start("--max-size 2M " MARKS " -p %d", process_pid(workload));

	process_send(workload, "\n");
	assert_contains(recorder_wait(recorder).err, "stopping at --max-size, 2.0 MiB");
	assert_int_equal(extend_runs(new_runs(), RECORDING)[0].count,
			 recording_read_finished()->samples);
}

static void compressed_marks_reach_the_file_and_both_readers(UNUSED void **state)
{
	struct process *recorder =
		recorder_start("-z3 --max-files 2 " MARKS " -- swarm -w -n 4 -j 4 -m 20000");

	process_send(recorder, "\n");
	process_expect(recorder, "done");
	WAIT_UNTIL(atol(run("hytrace script | grep -c lseek:").out) == 80000);
	recorder_wait(recorder);
	assert_marks(RECORDING, 0, 3, 20000);
	assert_true(atol(run_ok("cat " RECORDING "/data.* | wc -c")) < 80000 * 104 / 5);
}

static void flags_that_clash_are_named(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "--overwrite --switch-output 1s",
		  "--overwrite and --switch-output cannot go together" },
		{ "--overwrite --print", "--overwrite and --print cannot go together" },
		{ "--budget 8M", "--budget needs --overwrite" },
		{ "--snapshot-on crash", "--snapshot-on needs --overwrite" },
		{ "--overwrite --snapshot-on cpu-clock",
		  "--snapshot-on takes a tracepoint, a probe, crash or warn" },
		{ "--switch-max-files 2", "--switch-max-files needs --switch-output" },
		{ "--switch-output 5",
		  "expected a time such as 30s or 5m, a size such as 100M, or signal" },
		{ "-D -1", "-D -1 needs --control" },
		{ "--control fifo:absent", "absent is not a FIFO" },
		{ "--control fd:99", "cannot use descriptor 99" },
		{ "-z23", "expected a whole number from 1 to 22" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace %s -- true", cases[i][0]);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_snapshot_has_each_threads_last_unbroken_run),
		TEST(live_rings_are_in_every_snapshot),
		TEST(a_crash_triggers_a_snapshot_with_its_last_marks),
		TEST(a_kernel_warning_triggers_a_snapshot),
		TEST(the_triggering_hit_is_in_its_snapshot),
		TEST(a_snapshot_shows_where_a_thread_is_stuck),
		TEST(triggers_are_rate_limited),
		TEST(snapshots_under_load_are_whole),
		TEST(a_snapshot_that_a_flood_overtakes_is_not_empty),
		TEST(names_outlast_the_history_of_a_parent),
		TEST(a_jit_that_keeps_mapping_keeps_its_history),
		TEST(a_snapshot_that_cannot_be_written_harms_nothing),
		TEST(control_enables_and_disables),
		TEST(threads_born_while_disabled_are_followed),
		TEST(every_mark_is_in_exactly_one_part),
		TEST(parts_end_by_size_time_and_signal),
		TEST(max_size_ends_the_recording),
		TEST(compressed_marks_reach_the_file_and_both_readers),
		TEST(flags_that_clash_are_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
