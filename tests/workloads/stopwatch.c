// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: stopwatch FILE COMMAND...
 *
 * Runs the command, and appends a line to the file: its wall time and CPU time in milliseconds, and
 * its peak resident memory in MiB. The last two take in the children that it waited for.
 */
#include <sys/resource.h>

#include "workload.h"

static double milliseconds(struct timeval time)
{
	return time.tv_sec * 1e3 + time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
	struct timespec start, end;
	struct rusage usage;
	pid_t child;
	int status;
	FILE *file;

	CHECK(argc > 2);
	clock_gettime(CLOCK_MONOTONIC, &start);
	CHECK((child = fork()) >= 0);
	if (!child)
		CHECK(!execvp(argv[2], argv + 2));
	CHECK(wait4(child, &status, 0, &usage) == child);
	clock_gettime(CLOCK_MONOTONIC, &end);
	CHECK(file = fopen(argv[1], "a"));
	fprintf(file, "%.1f %.1f %.1f\n",
		(end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6,
		milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime),
		usage.ru_maxrss / 1024.0);
	CHECK(!fclose(file));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
