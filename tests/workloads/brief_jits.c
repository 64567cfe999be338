// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Children, one after another, that each run generated code for US and name it in their JIT map.
 *
 * usage: brief_jits CHILDREN US FORMAT
 *
 * FORMAT is printf's, for the address, the size and the child's number. With 0 children it does the
 * work itself.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

static void act_as_jit(long number, long us, const char *format)
{
	/* As a JVM does, it keeps something else in the frame pointer while it counts. */
#ifdef __x86_64__
	static const unsigned char count_down[] = { 0x55, 0x31, 0xed, 0x48, 0xff,
						    0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#else
	static const unsigned int count_down[] = { 0xaa1d03e9, 0xd280001d, 0xf1000400,
						   0x54ffffe1, 0xaa0903fd, 0xd65f03c0 };
#endif
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct budget budget = budget_of_us(us);
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	CHECK(code != MAP_FAILED && fd >= 0);
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	while (budget_lasts(&budget))
		((void (*)(long))code)(200000);
	dprintf(fd, format, (unsigned long)code, sizeof(count_down), number);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	if (!atol(argv[1]))
		act_as_jit(0, atol(argv[2]), argv[3]);
	for (long i = 0; i < atol(argv[1]); i++) {
		if (!fork()) {
			act_as_jit(i, atol(argv[2]), argv[3]);
			_exit(0);
		}
		wait_for_children();
	}
	return 0;
}
