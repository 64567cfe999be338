/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes recordings, and reads them back through `hytrace info` and stock perf. Every function fails
 * the test if something goes wrong, and all results are freed when the test ends.
 */
#pragma once

#include "support/perf_script.h"

#define RECORDING "hytrace.data"
/* The flag that records a workload's marks. */
#define MARKS "-e syscalls:sys_enter_lseek"

/* A big size, divided by $HYTRACE_TEST_SCALE for slow machines. At least 1. */
long scaled(long size);

/*
 * How long the hypervisor has kept this machine's CPUs from running, in all and in whole clock
 * ticks. That time passes, but is no thread's CPU time.
 */
long stolen_ns(void);

/* Starts a workload and waits until it says "ready". */
#define workload_start(...) workload_await(process_start(__VA_ARGS__))
struct process *workload_await(struct process *workload);

/* Starts hytrace with these arguments, and waits until nothing more can be missed. */
#define recorder_start(...) recorder_await(process_start("hytrace " __VA_ARGS__))
struct process *recorder_await(struct process *recorder);
/* Both wait for its end, which must have status 0. The second first sends it SIGINT. */
struct outcome recorder_wait(struct process *recorder);
struct outcome recorder_stop(struct process *recorder);
/* Sends it SIGSTOP, and waits until all its threads have stopped. */
void recorder_freeze(const struct process *recorder);
/*
 * Stops its thread of this name alone, in a wait for work, where it holds no lock. `wait` is a part
 * of that kernel function's name. Returns the tid, for recorder_thaw_thread().
 */
pid_t recorder_freeze_thread(const struct process *recorder, const char *name, const char *wait);
void recorder_thaw_thread(pid_t tid);
bool thread_waits_in(pid_t tid, const char *function);
/* How many perf rings it has mapped, the per-CPU track rings included. */
long recorder_rings(const struct process *recorder);
/* Waits until exactly this many threads have a ring. */
void recorder_await_rings(const struct process *recorder, long threads);

/* Polls for a condition that no event announces, and fails the test if it never holds. */
#define WAIT_UNTIL(condition)                                   \
	for (unsigned int attempt = 0; !(condition); attempt++) \
	test_pause(attempt, #condition, __FILE__, __LINE__)
void test_pause(unsigned int attempt, const char *condition, const char *file, int line);

/* `hytrace info --json`. A null reads as NULL, or as -1. */
struct recorded_thread {
	long pid, tid, ppid, exit_status, signal;
	long start_ns, end_ns, cpu_ns, samples, bridged, lost;
	const char *comm, *file, *end;
	bool preexisting;
};

struct recording {
	const char *path;
	bool finished;
	long start_ns, end_ns, cpu_ns, samples, bridged, lost;
	long lost_track, lost_notices, missed_threads;
	const char *notes; /* one a line */
	struct recorded_thread *threads;
	size_t thread_count;
};

#define recording_for_each(thread, recording)                               \
	for (const struct recorded_thread *(thread) = (recording)->threads; \
	     (thread) < (recording)->threads + (recording)->thread_count; (thread)++)

struct recording *recording_read(const char *path);
/* Runs hytrace with these arguments, and reads the finished recording from its default place. */
#define record(...) (run_ok("hytrace " __VA_ARGS__), recording_read_finished())
struct recording *recording_read_finished(void);
/* The one thread that has this tid, or this name. */
const struct recorded_thread *recording_thread(const struct recording *recording, long tid);
const struct recorded_thread *recording_named(const struct recording *recording, const char *comm);
long recording_count_named(const struct recording *recording, const char *comm);

long count_lines_with(const char *text, const char *part);
