// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests build it with -DPARSE_MS and -DNAP_MS, to make one function cheaper, or one wait longer. */
#include "../workload.h"

#ifndef PARSE_MS
#define PARSE_MS 400
#endif
#ifndef NAP_MS
#define NAP_MS 20
#endif

static volatile long sink;

static inline __attribute__((always_inline)) void grind(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink += i;
}

/* Three quarters of its time go on one line. */
static NOINLINE void parse(long ms)
{
	for (struct budget budget = budget_of_us(ms * 1000); budget_lasts(&budget);) {
		grind(150000); /* the long one */
		grind(50000);  /* the short one */
	}
}

static NOINLINE void render(long ms)
{
	for (struct budget budget = budget_of_us(ms * 1000); budget_lasts(&budget);)
		grind(100000);
}

static NOINLINE void await_reply(long ms)
{
	usleep(ms * 1000);
	sink++;
}

int main(void)
{
	parse(PARSE_MS);
	render(200);
	await_reply(NAP_MS);
	return 0;
}
