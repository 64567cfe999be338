// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: pingpong ROUNDS. Two threads on one CPU pass a byte back and forth through pipes. */
#include <sched.h>

#include "workload.h"

static int pipes[2][2];
static long rounds;

static void *play(void *side)
{
	int from = pipes[(long)side][0], to = pipes[!side][1];
	char ball = 0;

	for (long i = 0; i < rounds; i++)
		CHECK(side ? read(from, &ball, 1) == 1 && write(to, &ball, 1) == 1
			   : write(to, &ball, 1) == 1 && read(from, &ball, 1) == 1);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;
	cpu_set_t cpus;

	CHECK(argc == 2 && !pipe(pipes[0]) && !pipe(pipes[1]));
	rounds = atol(argv[1]);
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	other = start_thread(play, 1);
	play(NULL);
	return pthread_join(other, NULL);
}
