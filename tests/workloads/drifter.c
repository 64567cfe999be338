// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A program whose maps, names and shares of the CPU change over time.
 *
 * usage: drifter plugins COUNT EVEN.so ODD.so   makes each mark in a library loaded for it
 *        drifter fresh COUNT     maps and unmaps code at COUNT new addresses, for each line of
 * input drifter names           a thread is "early", then "late", and then forks drifter shares
 * COUNT    "gone" makes 100 marks; then "busy" makes 9 for each one of "calm"
 */
#include <dlfcn.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workload.h"

#define PAGE_SIZE_ANYWHERE 65536
#define MAPS_AT_ONCE 50

static void mark_in_plugins(long count, char **paths)
{
	for (long sequence = 0; sequence < count; sequence++) {
		void *plugin = dlopen(paths[sequence % 2], RTLD_NOW);

		CHECK(plugin);
		((void (*)(long))dlsym(plugin, "plugin_mark"))(sequence);
		dlclose(plugin);
		if (sequence % MAPS_AT_ONCE == 0)
			usleep(1000);
	}
}

static void map_afresh(long count)
{
	char *at = (char *)0x1000000000;

	for (long round = 0; getchar() == '\n'; round++) {
		for (long i = 0; i < count; i++, at += PAGE_SIZE_ANYWHERE) {
			CHECK(mmap(at, 1, PROT_READ | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == at);
			munmap(at, 1);
			if (i % MAPS_AT_ONCE == 0)
				usleep(500);
		}
		mark(0, round);
		puts("round");
		fflush(stdout);
	}
}

static void *change_names(void *unused)
{
	prctl(PR_SET_NAME, "early");
	mark(1, 0);
	prctl(PR_SET_NAME, "late");
	mark(1, 1);
	if (fork()) {
		wait_for_children();
		return unused;
	}
	mark(2, 0);
	checkpoint("forked");
	mark(2, 1);
	_exit(0);
}

static sem_t turns[2];
static long rounds;

static void *mark_in_turns(void *is_calm)
{
	long me = (long)is_calm;

	prctl(PR_SET_NAME, me ? "calm" : "busy");
	for (long round = 0; round < rounds; round++) {
		sem_wait(&turns[me]);
		mark_many(me, me ? 1 : 9);
		if (me && round % 20 == 0)
			usleep(1000);
		sem_post(&turns[!me]);
	}
	return NULL;
}

static void *mark_and_go(void *unused)
{
	prctl(PR_SET_NAME, "gone");
	mark_many(2, 100);
	return unused;
}

static void share_unevenly(long count)
{
	pthread_t busy;

	pthread_join(start_thread(mark_and_go, 0), NULL);
	rounds = count / 10;
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	busy = start_thread(mark_in_turns, 0);
	pthread_join(start_thread(mark_in_turns, 1), NULL);
	pthread_join(busy, NULL);
}

int main(int argc, char **argv)
{
	const char *job = argc > 1 ? argv[1] : "";

	if (!strcmp(job, "plugins") && argc == 5)
		mark_in_plugins(atol(argv[2]), argv + 3);
	else if (!strcmp(job, "fresh") && argc == 3)
		map_afresh(atol(argv[2]));
	else if (!strcmp(job, "names"))
		pthread_join(start_thread(change_names, 0), NULL);
	else if (!strcmp(job, "shares") && argc == 3)
		share_unevenly(atol(argv[2]));
	else
		return 2;
	return 0;
}
