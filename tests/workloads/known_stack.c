// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: known_stack THREADS MS. Each thread in turn spends MS of CPU time in outer, middle, leaf.
 */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))

static volatile unsigned long sink;
static long budget_ns;

static inline __attribute__((always_inline)) void folded_in(void)
{
	for (int i = 0; i < 100000; i++)
		sink += i;
}

static KEEP void leaf(void)
{
	folded_in();
}

static KEEP void middle(void)
{
	struct timespec used;

	do {
		leaf();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000000000 + used.tv_nsec < budget_ns);
}

static KEEP void *outer(void *result)
{
	middle();
	sink++;
	return result;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	budget_ns = atol(argv[2]) * 1000000;
	for (int i = atoi(argv[1]); i > 0; i--)
		if (pthread_create(&thread, NULL, outer, NULL) || pthread_join(thread, NULL))
			return 1;
	return 0;
}
