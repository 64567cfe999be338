// SPDX-License-Identifier: GPL-2.0-or-later
/* Probes, breakpoints, software events, globs and filters. */
#include "support/container.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "sys/pmu.h"

#define THREADS scaled(500)

static char *probed(void)
{
	return test_built("tests/workloads/probed");
}

static unsigned long variable_address(void)
{
	return strtoul(run_ok("nm %s | grep ' probed_variable$'", probed()), NULL, 16);
}

static void require_source(const char *name)
{
	if (access(test_format(PMU_SOURCES "/%s", name), F_OK))
		test_skip_without(test_format("%ss", name));
}

static void uprobes_see_every_call_with_its_values(UNUSED void **state)
{
	char *text;

	require_source("uprobe");
	record("-e uprobe:%1$s:probed_function,uretprobe:%1$s:probed_function -- probed %2$ld",
	       probed(), THREADS);
	text = perf_script(RECORDING, "");
	assert_int_equal(count_lines_with(text, "arg1="), 10 * THREADS);
	assert_int_equal(count_lines_with(text, "retval="), 10 * THREADS);
	assert_int_equal(count_lines_with(text, "arg1=0x3 arg2="), 10);
	assert_int_equal(count_lines_with(text, " arg2=0x9 "), THREADS);
	assert_int_equal(atol(run_ok("hytrace script | grep -cw retval=-4")), 10);
}

static void a_uprobe_has_stacks_and_filters(UNUSED void **state)
{
	require_source("uprobe");
	record("--call-graph dwarf -e uprobe:%s:probed_function --filter 'arg1 == 2 && arg2 < 3' -- probed 5",
	       probed());
	assert_contains(run_ok("hytrace export --format folded"),
			";probed_thread;probed_function 3\n");
}

static void a_uprobes_path_is_inside_the_container(UNUSED void **state)
{
	char *id = container_id("ba01");
	struct process *recorder;

	require_source("uprobe");
	container_prepare(id, "probed", "/opt/probed", "\"0\"");
	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	container_start(id);
	recorder = recorder_start("--container %s -e uprobe:/opt/probed:probed_function", id);
	run_ok(RUNC " exec %s /opt/probed 3", id);
	recorder_stop(recorder);
	assert_int_equal(recording_read_finished()->samples, 30);
}

/* The first timer is hytrace's own, and interrupts the target. */
static void hits_in_interrupts_are_marked(UNUSED void **state)
{
	char *text;

	record("-e cpu-clock,timer:hrtimer_expire_entry,sched:sched_process_fork -- swarm -n 3 -c 20000");
	text = run_ok("hytrace script -e 'timer:*'");
	assert_true(count_lines_with(text, " [in hardirq]") > 0);
	assert_int_equal(count_lines_with(text, " [in "),
			 count_lines_with(text, "hrtimer_expire_entry"));
	assert_lacks(run_ok("hytrace script -e 'sched:*'"), " [in ");
	assert_contains(run_ok("hytrace script --json"), "\"interrupt\":\"hardirq\"");
	assert_contains(run_ok("hytrace report 2>&1"), "came in interrupts");
}

static void a_breakpoint_sees_every_write(UNUSED void **state)
{
	require_source("breakpoint");
	record("-e mem:%#lx/8:w -- probed %ld", variable_address(), THREADS);
	assert_int_equal(perf_script_count(RECORDING, "-F ip,sym", "probed_function"),
			 10 * THREADS);
}

static void page_faults_are_all_recorded(UNUSED void **state)
{
	long faults;

	record("-e page-faults -- swarm -n 50");
	faults = atol(run_ok(
		"hytrace info --json | grep -o 'minor_faults\":[0-9]*' | awk -F: '{ n += $2 } END { print n }'"));
	/*
	 * The kernel's count also has the faults that it takes on the thread's behalf, without a
	 * trap.
	 */
	assert_in_range(perf_script_count(RECORDING, "-F event,addr", "page-faults"),
			faults * 3 / 4, faults + 10);
}

static void modifiers_choose_the_side(UNUSED void **state)
{
	record("-e cpu-clock:u --call-graph none -- swarm -c 100000 -m 100000");
	assert_true(perf_script_count(RECORDING, "-F ip,sym,dso", "swarm_burn") > 0);
	assert_int_equal(perf_script_count(RECORDING, "-F ip,sym,dso", "kernel"), 0);
}

static void all_syscalls_are_recorded_from_the_first_instruction(UNUSED void **state)
{
	char *text;

	record("-e 'syscalls:*' -- swarm -n 100 -m 20");
	text = perf_script(RECORDING, "");
	assert_int_equal(count_lines_with(text, "sys_enter_lseek: fd: 0xffffffff"), 2000);
	assert_int_equal(count_lines_with(text, "offset: 0x00000013, whence: 0x00000063"), 1);
	assert_int_equal(count_lines_with(text, "sys_exit_lseek: 0xfffffffffffffff7"), 2000);
	assert_int_equal(count_lines_with(text, "sys_enter_exit:"), 100);
}

static void filters_choose_what_the_kernels_do(UNUSED void **state)
{
	static const char *const filters[] = {
		"offset >= 100 && offset < 150",
		"whence == 1 || offset & 0x40 && !(offset <= 99 || whence != 2)",
		"!(offset > 010) && common_pid != 1 && CPU >= 0",
		"comm == \"swarm\" && offset == 7",
		"comm ~ \"s[t-x]?r*\" && offset < 5 || comm != \"swarm\"",
		"comm ~ \"!sw*\" || offset == 1",
	};
	static const char *const modes[] = { "always", "never" };
	const char *workload = "swarm -n 3 -j 3 -m 200 -s 100", *listing = "-F trace | sort";

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		char *expected =
			run_ok("unshare -m perf record -o perf.data -q -B -N --no-bpf-event " MARKS
			       " --filter '%s' -- %s && perf script -i perf.data %s",
			       filters[i], workload, listing);

		assert_in_range(count_lines_with(expected, "offset"), 3, 599);
		for (size_t j = 0; j < ARRAY_SIZE(modes); j++) {
			const struct recording *recording =
				record("--rings %s " MARKS " --filter '%s' -- %s", modes[j],
				       filters[i], workload);

			assert_int_equal(recording->lost, 0);
			assert_string_equal(run_ok("perf script -i " RECORDING " %s", listing),
					    expected);
		}
	}
}

static void filters_read_strings_of_every_kind(UNUSED void **state)
{
	const struct recording *recording = record(
		"-e sched:sched_process_exec --filter 'filename ~ \"*/swarm\"' -e sched:sched_process_exit --filter 'comm == \"true\"' "
		"-e syscalls:sys_enter_chdir --filter 'filename.ustring == \"/usr\"' -- sh -c 'cd /usr; cd /; /bin/true; swarm; :'");

	assert_int_equal(recording->samples, 3);
	assert_int_equal(recording_named(recording, "true")->samples, 1);
	assert_int_equal(recording_named(recording, "sh")->samples, 1);
}

static void assert_refused(const char *flags, const char *message)
{
	struct outcome outcome = run("hytrace %s -- touch ran", flags);

	assert_in_range(outcome.status, 1, 2);
	assert_contains(outcome.err, message);
	assert_lacks(outcome.err, "tracing");
	assert_string_equal(run_ok("ls -A"), "");
}

static void bad_events_are_explained_before_tracing(UNUSED void **state)
{
	unsigned long address = variable_address();

	assert_refused("-e 'sched:nothing*'", "no tracepoint matches 'sched:nothing*'");
	assert_refused("-e page-fault",
		       "unknown event 'page-fault'\nhint: did you mean page-faults");
	assert_refused("-e cpu-clock:z", "invalid event 'cpu-clock:z': expected NAME[:ukp]");
	assert_refused("-e mem:here", "expected mem:ADDRESS");
	assert_refused(
		MARKS " --filter 'size == 1'",
		"it has no field 'size'\nhint: its fields are __syscall_nr, fd, offset, whence");
	assert_refused(MARKS " --filter '(fd == 1'", "expected ')' at the end");
	assert_refused(MARKS " --filter 'fd = 1'",
		       "expected ==, !=, <, <=, >, >= or & for a number at '= 1'");
	assert_refused("-e cpu-clock --filter 'fd == 1'",
		       "--filter applies to tracepoints and probes, not to cpu-clock");
	assert_refused("--filter 'fd == 1'", "each --filter follows an -e of its own");
	if (access(PMU_SOURCES "/kprobe", F_OK))
		assert_refused("-e kprobe:vfs_read", "this kernel has no kprobes");
	if (!strstr(run_ok("hytrace list"), "\ncycles "))
		assert_refused(
			"-e cycles",
			"no hardware counter for it\nhint: virtual machines often have no PMU; -e cpu-clock");
	require_source("uprobe");
	assert_refused(test_format("-e uprobe:%s:absent", probed()), "has no function 'absent'");
	assert_refused("-e uprobe:/etc/passwd:main",
		       "cannot probe /etc/passwd: it is not an ELF file");
	assert_refused("-e uprobe:main", "expected uprobe:PATH:SYMBOL");
	require_source("breakpoint");
	assert_refused(
		test_format("$(for i in $(seq 17); do echo --event=mem:%#lx/8:w; done)", address),
		"all of the CPU's breakpoint registers are in use");
}

static void list_shows_what_the_machine_has(UNUSED void **state)
{
	char *text = run_ok("hytrace list 'sched:*'");

	assert_contains(text, "sched:sched_switch ");
	assert_lacks(text, "syscalls:");
	assert_contains(run_ok("hytrace list fault"), "page-faults ");
	assert_int_equal(run("hytrace list no-such-thing").status, 1);
}

static void pmu_terms_land_in_their_bits(UNUSED void **state)
{
	AUTO_CLOSE int fd = open(".", O_RDONLY | O_DIRECTORY);
	struct perf_event_attr attr = { 0 };
	struct error err;

	run_ok("mkdir -p cpu/format cpu/events; cd cpu; echo 4 >type; echo config:0-7,32-35 >format/event;"
	       "echo config:23 >format/inv; echo config1:0-15 >format/ldlat; echo event=0x1cd,ldlat=3 >events/loads");
	assert_int_equal(pmu_encode(fd, "cpu", "loads,inv,ldlat=30", &attr, &err), 0);
	assert_int_equal(attr.type, 4);
	assert_int_equal(attr.config, 0x1008000cd);
	assert_int_equal(attr.config1, 30);
	assert_int_equal(pmu_encode(fd, "cpu", "event=0x1000", &attr, &err), -EINVAL);
	assert_int_equal(pmu_encode(fd, "cpu", "stores", &attr, &err), -EINVAL);
	assert_int_equal(pmu_encode(fd, "gpu", "", &attr, &err), -ENODEV);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(uprobes_see_every_call_with_its_values),
		TEST(a_uprobe_has_stacks_and_filters),
		TEST(hits_in_interrupts_are_marked),
		CONTAINER_TEST(a_uprobes_path_is_inside_the_container),
		TEST(a_breakpoint_sees_every_write),
		TEST(page_faults_are_all_recorded),
		TEST(modifiers_choose_the_side),
		TEST(all_syscalls_are_recorded_from_the_first_instruction),
		TEST(filters_choose_what_the_kernels_do),
		TEST(filters_read_strings_of_every_kind),
		TEST(bad_events_are_explained_before_tracing),
		TEST(list_shows_what_the_machine_has),
		TEST(pmu_terms_land_in_their_bits),
	};

	return RUN_TESTS(tests, argc, argv);
}
