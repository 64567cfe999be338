/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared by the workloads that the recorder's tests trace. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

#define CHECK(condition)                    \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			exit(99);           \
		}                           \
	} while (0)

/* A mark is lseek(-1, sequence, owner), which syscalls:sys_enter_lseek shows by value. */
static inline void mark(long owner, long sequence)
{
	syscall(SYS_lseek, -1, sequence, owner);
}

static inline void mark_many(long owner, long count)
{
	for (long sequence = 0; sequence < count; sequence++)
		mark(owner, sequence);
}

static inline long long thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define LONGEST_STEP_NS 1000000

/*
 * CPU time to be spent in short steps. Where a hypervisor hides that it took the CPU away, the
 * clock leaps over time in which no sample could be taken. Such a leap counts as one long step.
 */
struct budget {
	long long left_ns, clock_ns;
};

static inline struct budget budget_of_us(long us)
{
	return (struct budget){ us * 1000LL, thread_cpu_ns() };
}

static inline bool budget_lasts(struct budget *budget)
{
	long long step_ns = thread_cpu_ns() - budget->clock_ns;

	budget->clock_ns += step_ns;
	budget->left_ns -= step_ns < LONGEST_STEP_NS ? step_ns : LONGEST_STEP_NS;
	return budget->left_ns > 0;
}

/* Inlined, so that the time is charged to the caller. */
static inline __attribute__((always_inline)) void burn_us(long us)
{
	for (struct budget budget = budget_of_us(us); budget_lasts(&budget);)
		for (volatile int i = 0; i < 10000; i++)
			;
}

/* Says a word, and waits for a line on stdin or its end. */
static inline void checkpoint(const char *word)
{
	char character;

	printf("%s\n", word);
	fflush(stdout);
	while (read(STDIN_FILENO, &character, 1) == 1 && character != '\n')
		;
}

static inline pthread_t start_thread(void *(*function)(void *), long argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 * 1024);
	CHECK(!pthread_create(&thread, &attributes, function, (void *)argument));
	pthread_attr_destroy(&attributes);
	return thread;
}

static inline void wait_for_children(void)
{
	while (wait(NULL) > 0)
		;
}
