// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two threads that switch as often as they can, with a mark at each turn, as owners 0 and 1. They
 * start at the first line on stdin, pause at the second, and at the third make 100 more marks each.
 * Then it prints "made" and how many marks each has made.
 */
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "workload.h"

#define LATE_MARKS 100

static sem_t turns[2], finale;
static atomic_long last_turn = -1, turns_played;
static atomic_bool pausing;

static void *play(void *argument)
{
	long owner = (long)argument, sequence = 0;

	do {
		sem_wait(&turns[owner]);
		mark(owner, sequence);
		if (!owner && pausing)
			last_turn = sequence;
		turns_played++;
		sem_post(&turns[!owner]);
	} while (sequence++ != last_turn);
	sem_wait(&finale);
	for (long i = 0; i < LATE_MARKS; i++)
		mark(owner, sequence++);
	return NULL;
}

int main(void)
{
	pthread_t players[2];
	cpu_set_t one_cpu;

	/* On one CPU, every turn is a switch. */
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	CHECK(!sched_setaffinity(0, sizeof(one_cpu), &one_cpu));
	sem_init(&finale, 0, 0);
	for (long owner = 0; owner < 2; owner++) {
		sem_init(&turns[owner], 0, 0);
		players[owner] = start_thread(play, owner);
	}
	checkpoint("ready");
	sem_post(&turns[0]);
	checkpoint("playing");
	pausing = 1;
	checkpoint("paused");
	for (long owner = 0; owner < 2; owner++)
		sem_post(&finale);
	for (long owner = 0; owner < 2; owner++)
		pthread_join(players[owner], NULL);
	printf("made %ld\n", turns_played / 2 + LATE_MARKS);
	return 0;
}
