// SPDX-License-Identifier: GPL-2.0-or-later
/* What stock perf writes besides a plain file, read by both. */
#include "support/forge.h"

/* perf mounts tracefs and leaves it. */
#define PERF "unshare -m perf "
#define PERF_RECORD PERF "record -q -N --no-bpf-event "
#define WORK " -- known_stack 2 20"
#define KERNEL_WORK " -- dd if=/dev/urandom of=/dev/null bs=1M count=8 status=none"

/* The samples and the sum of the periods of each event. */
static char *totals_by_perf(const char *path)
{
	return run_ok(PERF
		      "script -G -F period,event -i %s | awk '{ n[$2]++; sum[$2] += $1 } "
		      "END { for (e in n) printf \"%%s %%d %%.0f\\n\", e, n[e], sum[e] }' | sort",
		      path);
}

static void assert_same_totals(const char *path)
{
	const char *expected = totals_by_perf(path);

	assert_contains(expected, "cpu-clock");
	assert_string_equal(
		json_query(
			test_format("hytrace script --json %s", path),
			"''.join('%s: %d %d\\n' % (e, len(p), sum(p)) "
			"for e in sorted({s['event'] for s in it if s['type'] == 'sample'}) "
			"for p in [[s['period'] for s in it if s['type'] == 'sample' and s['event'] == e]])"),
		expected);
	run_ok("hytrace export --format perf -o copy.data %s", path);
	assert_string_equal(totals_by_perf("copy.data"), expected);
}

static void leader_sampling_counts_as_in_perf(UNUSED void **state)
{
	run_ok(PERF_RECORD "-g -e '{cpu-clock,page-faults}:S' -o perf.data" KERNEL_WORK);
	assert_contains(totals_by_perf("perf.data"), "page-faults");
	assert_same_totals("perf.data");
}

static void pipes_read_as_files_do(UNUSED void **state)
{
	run_ok(PERF_RECORD "-g -e cpu-clock,sched:sched_process_exec -o - >perf.data" WORK);
	assert_same_totals("perf.data");
	assert_contains(run_ok("hytrace script perf.data"), "sched_process_exec: filename=/");
	assert_contains(run_ok(PERF_RECORD "-z -g -e cpu-clock -o -" WORK
					   " | hytrace export --format folded -i -"),
			"known_stack;leaf ");
}

static void injected_build_ids_are_checked(UNUSED void **state)
{
	run_ok("cp %s program", test_built("tests/workloads/known_stack"));
	run_ok(PERF_RECORD "-e cpu-clock -o - -- ./program 1 20 | " PERF "inject -b >perf.data");
	run_ok("rm -rf .debug; cat /bin/true >program");
	assert_contains(run_ok("hytrace report"), "is not the file that was recorded (build id");
}

static void info_tells_of_header_and_threads(UNUSED void **state)
{
	const char *text;

	run_ok(PERF_RECORD "-e cpu-clock -o perf.data -- sh -c 'known_stack 1 20; true'");
	text = run_ok("hytrace info");
	assert_contains(
		text, run_ok("echo \"machine    $(uname -n), Linux $(uname -r) on $(uname -m)\""));
	assert_contains(text, " -e cpu-clock -o perf.data -- sh -c");
	assert_contains(text, "  exited   -               known_stack\n");
	assert_string_equal(
		json_query(
			"hytrace info --json",
			"''.join('%d %d\\n' % (t['samples'], t['tid']) "
			"for t in sorted(it[0]['threads'], key=lambda t: t['tid']) if t['samples'])"),
		run_ok(PERF
		       "script -i perf.data -F tid | sort -n | uniq -c | awk '{ print $1, $2 }'"));
}

static void this_kernel_stands_in_only_for_itself(UNUSED void **state)
{
	const char *nameless = "the recording does not say which kernel it ran on";

	run_ok(PERF_RECORD "-B -e cpu-clock -o sound" KERNEL_WORK);
	assert_lacks(run_ok("hytrace report sound"), "kernel code has no names");
	run_ok("cp sound perf.data && touch -d 2000-01-01 perf.data");
	assert_contains(run_ok("hytrace report"), nameless);
	run_ok("r=$(uname -r); LC_ALL=C sed \"s/$r/0${r#?}/\" sound >perf.data");
	assert_contains(run_ok("hytrace report"), nameless);
	/* Another build of that release: its text is longer. */
	run_ok("/usr/bin/python3 -IS -c \"d = bytearray(open('sound', 'rb').read()); "
	       "d[d.index(b'[kernel.kallsyms]_') - 16] ^= 8; open('perf.data', 'wb').write(d)\"");
	assert_contains(run_ok("hytrace report"), nameless);
}

static void this_vdso_stands_in_too(UNUSED void **state)
{
	static const char source[] =
		"#include <time.h>\n"
		"int main(void) { struct timespec t; for (int i = 0; i < 2000000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &t); }";

	test_write_file("clock.c", source, strlen(source));
	run_ok("gcc -o clock clock.c && " PERF_RECORD "-B -e cpu-clock -o perf.data ./clock");
	assert_contains(run_ok("hytrace report --sort dso"), "  [vdso]\n");
	assert_lacks(run_ok("hytrace report"), "[vdso] has no build id");
	run_ok("touch -d 2000-01-01 perf.data");
	assert_contains(run_ok("hytrace report"), "[vdso] has no build id");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(leader_sampling_counts_as_in_perf),     TEST(pipes_read_as_files_do),
		TEST(injected_build_ids_are_checked),	     TEST(info_tells_of_header_and_threads),
		TEST(this_kernel_stands_in_only_for_itself), TEST(this_vdso_stands_in_too),
	};

	return RUN_TESTS(tests, argc, argv);
}
