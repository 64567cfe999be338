// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: waits sleep|pipe|mutex|naps|crowd|busy|idle
 *
 * - sleep: four threads sleep 500 ms each; prints the milliseconds that this took them in all
 * - pipe, mutex: the thread "waiter" blocks until the thread "releaser" lets it go
 * - naps: one thread sleeps 100 us, 1,000 times
 * - crowd: three threads on one CPU each compute for 100 ms, with sleeps in between; prints the
 *   milliseconds of CPU time that they used
 * - busy: four threads sleep 1 ms, 1,000 times each, while another computes
 * - idle: says "ready", and waits for a line
 */
#include <sched.h>
#include <sys/prctl.h>

#include "workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic long waiter_tid, measured_ns;
static int ends[2];

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static NOINLINE void *sleep_long(void *unused)
{
	long start_ns = now_ns();

	prctl(PR_SET_NAME, "sleeper");
	usleep(500000);
	measured_ns += now_ns() - start_ns;
	return unused;
}

static NOINLINE void *nap(void *unused)
{
	prctl(PR_SET_NAME, "napper");
	for (int i = 0; i < 1000; i++)
		usleep(100);
	return unused;
}

static NOINLINE void *doze(void *unused)
{
	prctl(PR_SET_NAME, "dozer");
	for (int i = 0; i < 1000; i++)
		usleep(1000);
	return unused;
}

static NOINLINE void *hog(void *unused)
{
	for (;;)
		burn_us(1000);
	return unused;
}

static NOINLINE void *compete(void *unused)
{
	prctl(PR_SET_NAME, "rival");
	for (int i = 0; i < 10; i++) {
		burn_us(10000);
		usleep(5000);
	}
	measured_ns += thread_cpu_ns();
	return unused;
}

static NOINLINE void *wait_for_release(void *uses_pipe)
{
	char byte;

	prctl(PR_SET_NAME, "waiter");
	waiter_tid = syscall(SYS_gettid);
	CHECK(uses_pipe ? read(ends[0], &byte, 1) == 1 : !pthread_mutex_lock(&mutex));
	return NULL;
}

static int is_asleep(long tid)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%ld/stat", tid);
	file = fopen(path, "r");
	CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1);
	fclose(file);
	return state == 'S';
}

static NOINLINE void *release(void *uses_pipe)
{
	pthread_t waiter;

	prctl(PR_SET_NAME, "releaser");
	pthread_mutex_lock(&mutex);
	waiter = start_thread(wait_for_release, (long)uses_pipe);
	while (!waiter_tid || !is_asleep(waiter_tid))
		usleep(1000);
	usleep(200000);
	CHECK(uses_pipe ? write(ends[1], "", 1) == 1 : !pthread_mutex_unlock(&mutex));
	pthread_join(waiter, NULL);
	return NULL;
}

static void run_threads(int count, void *(*function)(void *), long argument)
{
	pthread_t threads[4];

	for (int i = 0; i < count; i++)
		threads[i] = start_thread(function, argument);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";
	cpu_set_t one = { 0 };

	CHECK(!pipe(ends));
	if (!strcmp(mode, "sleep")) {
		run_threads(4, sleep_long, 0);
	} else if (!strcmp(mode, "pipe") || !strcmp(mode, "mutex")) {
		run_threads(1, release, !strcmp(mode, "pipe"));
	} else if (!strcmp(mode, "naps")) {
		run_threads(1, nap, 0);
	} else if (!strcmp(mode, "crowd")) {
		CPU_SET(sched_getcpu(), &one);
		CHECK(!sched_setaffinity(0, sizeof(one), &one));
		run_threads(3, compete, 0);
	} else if (!strcmp(mode, "busy")) {
		start_thread(hog, 0);
		run_threads(4, doze, 0);
	} else if (!strcmp(mode, "idle")) {
		checkpoint("ready");
	} else {
		return 2;
	}
	if (measured_ns)
		printf("%ld\n", measured_ns / 1000000);
	return 0;
}
