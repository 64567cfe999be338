// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: diver OWNER
 * For each number on stdin, makes that many marks at the bottom of a deep stack, and says "ok".
 */
#include "workload.h"

#define DEPTH 100

static long owner, sequence;

static NOINLINE void dive(int depth, long count)
{
	volatile char frame[400];

	frame[0] = 0;
	if (depth)
		dive(depth - 1, count);
	while (!depth && count--)
		mark(owner, sequence++ + frame[0]);
}

int main(int argc, char **argv)
{
	char line[32];

	CHECK(argc == 2);
	owner = atol(argv[1]);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		dive(DEPTH, atol(line));
		puts("ok");
	}
	return 0;
}
