// SPDX-License-Identifier: GPL-2.0-or-later
/* report, script and export on real recordings, with stock perf as the second opinion. */
#include "support/recording.h"

/* perf mounts tracefs and leaves it. */
#define PERF_RECORD "unshare -m perf record -q -N --no-bpf-event -o perf.data "
#define CXX_SOURCE                                                             \
	"namespace ns { template <class T> struct Box { static void spin() { " \
	"for (volatile T i = 0; i < 100000000; i = i + 1); } }; } int main() { ns::Box<int>::spin(); }"

/* The weight of the folded stacks that match an awk pattern. */
static long weight(const char *arguments, const char *pattern)
{
	return atol(run_ok("hytrace export --format folded %s >folded && "
			   "awk '/%s/ { n += $NF } END { print n + 0 }' folded",
			   arguments, pattern));
}

static void dwarf_stacks_are_whole(UNUSED void **state)
{
	static const char *const runs[] = { "always -- known_stack 1 300",
					    "never -- known_stack 100 3" };

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		long in_leaf;

		run_ok("hytrace record --call-graph dwarf --rings %s", runs[i]);
		in_leaf = weight("", ";leaf[; ]");
		assert_true(in_leaf > 100);
		assert_true(weight("", ";outer;middle;leaf[; ]") * 100 >= in_leaf * 98);
		assert_true(weight("", ";leaf;folded_in") > in_leaf / 2);
		assert_int_equal(weight("--no-inline", "folded_in"), 0);
	}
	assert_contains(run_ok("hytrace report --tree callers --function leaf"), "    outer\n");
	assert_contains(run_ok("hytrace report --sort srcline"), "known_stack.c:");
}

static void assert_small_and_whole(const char *outermost)
{
	const struct recording *recording = recording_read_finished();

	assert_true(recording->samples > 50);
	assert_true(atol(run_ok("cat " RECORDING "/data.[0-9]* | wc -c")) <
		    recording->samples * 1500);
	assert_true(weight("", outermost) * 100 >= recording->samples * 90);
}

/* Above a stack lie the environment, or thread-local data and the next mapping. */
static void only_the_stack_in_use_is_copied(UNUSED void **state)
{
	static const char *const modes[] = { "always", "never" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		run_ok("hytrace --call-graph dwarf --rings %s -- known_stack 1 200", modes[i]);
		assert_small_and_whole("clone.*;start_thread;");
		run_ok("hytrace --call-graph dwarf --rings %s -- crunch 200", modes[i]);
		assert_small_and_whole(";_start;.*;main");
		run_ok("hytrace --call-graph dwarf --rings %s -- swarm -p -c 200000", modes[i]);
		assert_small_and_whole(";_start;.*;swarm_task");
	}
}

static void brief_processes_are_named(UNUSED void **state)
{
	run_ok("cp %s brief && hytrace record -- sh -c 'for i in $(seq 1000); do ./brief 1 5; done'",
	       test_built("tests/workloads/known_stack"));
	assert_true(weight("--comm brief", ";leaf") > 2500);
	assert_int_equal(weight("", ";brief\\+0x"), 0);
	assert_contains(run_ok("hytrace report"), " user stacks are whole\n");
	run_ok("hytrace script --json | grep -o '\"time_ns\":[0-9]*' | cut -d: -f2 | sort -nc");
}

static void functions_agree_with_perf(UNUSED void **state)
{
	long named, same;

	run_ok("echo '%s' | g++ -xc++ -o box -", CXX_SOURCE);
	run_ok(PERF_RECORD
	       "-e cpu-clock -- sh -c './box; /usr/bin/python3 -c \"import json, decimal\"'");
	/* The kernel's memset and memcpy have a second name, which perf prefers. Some builds of
	 * perf add a C++ function's parameters. */
	run_ok("perf script -i perf.data --ns -F time,ip,sym | "
	       "awk '{ gsub(/^__pi_|\\(\\)$/, \"\", $3); print $1, $3 }' >theirs");
	run_ok("hytrace script --ns --hide-task-events perf.data | "
	       "awk '{ sub(/\\+0x.*/, \"\", $7); print $3, $7 }' >ours");
	named = atol(run_ok("grep -vc unknown theirs"));
	same = atol(run_ok("grep -cFxf ours theirs"));
	assert_true(named > 100);
	assert_true(same * 100 >= named * 99);
	assert_contains(test_read_file("ours"), "ns::Box<int>::spin");
}

static void perf_layouts_are_read_in_full(UNUSED void **state)
{
	static const char *const flags[] = { "", "-z", "--threads" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		run_ok("rm -rf perf.data*; " PERF_RECORD "%s -e cpu-clock -- known_stack 2 30",
		       flags[i]);
		assert_int_equal(weight("perf.data", "."),
				 atol(run_ok("perf script -i perf.data -G | wc -l")));
		assert_true(weight("perf.data", ";leaf") > 0);
	}
}

static void tracepoints_print_as_in_perf(UNUSED void **state)
{
	run_ok(PERF_RECORD "-e syscalls:sys_enter_mmap,sched:sched_process_exec,sched:sched_switch "
			   "-- known_stack 1 1");
	assert_string_equal(
		run_ok("hytrace script --hide-task-events perf.data | sed -E 's/ mmap.(.*).$/ \\1/'"),
		/* Newer versions of perf pad the pid to seven digits, not five. */
		run_ok("perf script -i perf.data | awk '{ match($0, / +[0-9]+ \\[/); "
		       "printf \"%%s %%5d [%%s\\n\", substr($0, 1, RSTART - 1), $2, "
		       "substr($0, RSTART + RLENGTH) }'"));
}

static void another_binary_is_never_used(UNUSED void **state)
{
	run_ok("cp %s program; " PERF_RECORD "-e cpu-clock -- ./program 1 50",
	       test_built("tests/workloads/known_stack"));
	run_ok("mkdir elsewhere; mv program elsewhere; cp /bin/sh program");
	assert_int_equal(weight("perf.data", ";leaf"), 0);
	assert_true(weight("perf.data", ";program\\+0x") > 0);
	assert_contains(run_ok("hytrace report perf.data"), "is not the file that was recorded");
	assert_true(weight("--symfs elsewhere perf.data", ";leaf") > 0);
}

static void node_code_is_named(UNUSED void **state)
{
	run_ok(PERF_RECORD "-e cpu-clock -- node --perf-basic-prof -e 'console.log(process.pid);"
			   "(function hot() { for (let i = 0; i < 3e8; i++); })()' >pid");
	assert_contains(run_ok("hytrace report perf.data; rm /tmp/perf-$(cat pid).map"), "hot");
}

static void loaded_libraries_and_the_vdso_are_named(UNUSED void **state)
{
	run_ok("for name in first second; do echo \"void $name(void) { "
	       "for (volatile int i = 0; i < 100000000; i++); }\" | gcc -xc -shared -o $name.so -; done");
	run_ok("hytrace record -- load_libraries first second >addresses");
	assert_string_equal(run_ok("uniq addresses | wc -l"), "1\n");
	assert_string_equal(
		run_ok("hytrace script -G | grep -oE '(first|second)\\+.*' | sed 's/+.*\\// /' | uniq"),
		"first first.so)\nsecond second.so)\n");
	run_ok("hytrace script | grep -E 'clock_getres\\+0x[0-9a-f]+ ..vdso'");
}

static void damage_is_reported(UNUSED void **state)
{
	struct outcome outcome = run("echo text >foreign; hytrace report foreign");

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "foreign is not a recording");
	run_ok("hytrace record -- known_stack 1 100 && truncate -s -4 hytrace.data/data.[0-9]*");
	assert_contains(run_ok("hytrace report"), "cut record at offset");
	assert_true(weight("", ";leaf") > 10);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(dwarf_stacks_are_whole),
		TEST(only_the_stack_in_use_is_copied),
		TEST(brief_processes_are_named),
		TEST(functions_agree_with_perf),
		TEST(perf_layouts_are_read_in_full),
		TEST(tracepoints_print_as_in_perf),
		TEST(another_binary_is_never_used),
		TEST(node_code_is_named),
		TEST(damage_is_reported),
		TEST(loaded_libraries_and_the_vdso_are_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
