// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A small server, for the commands in the documentation. Its thread "worker" parses, allocates,
 * opens a file and sleeps, while the first thread starts children.
 *
 * usage: service [ROUNDS]. Without ROUNDS it says "worker TID" and goes on until it is killed.
 */
#include <fcntl.h>
#include <sys/prctl.h>

#include "workload.h"

static long rounds = -1;

void parse(void);

/* The pages look for samples in both it and malloc(), which does not show its caller. */
NOINLINE void parse(void)
{
	long long end_ns = thread_cpu_ns() + 3000000;

	while (thread_cpu_ns() < end_ns) {
		for (int i = 1; i < 1000; i++) {
			void *volatile memory = malloc(i);

			free(memory);
		}
	}
	burn_us(1500);
}

static NOINLINE void *work(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	if (rounds < 0)
		dprintf(STDOUT_FILENO, "worker %d\n", gettid());
	for (long i = 0; i != rounds; i++) {
		parse();
		close(open("/etc/passwd", O_RDONLY | O_CLOEXEC));
		usleep(rounds < 0 ? 30000 : 100);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	if (argc > 1)
		rounds = atol(argv[1]);
	worker = start_thread(work, 0);
	do {
		if (!fork())
			_exit(0);
		wait_for_children();
	} while (rounds < 0 && !usleep(50000));
	return pthread_join(worker, NULL);
}
