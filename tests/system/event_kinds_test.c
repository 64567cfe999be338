// SPDX-License-Identifier: GPL-2.0-or-later
/* Events whose plain reading would be wrong: a hybrid CPU's, a 32-bit program's, and nanoseconds.
 */
#include <unistd.h>

#include "support/recording.h"

/* Each made-up PMU is the software one, so that it can really sample. CPU 0 is the only P-core. */
#define ON_HYBRID                                                                             \
	"unshare -m sh -ec 'cd /sys/bus/event_source; mount -t tmpfs t devices; cd devices; " \
	"mkdir cpu_core cpu_atom; echo 1 | tee cpu_core/type >cpu_atom/type; "                \
	"echo 0 >cpu_core/cpus; echo 1-2,3-4095 >cpu_atom/cpus; cd \"$0\"; exec \"$@\"' \"$PWD\" "

static long samples_of(const char *event, int cpu)
{
	run_ok(ON_HYBRID "taskset -c %d hytrace -e %s -- swarm -n 1 -c 100000", cpu, event);
	return recording_read_finished()->samples;
}

static void a_pmu_samples_its_own_cpus(UNUSED void **state)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		test_skip_without("a second CPU");
	assert_true(samples_of("cpu_core/config=0/", 0) >= 50);
	assert_int_equal(samples_of("cpu_core/config=0/", 1), 0);
	assert_true(samples_of("cpu_atom/config=0/", 1) >= 50);
	assert_int_equal(samples_of("cpu_atom/config=0/", 0), 0);
}

static void a_raw_code_needs_its_pmu_on_a_hybrid_cpu(UNUSED void **state)
{
	struct outcome outcome = run(ON_HYBRID "hytrace -e r1a8 -- true");

	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, "cpu_core/config=0x1a8/");
}

static void a_32_bit_program_gets_advice_that_works(UNUSED void **state)
{
	/* getpid(), then exit(0). */
	if (run("echo '.globl _start; _start: mov $20, %%eax; int $0x80; mov $1, %%eax; "
		"xor %%ebx, %%ebx; int $0x80' | as --32 -o p.o && ld -m elf_i386 -o p p.o && ./p")
		    .status)
		test_skip_without("32-bit x86 programs");
	assert_contains(record("-e 'syscalls:*' -- ./p")->notes, "-e 'raw_syscalls:*'");
	assert_lacks(record("-e 'syscalls:*' -- true")->notes, "32-bit");
	assert_lacks(record("-e 'raw_syscalls:*' -- ./p")->notes, "32-bit");
	assert_int_equal(perf_script_count(RECORDING, "-F trace:event,trace", "sys_enter: NR 20 "),
			 1);
}

#define RUNTIME "-e sched:sched_stat_runtime"
#define WORK " -- swarm -n 1 -c 100000"

/* The scheduler also updates a thread's time from other CPUs, and those hits are not its own. */
static void scheduler_statistics_count_nanoseconds(UNUSED void **state)
{
	long counted = atol(run_ok("hytrace stat -q " RUNTIME WORK
				   " 2>&1 | awk '/sched_stat/ { gsub(\",\", \"\"); print $1 }'"));

	assert_true(counted > 1000000);
	record(RUNTIME WORK);
	assert_string_equal(
		run_ok("perf script -i " RECORDING " -F trace:period,trace | "
		       "awk '{ n++; wrong += !index($0, \"runtime=\" $1 \" \") } END { print (n > 0), wrong }'"),
		"1 0\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_pmu_samples_its_own_cpus),
		TEST(a_raw_code_needs_its_pmu_on_a_hybrid_cpu),
		TEST(a_32_bit_program_gets_advice_that_works),
		TEST(scheduler_statistics_count_nanoseconds),
	};

	return RUN_TESTS(tests, argc, argv);
}
