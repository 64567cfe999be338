// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: crunch MILLIONS. One thread does that many steps of arithmetic, and nothing else. */
#include "workload.h"

int main(int argc, char **argv)
{
	unsigned long value = 1;

	CHECK(argc == 2);
	for (long left = atol(argv[1]) * 1000000; left > 0; left--)
		value = (value ^ value >> 29) * 0x9e3779b97f4a7c15UL;
	return !value;
}
