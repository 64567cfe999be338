// SPDX-License-Identifier: GPL-2.0-or-later
/* Tracing without BPF: as an ordinary user, and as root where BPF is missing or refused. */
#include <signal.h>
#include <unistd.h>

#include "support/puppet.h"
#include "sys/perf_event.h"

#define NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "
#define OWN_PATH "env PATH=$PWD/bin:/usr/bin:/bin "
#define USER NOBODY OWN_PATH
#define NO_BPF "forbid bpf "
#define CAN_BE_MISSED "the start of each new thread can be missed"
#define ENOUGH_SAMPLES 10

#define start_recorder(...) recorder_await(process_start(__VA_ARGS__))

/* The build directory may be closed to other users. */
static void invite_user(void)
{
	if (perf_event_sysctl("perf_event_paranoid", 2) > 2)
		test_skip_without("perf events for ordinary users");
	run_ok("mkdir bin && cp %s bin && (cd %s && cp puppet swarm relay tenant $OLDPWD/bin) && chmod -R a+rX bin && chown 65534 .",
	       test_built("hytrace"), test_built("tests/workloads"));
}

static struct puppet start_puppet(const char *prefix)
{
	struct process *process = process_start("%spuppet", prefix);

	return (struct puppet){ process, process_pid(process),
				atoi(process_expect(process, "ready")) };
}

static void assert_named(const char *symbol)
{
	assert_in_range(perf_script_count(RECORDING, "-f -G -F ip,sym", symbol), ENOUGH_SAMPLES,
			100000);
	assert_contains(run_ok("hytrace report"), symbol);
}

static void a_user_traces_a_command(UNUSED void **state)
{
	struct recording *recording;
	struct process *recorder;
	struct outcome outcome;
	char *text;

	invite_user();
	recorder = start_recorder(
		USER
		"hytrace -z -e cpu-clock,page-faults -- sh -c 'swarm -h -n 2 -c 100000; exit 3'");
	process_expect(recorder, "held");
	recorder_await_rings(recorder, 4);
	outcome = process_wait(recorder);
	assert_int_equal(outcome.status, 3);
	assert_true(strstr(outcome.err, CAN_BE_MISSED) < strstr(outcome.err, "hytrace: tracing"));
	assert_contains(outcome.err, "BPF cannot be loaded without CAP_BPF and CAP_PERFMON");
	assert_contains(outcome.err, "used about");
	assert_lacks(outcome.err, "%");
	if (perf_event_sysctl("perf_event_paranoid", 2) == 2)
		assert_contains(outcome.err, "only user mode is traced");
	recording = recording_read_finished();
	assert_int_equal(recording->thread_count, 4);
	assert_int_equal(recording_count_named(recording, "swarm"), 3);
	assert_in_range(recording->cpu_ns, 150000000, 2000000000);
	assert_string_equal(recording_named(recording, "sh")->end, "exited");
	assert_int_equal(recording_named(recording, "sh")->exit_status, -1);
	/* The loader's faults show that the command had its ring from its exec on. */
	assert_true(perf_script_count(RECORDING, "-f -G -F comm,ip,dso --comms sh", "ld-linux") >
		    0);
	assert_named("swarm_burn");
	assert_contains(run_ok("hytrace report"), CAN_BE_MISSED);
	text = run_ok("hytrace info");
	assert_contains(text, CAN_BE_MISSED);
	assert_contains(text, " ~");
	assert_contains(run_ok("hytrace info --json"), "\"without_bpf\":true");
}

static void a_user_attaches_and_new_threads_get_rings(UNUSED void **state)
{
	struct process *workload, *recorder;
	struct recording *recording;

	invite_user();
	workload = workload_start(USER "swarm -w -h -n 4 -c 60000");
	recorder = start_recorder(USER "hytrace --call-graph dwarf -F 500 -p %d",
				  process_pid(workload));
	recorder_await_rings(recorder, 1);
	process_send(workload, "\n");
	process_expect(workload, "held");
	recorder_await_rings(recorder, 5);
	process_send(workload, "\n");
	process_expect(workload, "done");
	recorder_await_rings(recorder, 1);
	process_wait(workload);
	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->thread_count, 5);
	assert_int_equal(recording->missed_threads, 0);
	assert_contains(run_ok("hytrace export --format folded"),
			"start_thread;swarm_task;swarm_burn");
}

static void missed_threads_are_counted_and_have_rows(UNUSED void **state)
{
	struct process *recorder;
	struct recording *recording;
	struct puppet puppet;

	invite_user();
	puppet = start_puppet(USER);
	recorder = start_recorder(USER "hytrace -f -p %d", puppet.pid);
	recorder_freeze(recorder);
	puppet_do(&puppet, "threads 0 30");
	puppet_do(&puppet, "@forks 100 20");
	kill(process_pid(recorder), SIGCONT);
	process_wait(puppet.process);
	assert_contains(recorder_wait(recorder).err, "50 of 52 threads were missed");
	recording = recording_read_finished();
	assert_int_equal(recording->missed_threads, 50);
	assert_int_equal(recording->thread_count, 52);
	assert_int_equal(count_lines_with(run_ok("hytrace info"), "  missed  "), 50);
	assert_contains(run_ok("hytrace report"), "50 threads were missed");
}

static void the_scope_is_kept(UNUSED void **state)
{
	static const struct {
		const char *flag;
		size_t threads;
	} cases[] = {
		{ "-t", 1 + 3 },
		{ "-p", 2 + 3 + 5 },
		{ "-f -t", 1 + 3 + 7 + 1 },
		{ "-f -p", 2 + 3 + 5 + 7 + 1 },
	};

	invite_user();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct puppet puppet = start_puppet(USER);
		struct process *recorder;

		puppet_do(&puppet, "child 50");
		recorder = start_recorder("%shytrace -o run%zu %s %d", i % 2 ? NO_BPF : USER, i,
					  cases[i / 2].flag, puppet.pid);
		puppet_do(&puppet, "threads 0 3");
		puppet_do(&puppet, "@threads 10 5");
		puppet_do(&puppet, "forks 20 7");
		puppet_do(&puppet, "release");
		process_wait(puppet.process);
		recorder_wait(recorder);
		assert_int_equal(recording_read(test_format("run%zu", i))->thread_count,
				 cases[i / 2].threads);
	}
}

/*
 * It may outrun the search, but a task that was found must not keep the recorder waiting for ever.
 */
static void an_attach_during_churn_ends_with_its_target(UNUSED void **state)
{
	invite_user();
	for (int i = 0; i < 2; i++) {
		struct process *workload =
			workload_start(USER "relay %s", i % 2 ? "threads" : "processes");
		struct process *recorder =
			start_recorder(USER "hytrace -f -p %d", process_pid(workload));
		struct recording *recording;

		process_wait(workload);
		recorder_wait(recorder);
		recording = recording_read_finished();
		recording_for_each(thread, recording)
			assert_string_equal(thread->end, "exited");
	}
}

static void hits_add_up_as_a_ring_overflows(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = start_recorder(
		"unshare -m sh -c 'mount -t tmpfs tmpfs /sys/kernel/btf && exec hytrace -m 1 " MARKS
		" -p %d'",
		puppet.pid);
	const struct recorded_thread *thread;
	struct recording *recording;

	puppet_do(&puppet, "@marks 1 0 10");
	recorder_freeze(recorder);
	puppet_do(&puppet, "marks 0 0 5000");
	kill(process_pid(recorder), SIGCONT);
	puppet_do(&puppet, "marks 0 5000 5000");
	recorder_freeze(recorder);
	puppet_do(&puppet, "marks 0 10000 5000");
	process_wait(puppet.process);
	kill(process_pid(recorder), SIGCONT);
	assert_contains(recorder_wait(recorder).err,
			"hint: rings overflowed: record with a larger -m");
	recording = recording_read_finished();
	assert_contains(recording->notes, "BTF");
	assert_lacks(recording->notes, "user mode");
	thread = recording_thread(recording, puppet.pid);
	assert_true(thread->lost > 9000);
	assert_int_equal(thread->samples + thread->lost, 15000);
	assert_int_equal(recording_thread(recording, puppet.helper_tid)->samples, 10);
	assert_int_equal(recording->lost, thread->lost);
	assert_contains(run_ok("hytrace info"), "record with a larger -m");
	assert_contains(run_ok("hytrace report"), "rings overflowed: record with a larger -m");
}

static void filters_counts_and_control_work(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder;

	run_ok("mkfifo ctl ack");
	recorder = start_recorder(
		NO_BPF "hytrace -D -1 --control fifo:ctl,ack --switch-output signal -c 10 " MARKS
		       " --filter 'whence == 1' -p %d",
		puppet.pid);
	puppet_do(&puppet, "marks 1 0 1000");
	run_ok("echo enable >ctl && head -n1 ack");
	puppet_do(&puppet, "marks 1 0 200");
	puppet_do(&puppet, "marks 2 0 1000");
	run_ok("echo snapshot >ctl && head -n1 ack");
	puppet_do(&puppet, "@marks 1 0 300");
	run_ok("echo disable >ctl && head -n1 ack");
	puppet_do(&puppet, "marks 1 0 1000");
	assert_int_equal(puppet_finish(&puppet, recorder)->samples, 30);
	assert_int_equal(recording_read(RECORDING ".2*")->samples, 20);
	assert_int_equal(perf_script_count(RECORDING, "-F period", " 10 "), 30);
}

/* Their records show only what the thread itself gave to the kernel. */
static void system_calls_need_no_capability(UNUSED void **state)
{
	if (perf_event_sysctl("perf_event_paranoid", 2) > 2)
		test_skip_without("perf events for ordinary users");
	run_ok("unshare -m sh -c 'mount -t tmpfs tmpfs /sys/kernel/tracing && mount -t tracefs tracefs /sys/kernel/tracing && "
	       "setpriv --bounding-set=-all --inh-caps=-all hytrace " MARKS " -- life marks 7'");
	assert_marks(RECORDING, 7, 7, 10);
}

static void a_thread_that_calls_exec_keeps_its_ring(UNUSED void **state)
{
	struct process *workload = workload_start("life third-execs");
	struct process *recorder =
		start_recorder(NO_BPF "hytrace " MARKS ",cpu-clock -p %d", process_pid(workload));
	long renumbered = 0, successors = 0;
	struct recording *recording;

	process_send(workload, "\n");
	process_expect(workload, "held");
	recorder_await_rings(recorder, 2);
	process_wait(workload);
	recorder_wait(recorder);
	recording = recording_read_finished();
	recording_for_each(thread, recording) {
		renumbered += !strcmp(thread->end, "exec");
		successors +=
			thread->tid == process_pid(workload) && !strcmp(thread->comm, "swarm");
	}
	assert_int_equal(renumbered, 1);
	assert_int_equal(successors, 1);
	assert_int_equal(perf_script_count(RECORDING, "-F comm,event --comms life", "lseek"), 40);
	assert_named("swarm_burn");
}

static void a_setuid_exec_is_followed_only_with_privilege(UNUSED void **state)
{
	invite_user();
	for (int is_root = 0; is_root <= 1; is_root++) {
		struct puppet puppet = start_puppet(
			"unshare -m sh -c 'mkdir -p own && mount -t tmpfs tmpfs own && "
			"install -o 65533 -m 4755 bin/puppet own/setuid && exec " USER "$0' ");
		struct process *recorder =
			start_recorder("%shytrace -p %d", is_root ? NO_BPF : USER, puppet.pid);

		puppet_exec(&puppet, "own/setuid");
		if (!is_root) {
			assert_contains(recorder_wait(recorder).err, "has gained privileges");
			assert_string_equal(
				recording_thread(recording_read_finished(), puppet.pid)->end,
				"left");
			continue;
		}
		recorder_await_rings(recorder, PUPPET_THREADS);
		puppet_do(&puppet, "burn 100000");
		puppet_finish(&puppet, recorder);
		assert_in_range(perf_script_count(RECORDING, "-G -F comm,ip,dso --comms setuid",
						  "own/setuid"),
				ENOUGH_SAMPLES, 1000);
	}
}

static void lost_births_and_exits_are_made_up_for(UNUSED void **state)
{
	struct process *recorder;
	struct recording *recording;
	struct puppet puppet;

	invite_user();
	puppet = start_puppet(USER "taskset -c 0 ");
	recorder = start_recorder(USER "hytrace -f -p %d", puppet.pid);
	recorder_freeze(recorder);
	puppet_do(&puppet, "threads 0 3000");
	puppet_do(&puppet, "child 5000");
	kill(process_pid(recorder), SIGCONT);
	recorder_await_rings(recorder, PUPPET_THREADS + 1);
	puppet_do(&puppet, "release");
	recorder_freeze(recorder);
	puppet_do(&puppet, "threads 0 3000");
	process_wait(puppet.process);
	kill(process_pid(recorder), SIGCONT);
	assert_contains(recorder_wait(recorder).err, "hint: record with -m 4M");
	recording = recording_read_finished();
	assert_true(recording->lost_track > 0);
	assert_string_equal(recording_thread(recording, puppet.pid)->end, "exited");
	assert_contains(run_ok("hytrace info"), "record with -m 4M");
	assert_contains(run_ok("hytrace report"), "record with -m 4M");
}

static void assert_limit_is_named(const char *limit, const char *flags, const char *name)
{
	struct process *workload, *recorder;
	struct recording *recording;

	invite_user();
	workload = workload_start(USER "swarm -w -h -n 300");
	process_send(workload, "\n");
	process_expect(workload, "held");
	recorder = start_recorder("prlimit %s " USER "hytrace %s -p %d", limit, flags,
				  process_pid(workload));
	recorder_stop(recorder);
	recording = recording_read_finished();
	assert_int_equal(
		count_lines_with(recording->notes, test_format("rings have used up the %s", name)),
		1);
	assert_int_equal(recording->thread_count, 301);
	assert_in_range(recording->missed_threads, 1, 300);
}

static void few_descriptors_are_named(UNUSED void **state)
{
	assert_limit_is_named("--nofile=200:200", "", "descriptors (ulimit -n)");
	assert_contains(recording_read_finished()->notes, "found late");
}

static void little_locked_memory_is_named(UNUSED void **state)
{
	if (perf_event_sysctl("perf_event_paranoid", 2) < 0 || sysconf(_SC_NPROCESSORS_ONLN) > 128)
		test_skip_without("a limit on locked memory that 300 rings can reach");
	assert_limit_is_named("--memlock=65536:65536", "-m 128K",
			      "locked memory (ulimit -l and kernel.perf_event_mlock_kb");
}

/* The work is in the command's first thread, which alone is sure to have its ring in time. */
static void live_views_work(UNUSED void **state)
{
	invite_user();
	assert_contains(run_ok(USER "hytrace --print -- tenant burn 100000"), "tenant_burn");
	assert_contains(run_ok(USER "hytrace top -- tenant burn 100000"), "tenant_burn");
	run_ok(USER "hytrace --overwrite -- tenant burn 100000");
	assert_named("tenant_burn");
}

static void two_capabilities_give_all_of_bpf(UNUSED void **state)
{
	struct recording *recording;

	invite_user();
	run_ok(NOBODY "--inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon " OWN_PATH
		      "hytrace -- swarm -n 300 -c 500");
	recording = recording_read_finished();
	assert_lacks(recording->notes, "BPF");
	assert_int_equal(recording->thread_count, 301);
	assert_int_equal(recording->missed_threads, 0);
	assert_true(recording->bridged >= ENOUGH_SAMPLES);
	assert_int_equal(recording->threads[0].exit_status, 0);
	assert_named("swarm_burn");
	/* Tracepoints also take a tracefs that can be read. */
	run_ok("unshare -m sh -c 'mount -t tmpfs tmpfs /sys/kernel/tracing && mount -t tracefs tracefs /sys/kernel/tracing && " NOBODY
	       "--inh-caps=+bpf,+perfmon,+dac_read_search --ambient-caps=+bpf,+perfmon,+dac_read_search " OWN_PATH
	       "hytrace --off-cpu " MARKS " -- swarm -n 100 -m 5'");
	run_ok("chown -R 0 " RECORDING);
	assert_marks(RECORDING, 0, 99, 5);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_user_traces_a_command),
		TEST(a_user_attaches_and_new_threads_get_rings),
		TEST(missed_threads_are_counted_and_have_rows),
		TEST(the_scope_is_kept),
		TEST(an_attach_during_churn_ends_with_its_target),
		TEST(hits_add_up_as_a_ring_overflows),
		TEST(filters_counts_and_control_work),
		TEST(system_calls_need_no_capability),
		TEST(a_thread_that_calls_exec_keeps_its_ring),
		TEST(a_setuid_exec_is_followed_only_with_privilege),
		TEST(lost_births_and_exits_are_made_up_for),
		TEST(few_descriptors_are_named),
		TEST(little_locked_memory_is_named),
		TEST(live_views_work),
		TEST(two_capabilities_give_all_of_bpf),
	};

	return RUN_TESTS(tests, argc, argv);
}
