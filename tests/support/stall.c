// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/stall.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"

#define STEP_US 5000
/* Less than this is a late timer. */
#define SHORTEST_STALL_NS (10 * NS_PER_MS)
#define MOST_STALLS 256

struct cpu_watch {
	pthread_t thread;
	bool stop_asked;
	size_t count;
	struct {
		long from_ns, to_ns;
	} stalls[MOST_STALLS];
};

struct stalls {
	size_t count;
	struct cpu_watch cpus[];
};

static void *watch_cpu(void *argument)
{
	struct cpu_watch *watch = argument;
	long last_ns = clock_now_ns();

	while (!__atomic_load_n(&watch->stop_asked, __ATOMIC_RELAXED) &&
	       watch->count < MOST_STALLS) {
		long due_ns = last_ns + STEP_US * NS_PER_US;

		usleep(STEP_US);
		last_ns = clock_now_ns();
		if (last_ns - due_ns < (long)SHORTEST_STALL_NS)
			continue;
		watch->stalls[watch->count].from_ns = due_ns;
		watch->stalls[watch->count++].to_ns = last_ns;
	}
	return NULL;
}

static bool start_on(int cpu, struct cpu_watch *watch)
{
	pthread_attr_t attributes;
	cpu_set_t one = { 0 };
	int error;

	CPU_SET(cpu, &one);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(one), &one);
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
	pthread_attr_setschedparam(&attributes, &(struct sched_param){ .sched_priority = 99 });
	error = pthread_create(&watch->thread, &attributes, watch_cpu, watch);
	pthread_attr_destroy(&attributes);
	if (error)
		print_message("cannot watch CPU %d for stalls: %s\n", cpu, strerror(error));
	return !error;
}

struct stalls *stalls_watch(void)
{
	struct stalls *stalls;
	cpu_set_t allowed;

	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	stalls = calloc(1, sizeof(*stalls) + CPU_COUNT(&allowed) * sizeof(*stalls->cpus));
	assert_non_null(stalls);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			stalls->count += start_on(cpu, &stalls->cpus[stalls->count]);
	return stalls;
}

/* Only now does the test own the memory: one that fails earlier leaves the threads running. */
void stalls_stop(struct stalls *stalls)
{
	for (size_t i = 0; i < stalls->count; i++)
		__atomic_store_n(&stalls->cpus[i].stop_asked, true, __ATOMIC_RELAXED);
	for (size_t i = 0; i < stalls->count; i++)
		pthread_join(stalls->cpus[i].thread, NULL);
	test_keep(stalls);
}

static long stalled_ns(const struct cpu_watch *watch, long from_ns, long to_ns)
{
	long sum_ns = 0;

	for (size_t i = 0; i < watch->count; i++) {
		long start_ns = MAX(watch->stalls[i].from_ns, from_ns);
		long end_ns = MIN(watch->stalls[i].to_ns, to_ns);

		sum_ns += MAX(end_ns - start_ns, 0);
	}
	return sum_ns;
}

long stalls_between(const struct stalls *stalls, long from_ns, long to_ns)
{
	long most_ns = 0;

	for (size_t i = 0; i < stalls->count; i++)
		most_ns = MAX(most_ns, stalled_ns(&stalls->cpus[i], from_ns, to_ns));
	return most_ns;
}

long stalls_total_ns(const struct stalls *stalls)
{
	long sum_ns = 0;

	for (size_t i = 0; i < stalls->count; i++)
		sum_ns += stalled_ns(&stalls->cpus[i], 0, INT64_MAX);
	return sum_ns;
}
