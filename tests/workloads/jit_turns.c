// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT that puts one function after another at the same address, as lines on stdin tell it. It
 * names itself after the function that it runs, so each sample shows which name is right.
 *
 * usage: jit_turns map|dump
 *
 * - load NAME US: generates NAME, and runs it
 * - move NAME US: runs NAME, the last function, at another address. Only with a dump.
 * - hide NAME US: generates NAME and runs it, but writes no name down
 * - fork NAME US: a child runs NAME, the last function, once the parent has done the next line
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workload.h"

#ifdef __x86_64__
static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
static const unsigned int count_down[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
/* The same in every process, so that one's names would fit another's code. */
#define CODE ((char *)0x200000000)
#define MOVED (CODE + 64)

static int fd;
static bool is_dump;

static void write_record(uint32_t id, const uint64_t *fields, size_t count, const char *name)
{
	size_t name_size = name ? strlen(name) + 1 : 0;
	struct {
		uint32_t id, size;
		uint64_t time;
		uint32_t pid, tid;
		char rest[256];
	} record = { id,       24 + 8 * count + name_size + (name ? sizeof(count_down) : 0),
		     0,	       getpid(),
		     gettid(), "" };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	record.time = now.tv_sec * 1000000000ULL + now.tv_nsec;
	memcpy(record.rest, fields, 8 * count);
	memcpy(record.rest + 8 * count, name ?: "", name_size);
	CHECK(write(fd, &record, record.size) == record.size);
}

/* As CPython does, it appends to any map that is there. */
static void open_file(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[32];

	snprintf(path, sizeof(path), is_dump ? "/tmp/jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	fd = open(path, O_RDWR | O_CREAT | (is_dump ? O_TRUNC : O_APPEND), 0644);
	CHECK(fd >= 0);
	if (!is_dump)
		return;
	CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	CHECK(write(fd, header, sizeof(header)) == sizeof(header));
}

static void run(char *code, const char *name, long us)
{
	prctl(PR_SET_NAME, name);
	for (struct budget budget = budget_of_us(us); budget_lasts(&budget);)
		((void (*)(long))code)(200000);
}

int main(int argc, char **argv)
{
	uint64_t start = (uintptr_t)CODE, moved = (uintptr_t)MOVED, size = sizeof(count_down);
	char verb[8], name[16];
	int gate[2] = { -1, -1 };
	long us;

	is_dump = argc > 1 && !strcmp(argv[1], "dump");
	open_file();
	CHECK(mmap(CODE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == CODE);
	memcpy(CODE, count_down, size);
	memcpy(MOVED, count_down, size);
	__builtin___clear_cache(CODE, MOVED + size);
	while (scanf("%7s %15s %ld", verb, name, &us) == 3) {
		if (!strcmp(verb, "fork")) {
			CHECK(!pipe(gate));
			if (fork())
				continue;
			CHECK(read(gate[0], verb, 1) == 1);
			run(CODE, name, us);
			_exit(0);
		}
		if (!strcmp(verb, "move"))
			write_record(1, (uint64_t[]){ moved, start, moved, size, 0 }, 5, NULL);
		else if (!strcmp(verb, "load") && is_dump)
			write_record(0, (uint64_t[]){ start, start, size, 0 }, 4, name);
		else if (!strcmp(verb, "load"))
			dprintf(fd, "%lx %lx %s\n", start, size, name);
		run(strcmp(verb, "move") ? CODE : MOVED, name, us);
		CHECK(gate[1] < 0 || write(gate[1], "", 1) == 1);
		printf("ran %s\n", name);
		fflush(stdout);
	}
	wait_for_children();
	return 0;
}
