// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Flags decide which BPF code the verifier sees. These runs show it all, and check each source. No
 * program may come near the verifier's limit, since the next compiler or kernel will count
 * otherwise.
 */
#include <bpf/libbpf.h>

#include "support/guest.h"

#define SWARM " -- swarm -n 2 -j 2 -m 10 -s 5000 -c 100000"
#define VERIFIER_LIMIT 1000000
#define MAX_PROGRAMS 64

static struct bpf_object *object;
static long most_instructions[MAX_PROGRAMS]; /* in the object's order */

/* Takes the verifier's counts from what `hytrace -v` has printed. */
static void check_counts(const char *log)
{
	struct bpf_program *program;
	size_t index = 0;

	object = object ?: bpf_object__open(test_built("gen/hytrace.bpf.o"));
	assert_non_null(object);
	assert_contains(log, "verified ");
	bpf_object__for_each_program(program, object)
	{
		const char *name = bpf_program__name(program);
		char *start = test_format("verified %s in ", name);
		const char *line = strstr(log, start);
		long count = line ? atol(line + strlen(start)) : 0;

		assert_true(index < MAX_PROGRAMS);
		most_instructions[index] = MAX(most_instructions[index], count);
		if (count > VERIFIER_LIMIT / 2)
			fail_msg("%s takes %ld instructions to verify", name, count);
		index++;
	}
}

/* Runs a command that has `hytrace -v` in it. Returns its stdout. */
#define load(...) check_load(run(__VA_ARGS__))
static char *check_load(struct outcome outcome)
{
	size_t length = strlen(outcome.err);

	/* The verifier's reason comes last, after a log that can have megabytes. */
	if (outcome.status) {
		fputs(outcome.err + length - MIN(length, 4000), stderr);
		fail_msg("hytrace ended with status %d", outcome.status);
	}
	check_counts(outcome.err);
	return outcome.out;
}

static long weight_of(const char *event, const char *frames)
{
	return guest_weight(guest_folded(test_format("-e %s", event)), frames);
}

static void check_waits(void)
{
	char *stacks = guest_folded("-e offcpu-time");

	/* The stack ends in the scheduler, with none of the tracer's own frames on top. */
	assert_true(guest_weight(stacks, ";do_nanosleep;schedule;__schedule ") > 0);
	assert_lacks(stacks, "bpf_");
	assert_true(weight_of("hytrace:waker", ";try_to_wake_up ") > 0);
}

static void filters_probes_and_waits_with_frame_pointers(UNUSED void **state)
{
	char *events;

	load("hytrace -v -g --off-cpu --rings always " MARKS
	     " --filter 'whence == 1 && offset < 5' "
	     "-e sched:sched_process_exit --filter 'comm ~ \"sw*\"' "
	     "-e cpu-clock,page-faults,uprobe:%s:swarm_task" SWARM,
	     test_built("tests/workloads/swarm"));
	assert_marks(RECORDING, 1, 1, 5);
	events = perf_script(RECORDING, "-F event");
	assert_int_equal(count_lines_with(events, "sched_process_exit"), 3);
	assert_int_equal(count_lines_with(events, "swarm_task"), 2);
	assert_true(count_lines_with(events, "page-faults") > 0);
	assert_true(weight_of("cpu-clock", ";swarm_task;swarm_burn") > 0);
	check_waits();
}

/* Unwinding is slow here, so there are few samples to unwind. */
static void all_system_calls_and_waits_with_stack_copies(UNUSED void **state)
{
	load("hytrace -v --call-graph dwarf --off-cpu --rings never -F 99 "
	     "-e 'syscalls:sys_enter_*,sched:sched_process_exit,cpu-clock,kprobe:ksys_lseek'" SWARM);
	assert_int_equal(perf_script_count(RECORDING, "-G -F event", "sys_enter_lseek"), 20);
	assert_int_equal(weight_of("kprobe:ksys_lseek --no-inline", ";swarm_task;"), 20);
}

/* The syscalls' records differ in length. */
static void hits_with_no_option(UNUSED void **state)
{
	load("hytrace -v -g " MARKS
	     ",syscalls:sys_exit_lseek,sched:sched_process_exit,cpu-clock" SWARM);
	assert_int_equal(perf_script_count(RECORDING, "-G", "sys_enter_lseek: fd: 0xffffffff"), 20);
	assert_int_equal(perf_script_count(RECORDING, "-G", "sys_exit_lseek: 0xfffffffffffffff7"),
			 20);
}

/* In a PID namespace, ids are read by other code. */
static void flight_recorder(UNUSED void **state)
{
	load("unshare -pf --mount-proc hytrace -v --overwrite --snapshot-on crash --snapshot-on syscalls:sys_enter_reboot "
	     "-g --off-cpu " MARKS ",cpu-clock,kprobe:ksys_lseek" SWARM);
	assert_marks(RECORDING, 0, 1, 10);
}

/* The time-stamp counter is the one counter that an emulated CPU has. */
static void counters_read_at_each_switch(UNUSED void **state)
{
	char *counts =
		load("hytrace stat -v -e msr/tsc/ " MARKS SWARM " >counts && tr -s ' ' <counts");

	assert_contains(counts, " 20 syscalls:sys_enter_lseek");
	assert_contains(counts, " msr/tsc/");
	assert_lacks(counts, " 0 msr/tsc/");
}

static void the_default(UNUSED void **state)
{
	load("hytrace -v" SWARM);
	assert_true(recording_read_finished()->samples > 0);
}

/* Numbers, the CPU, the tid, the name, and text in each place that a record can have it. */
static void every_kind_of_test(UNUSED void **state)
{
	char *events;

	load("taskset -c 1 hytrace -v " MARKS " --filter 'whence == 1 && offset > 1 && offset < 8 "
	     "&& offset & 1 && cpu == 1 && common_pid != 0 && comm ~ \"s?a[q-s]*\"' "
	     "-e sched:sched_process_exec --filter 'filename ~ \"*/swarm\"' "
	     "-e sched:sched_process_exit --filter 'comm == \"swarm\"' "
	     "-e syscalls:sys_enter_openat --filter 'filename == \"/etc/ld.so.cache\"' "
	     "-e rcu:rcu_utilization --filter 's == \"no such text\"'" SWARM);
	assert_int_equal(recording_read_finished()->lost, 0);
	events = perf_script(RECORDING, "-F event");
	assert_int_equal(count_lines_with(events, "sys_enter_lseek"), 3);
	assert_int_equal(count_lines_with(events, "sched_process_exec"), 1);
	assert_int_equal(count_lines_with(events, "sched_process_exit"), 3);
	assert_int_equal(count_lines_with(events, "sys_enter_openat"), 1);
	assert_int_equal(count_lines_with(events, "rcu_utilization"), 0);
}

/* As many options at once as go together, so that each program is at its largest. */
static void load_everything(const char *before, const char *flags)
{
	load("%s hytrace -v %s --off-cpu -F 9 --snapshot-on crash --overwrite "
	     "--snapshot-on syscalls:sys_enter_reboot --filter 'cmd == 1' "
	     "-e 'syscalls:sys_e*_[l-o]*' --filter 'comm == \"nobody\"' "
	     "-e sched:sched_stat_runtime --filter 'comm ~ \"no*\"' "
	     "-e 'cpu-clock,kprobe:ksys_sync,kretprobe:ksys_sync,kretprobe:bpf_obj_get_user(retval:x32)' "
	     "-e uretprobe:%s:swarm_task -d 1ms",
	     before, flags, test_built("tests/workloads/swarm"));
	recording_read_finished();
}

static void everything_for_a_process(UNUSED void **state)
{
	load_everything("", test_format("--call-graph dwarf,65528 -f -p %d", puppet_start().pid));
}

static void everything_for_the_machine(UNUSED void **state)
{
	load_everything("", "--call-graph dwarf,65528 -a");
}

static void everything_for_a_cgroup_from_a_pid_namespace(UNUSED void **state)
{
	load_everything(
		"unshare -pf --mount-proc",
		"--call-graph dwarf,65528 --wait --follow-restarts --cgroup /sys/fs/cgroup/absent");
}

static void the_agent_follows_new_cgroups(UNUSED void **state)
{
	load("hytrace agent -v --off-cpu --cgroup shop.service --out out 2>log & "
	     "until grep -q 'hytrace: tracing' log; do kill -0 $! || break; sleep 1; done; "
	     "unit=/sys/fs/cgroup/shop.service; mkdir $unit && "
	     "sh -c \"echo 0 >$unit/cgroup.procs && sleep 1\"; kill $!; wait $!; status=$?; "
	     "rmdir $unit; cat log >&2; exit $status");
	run_ok("ls out/*-shop.service.off_cpu.pb.gz");
	load("hytrace agent -v -a --off-cpu --out out -d 1");
	run_ok("ls out/*-host.off_cpu.pb.gz");
}

/* Each of the first eight gets an fexit program, and the ninth a real kretprobe. */
static void every_way_to_see_a_return(UNUSED void **state)
{
	load("hytrace -v $(printf -- '-e kretprobe:__x64_sys_%%s ' "
	     "sync chdir chroot mkdir rmdir link unlink umask lseek)" SWARM);
	assert_int_equal(perf_script_count(RECORDING, "-F event", "sys_lseek"), 20);
}

static void counters_for_the_machine(UNUSED void **state)
{
	assert_contains(load("hytrace stat -v -a -e msr/tsc/,sched:sched_stat_runtime -d 1ms"),
			" msr/tsc/");
}

static void decoded_system_calls(UNUSED void **state)
{
	char *calls = load("hytrace trace -v -y -k -e openat,close,access -- caller awkward");

	assert_contains(calls, ">, \"untouched\", O_RDONLY) = -1 ENOENT");
	assert_contains(calls, "access(\"\", F_OK");
	assert_contains(calls, "</memfd:page>");
	assert_contains(calls, "/caller(main+0x");
	load("hytrace -v -e 'syscalls:sys_*_openat,syscalls:sys_enter_access' -- caller awkward");
	calls = run_ok("hytrace script");
	assert_int_equal(count_lines_with(calls, " \"untouched\", flags: "), 1);
	assert_int_equal(count_lines_with(calls, "/a/a\", flags: "), 2);
	assert_int_equal(count_lines_with(calls, "filename: 0x00001234, flags: "), 2);
	assert_contains(calls, " \"\", mode: ");
	load("hytrace -v --syscalls --decode-fds --call-graph dwarf,65528 --wait --cgroup /sys/fs/cgroup/absent -d 1ms");
}

static void everything_that_is_timed(UNUSED void **state)
{
	char *rows = load(
		"hytrace latency -v syscall:lseek,runq,block,lock,kprobe:ksys_lseek,uprobe:%s:swarm_task "
		"--by stack,tid --json" SWARM
		" >out && jq -c '[.rows[] | [.name[:8], .count]]' out",
		test_built("tests/workloads/swarm"));

	assert_contains(rows, "[\"syscall:\",10],[\"syscall:\",10],[\"runq\",");
	assert_contains(rows,
			"[\"kprobe:k\",10],[\"kprobe:k\",10],[\"uprobe:/\",1],[\"uprobe:/\",1]");
	assert_contains(
		load("hytrace latency -v 'kprobe:vfs_open(name=path->dentry->d_name.name:string)' --by name,retval,stack,cpu "
		     "--filter 'name ~ \"pass*\"' --filter 'retval == 0' -- head /etc/passwd /etc/group"),
		"  name=passwd  retval=0\n");
}

/* Last, since it judges the runs before it. */
static void every_program_was_loaded(UNUSED void **state)
{
	struct bpf_program *program;
	size_t index = 0;

	assert_non_null(object);
	bpf_object__for_each_program(program, object)
	{
		if (!most_instructions[index])
			fail_msg("no test has loaded %s", bpf_program__name(program));
		print_message("%7ld instructions at most: %s\n", most_instructions[index++],
			      bpf_program__name(program));
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(filters_probes_and_waits_with_frame_pointers),
		GUEST_TEST(all_system_calls_and_waits_with_stack_copies),
		GUEST_TEST(hits_with_no_option),
		GUEST_TEST(flight_recorder),
		GUEST_TEST(counters_read_at_each_switch),
		GUEST_TEST(the_default),
		GUEST_TEST(every_kind_of_test),
		GUEST_TEST(everything_for_a_process),
		GUEST_TEST(everything_for_the_machine),
		GUEST_TEST(everything_for_a_cgroup_from_a_pid_namespace),
		GUEST_TEST(the_agent_follows_new_cgroups),
		GUEST_TEST(every_way_to_see_a_return),
		GUEST_TEST(counters_for_the_machine),
		GUEST_TEST(decoded_system_calls),
		GUEST_TEST(everything_that_is_timed),
		GUEST_TEST(every_program_was_loaded),
	};

	return RUN_TESTS(tests, argc, argv);
}
