// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The program that `make demo` traces. Once its stdin ends, it forks three bakers, one after
 * another. Each kneads in two threads, then forks an oven. The last oven fails.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BAKERS 3
#define KNEADERS 2
#define NOINLINE __attribute__((noinline))

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void work_ms(long ms)
{
	for (long end_ms = cpu_ms() + ms; cpu_ms() < end_ms;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static NOINLINE void *knead(void *unused)
{
	prctl(PR_SET_NAME, "kneader");
	work_ms(100);
	return unused;
}

static NOINLINE int bake(int batch)
{
	work_ms(60);
	return batch == BAKERS ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void in_child(const char *name, int (*job)(int), int batch)
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NAME, name);
		_exit(job(batch));
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

static NOINLINE int make_batch(int batch)
{
	pthread_t kneaders[KNEADERS];

	for (int i = 0; i < KNEADERS; i++)
		if (pthread_create(&kneaders[i], NULL, knead, NULL))
			return EXIT_FAILURE;
	for (int i = 0; i < KNEADERS; i++)
		pthread_join(kneaders[i], NULL);
	in_child("oven", bake, batch);
	return EXIT_SUCCESS;
}

int main(void)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	for (int batch = 1; batch <= BAKERS; batch++)
		in_child("baker", make_batch, batch);
	return EXIT_SUCCESS;
}
