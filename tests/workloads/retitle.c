// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes a title over its arguments, says "titled", and waits for a line. Then a child works
 * briefly.
 *
 * usage: retitle blank|careless
 *
 * - blank: as PostgreSQL and nginx do, it clears the environment's room too, and runs on into that
 * - careless: it fills the arguments' room to the last byte, which joins the environment on
 */
#include "workload.h"

#define TITLE "retitle: a worker with a title that is longer than its arguments were"

int main(int argc, char **argv, char **environment)
{
	char *end = argv[argc - 1] + strlen(argv[argc - 1]) + 1;

	if (argc != 2)
		return 2;
	if (!strcmp(argv[1], "careless")) {
		memset(argv[0], 'x', end - argv[0]);
	} else {
		for (; *environment; environment++)
			end = *environment + strlen(*environment) + 1;
		CHECK(end - argv[0] > (long)sizeof(TITLE));
		memset(argv[0], 0, end - argv[0]);
		memcpy(argv[0], TITLE, sizeof(TITLE));
	}
	checkpoint("titled");
	if (!fork())
		burn_us(5000);
	wait_for_children();
	return 0;
}
