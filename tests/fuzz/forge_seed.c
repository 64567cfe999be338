// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a small recording with every kind of event, as DIR/hytrace.data. */
#include "perfdata/layout.h"
#include "support/forge.h"
#include "support/forge_perf.h"

#define MS 1000000ULL

static void add_samples(uint32_t tid, uint64_t time)
{
	const uint64_t *stack = STACK(KERNEL(0), USER(1), USER(0));

	SAMPLE(FORGED_CLOCK, 10, tid, .time = time, .period = MS, .stack = stack);
	SAMPLE(FORGED_FAULTS, 10, tid, .time = time + 1, .stack = STACK(USER(1)));
	SAMPLE(FORGED_ENTER_LSEEK, 10, tid, .time = time + 2, RAW(forged_syscall, 8, { 3, 4, 1 }));
	SAMPLE(FORGED_EXIT_LSEEK, 10, tid, .time = time + 3, RAW(forged_syscall, 8, { -9 }));
	SAMPLE(FORGED_RAW_ENTER, 10, tid, .time = time + 4, RAW(forged_syscall, 9, { 0, 4096, 3 }));
	SAMPLE(FORGED_RAW_EXIT, 10, tid, .time = time + 5, RAW(forged_syscall, 9, { 0 }));
	SAMPLE(FORGED_WAKER, 10, tid, .time = time + MS, .stack = stack,
	       RAW(forged_waker, tid, 10, 10, 1, "app"));
	SAMPLE(FORGED_OFF_CPU, 10, tid, .time = time + 2 * MS, .period = MS + 9, .address = 1000,
	       .stack = stack);
}

int main(int argc, char **argv)
{
	if (argc != 2 || test_setup(NULL))
		return 2;
	forge_begin(true);
	forge_kernel(NAMES("schedule"));
	forge_process(10, "app", NAMES("main", "_ZN3app4workEv"));
	synth_task(&forged, PERF_RECORD_FORK, 0, 10, 10, forge_at(10, 11, 2 * MS));
	synth_task(&forged, PERF_RECORD_EXIT, 0, 10, 10, forge_at(10, 11, 8 * MS));
	synth_comm(&forged, "next", PERF_RECORD_MISC_COMM_EXEC, forge_at(10, 10, 9 * MS));
	forge_file("track");
	add_samples(10, MS);
	forge_file("10");
	add_samples(11, 4 * MS);
	synth_lost_samples(&forged, 3, forge_at(10, 11, 7 * MS));
	forge_file("11");
	forge_life(10, 10, "app", 1, 10 * MS, MS);
	forge_life(10, 11, "app", 2 * MS, 8 * MS, MS);
	forge_perf_group("group.pipe", false);
	forge_perf_deferred("deferred.pipe");
	forge_perf_off_cpu("off-cpu.pipe");
	forge_perf_calls("calls.pipe", 2);
	forge_perf_strangers("strangers.pipe");
	run_ok("cp -r " RECORDING_DEFAULT_PATH " *.pipe '%s'", argv[1]);
	return !!test_teardown(NULL);
}
