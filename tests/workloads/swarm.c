// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Many tasks that each do the same small job.
 *
 * usage: swarm [-wph] [-n TASKS] [-j AT_ONCE] [-m MARKS] [-c CPU_US] [-s SLEEP_US] [-o FIRST]
 *
 * - -w: say "ready" and wait for a line before starting, and "done" before exiting
 * - -p: processes, not threads
 * - -h: half-way through its marks, each thread waits for all others; say "held", wait for a line
 * - -o: the owner number of the first task's marks; each task has its own
 */
#include <stdbool.h>

#include "workload.h"

static long marks, cpu_us, sleep_us;
static bool holds;
static pthread_barrier_t barrier;

static NOINLINE void swarm_burn(void)
{
	burn_us(cpu_us);
}

static void hold(void)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

static NOINLINE void *swarm_task(void *owner)
{
	if (holds && !marks)
		hold();
	for (long sequence = 0; sequence < marks; sequence++) {
		if (holds && sequence == marks / 2)
			hold();
		mark((long)owner, sequence);
		if (sleep_us)
			usleep(sleep_us);
	}
	if (cpu_us)
		swarm_burn();
	return NULL;
}

static void run_processes(long first, long tasks, long at_once)
{
	for (long i = 0; i < tasks; i++) {
		pid_t child;

		if (i >= at_once)
			wait(NULL);
		CHECK((child = fork()) >= 0);
		if (!child) {
			swarm_task((void *)(first + i));
			_exit(0);
		}
	}
	wait_for_children();
}

static void run_threads(long first, long tasks, long at_once)
{
	pthread_t *threads = calloc(at_once, sizeof(*threads));

	CHECK(threads);
	pthread_barrier_init(&barrier, NULL, tasks + 1);
	for (long i = 0; i < tasks + at_once; i++) {
		if (holds && i == tasks) {
			pthread_barrier_wait(&barrier);
			checkpoint("held");
			pthread_barrier_wait(&barrier);
		}
		if (i >= at_once)
			pthread_join(threads[i % at_once], NULL);
		if (i < tasks)
			threads[i % at_once] = start_thread(swarm_task, first + i);
	}
	free(threads);
}

int main(int argc, char **argv)
{
	long tasks = 1, at_once = 1, first = 0;
	bool waits = false, forks = false;

	for (int flag; (flag = getopt(argc, argv, "wphn:j:m:c:s:o:")) > 0;) {
		static const char numbers[] = "njmcso";
		long *values[] = { &tasks, &at_once, &marks, &cpu_us, &sleep_us, &first };

		CHECK(flag != '?');
		waits |= flag == 'w';
		forks |= flag == 'p';
		holds |= flag == 'h';
		if (strchr(numbers, flag))
			*values[strchr(numbers, flag) - numbers] = atol(optarg);
	}
	if (holds || at_once > tasks)
		at_once = tasks;
	CHECK(at_once > 0);
	if (waits)
		checkpoint("ready");
	if (forks)
		run_processes(first, tasks, at_once);
	else
		run_threads(first, tasks, at_once);
	if (waits)
		checkpoint("done");
	return 0;
}
