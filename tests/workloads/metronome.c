// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Wakes again and again at a real-time priority, and so interrupts whatever else is on its CPU, to
 * make one mark.
 *
 * usage: metronome CROWD
 *
 * It has two threads, and says "ready". The marks begin at the first line on stdin. At each line in
 * turn, CROWD idle threads start ("came") or end ("went"). At the end of stdin it says "marks
 * COUNT".
 */
#include <sched.h>
#include <semaphore.h>

#include "workload.h"

#define BEAT_US 1000

static sem_t started, dismissed;
static _Atomic bool is_over;

static void *stand_by(void *unused)
{
	sem_wait(&dismissed);
	return unused;
}

static void *conduct(void *size)
{
	pthread_t *crowd = calloc((long)size, sizeof(*crowd));
	char line[16];

	CHECK(crowd);
	for (bool comes = true; fgets(line, sizeof(line), stdin); comes = !comes) {
		sem_post(&started);
		for (long i = 0; i < (long)size; i++)
			if (comes)
				crowd[i] = start_thread(stand_by, 0);
			else
				sem_post(&dismissed);
		for (long i = 0; !comes && i < (long)size; i++)
			pthread_join(crowd[i], NULL);
		puts(comes ? "came" : "went");
	}
	free(crowd);
	is_over = true;
	sem_post(&started);
	return NULL;
}

int main(int argc, char **argv)
{
	long marks = 0;

	CHECK(argc == 2);
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&started, 0, 0);
	sem_init(&dismissed, 0, 0);
	start_thread(conduct, atol(argv[1]));
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	puts("ready");
	sem_wait(&started);
	for (; !is_over; usleep(BEAT_US))
		mark(0, marks++);
	printf("marks %ld\n", marks);
	return 0;
}
