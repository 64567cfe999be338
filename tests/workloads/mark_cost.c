// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: mark_cost [CALLS]
 *
 * Prints the nanoseconds that a mark takes, that many calls deep: the lower quartile of many short
 * tries.
 */
#include "workload.h"

#define TRIES 500
#define MARKS 1000

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static NOINLINE void mark_below(long calls)
{
	if (calls > 1)
		mark_below(calls - 1);
	else
		mark_many(0, MARKS);
}

int main(int argc, char **argv)
{
	int costs_ns[TRIES];

	for (int i = 0; i < TRIES; i++) {
		long long start_ns = thread_cpu_ns();

		mark_below(argc > 1 ? atol(argv[1]) : 1);
		costs_ns[i] = (thread_cpu_ns() - start_ns) / MARKS;
	}
	qsort(costs_ns, TRIES, sizeof(*costs_ns), compare);
	printf("%d\n", costs_ns[TRIES / 4]);
	return 0;
}
