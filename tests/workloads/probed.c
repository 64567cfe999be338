// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: probed THREADS. Each brief thread calls a function ten times, which writes a variable
 * once.
 */
#include "workload.h"

#define CALLS 10

volatile long probed_variable;
long probed_function(long owner, long sequence);

NOINLINE long probed_function(long owner, long sequence)
{
	probed_variable = sequence;
	return -owner - 1;
}

static NOINLINE void *probed_thread(void *owner)
{
	for (long sequence = 0; sequence < CALLS; sequence++)
		probed_function((long)owner, sequence);
	return NULL;
}

int main(int argc, char **argv)
{
	for (long i = 0; argc > 1 && i < atol(argv[1]); i++)
		pthread_join(start_thread(probed_thread, i), NULL);
	return 0;
}
