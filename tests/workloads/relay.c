// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Eight chains of tasks, in which each task starts its successor and exits. A tracer that misses
 * one task at attach misses the rest of its chain. After "ready" and a line on stdin, each chain
 * runs for 25 more tasks, which make 5 marks each as owners 0 to 199.
 *
 * usage: relay threads|processes
 */
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workload.h"

#define CHAINS 8
#define MARKED_LEGS 25

static struct {
	atomic_bool go;
	long legs[CHAINS];
	sem_t finished;
} * shared;

/* Returns whether the chain goes on. */
static int run_leg(long chain)
{
	if (!shared->go) {
		usleep(200);
		return 1;
	}
	mark_many(chain * MARKED_LEGS + shared->legs[chain], 5);
	if (++shared->legs[chain] < MARKED_LEGS)
		return 1;
	sem_post(&shared->finished);
	return 0;
}

static void *thread_leg(void *chain)
{
	if (run_leg((long)chain))
		pthread_detach(start_thread(thread_leg, (long)chain));
	return NULL;
}

static void start_process_chain(long chain)
{
	if (fork())
		return;
	while (run_leg(chain) && !fork())
		;
	_exit(0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	CHECK(shared != MAP_FAILED);
	sem_init(&shared->finished, 1, 0);
	/* Orphans stay descendants of this process, and leave no zombies. */
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	signal(SIGCHLD, SIG_IGN);
	for (long chain = 0; chain < CHAINS; chain++) {
		if (!strcmp(argv[1], "threads"))
			pthread_detach(start_thread(thread_leg, chain));
		else
			start_process_chain(chain);
	}
	checkpoint("ready");
	shared->go = 1;
	for (long chain = 0; chain < CHAINS; chain++)
		sem_wait(&shared->finished);
	return 0;
}
