// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A child makes marks and dies of SIGSEGV among flooding siblings, which go on until stdin closes.
 */
#include <signal.h>
#include <sys/resource.h>

#include "workload.h"

static NOINLINE void crasher_doomed(void)
{
	burn_us(30000);
	mark_many(0, 100);
	raise(SIGSEGV);
}

int main(void)
{
	pid_t siblings[2], child;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	for (int i = 0; i < 2; i++)
		if (!(siblings[i] = fork()))
			mark_many(1 + i, 1L << 40);
	if (!(child = fork()))
		crasher_doomed();
	waitpid(child, NULL, 0);
	checkpoint("crashed");
	kill(siblings[0], SIGTERM);
	kill(siblings[1], SIGTERM);
	wait_for_children();
	return 0;
}
