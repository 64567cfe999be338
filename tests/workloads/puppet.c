// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Does what each line of stdin tells it, and answers "ok". It starts with two threads and says
 * "ready HELPER_TID". A line that starts with @ is for the helper thread.
 *
 * - marks OWNER FROM COUNT
 * - burn MICROSECONDS
 * - threads OWNER COUNT: that many threads, each with 10 marks and its own owner
 * - forks OWNER COUNT: the same with processes
 * - child OWNER: forks a child, which makes 10 marks on `release`
 * - name TEXT, open PATH, exec PATH, exit STATUS
 */
#include <fcntl.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "workload.h"

#define BATCH 16

static char line[4096];
static sem_t asked, answered;
static pid_t helper_tid;
static int release_fd = -1;

static NOINLINE void puppet_marks(long owner, long from, long count)
{
	for (long sequence = from; sequence < from + count; sequence++)
		mark(owner, sequence);
}

static NOINLINE void puppet_burn(long us)
{
	burn_us(us);
}

static void *ten_marks(void *owner)
{
	mark_many((long)owner, 10);
	return NULL;
}

/* In batches, since on a loaded machine every wait for a thread costs a time slice. */
static void run_markers(long owner, long count)
{
	pthread_t batch[BATCH];

	while (count) {
		int started = 0;

		for (; count && started < BATCH; count--)
			batch[started++] = start_thread(ten_marks, owner++);
		while (started--)
			pthread_join(batch[started], NULL);
	}
}

/* The child starts once the returned descriptor is closed. */
static int fork_marker(long owner)
{
	int gate[2];
	pid_t child;

	CHECK(!pipe(gate));
	CHECK((child = fork()) >= 0);
	if (!child) {
		close(gate[1]);
		CHECK(!read(gate[0], line, 1));
		ten_marks((void *)owner);
		_exit(0);
	}
	close(gate[0]);
	return gate[1];
}

static void release(int gate)
{
	close(gate);
	wait(NULL);
}

static NOINLINE void obey(const char *command)
{
	long a, b, c;

	if (sscanf(command, "marks %ld %ld %ld", &a, &b, &c) == 3) {
		puppet_marks(a, b, c);
	} else if (sscanf(command, "burn %ld", &a) == 1) {
		puppet_burn(a);
	} else if (sscanf(command, "threads %ld %ld", &a, &b) == 2) {
		run_markers(a, b);
	} else if (sscanf(command, "forks %ld %ld", &a, &b) == 2) {
		while (b--)
			release(fork_marker(a++));
	} else if (sscanf(command, "child %ld", &a) == 1) {
		release_fd = fork_marker(a);
	} else if (!strcmp(command, "release")) {
		release(release_fd);
	} else if (!strncmp(command, "name ", 5)) {
		prctl(PR_SET_NAME, command + 5);
	} else if (!strncmp(command, "open ", 5)) {
		CHECK(syscall(SYS_openat, AT_FDCWD, command + 5, O_RDONLY, 0) < 0);
	} else if (!strncmp(command, "exec ", 5)) {
		CHECK(!execl(command + 5, command + 5, NULL));
	} else {
		CHECK(sscanf(command, "exit %ld", &a) == 1);
		exit(a);
	}
}

static void *help(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	helper_tid = gettid();
	while (!sem_post(&answered) && !sem_wait(&asked))
		obey(line + 1);
	return unused;
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&asked, 0, 0);
	sem_init(&answered, 0, 0);
	start_thread(help, 0);
	sem_wait(&answered);
	printf("ready %d\n", helper_tid);
	while (fgets(line, sizeof(line), stdin)) {
		*strchrnul(line, '\n') = '\0';
		if (line[0] == '@') {
			sem_post(&asked);
			sem_wait(&answered);
		} else {
			obey(line);
		}
		puts("ok");
	}
	return 0;
}
