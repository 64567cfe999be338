// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What runs inside the tests' containers and cgroups.
 *
 * usage: tenant idle | marks OWNER COUNT | burn US | spawn PATH TASKS MARKS | memfd PATH US
 *	       | into CGROUP | rounds THREADS | jit | remap COUNT
 */
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "workload.h"

#define ROUND_MARKS 50

static NOINLINE void tenant_burn(long us)
{
	burn_us(us);
}

static void spawn(char *path, long tasks, char *marks)
{
	for (long i = 0; i < tasks; i++) {
		char owner[24];

		snprintf(owner, sizeof(owner), "%ld", i);
		if (!fork())
			_exit(execl(path, path, "marks", owner, marks, NULL));
		wait_for_children();
	}
}

static void run_from_memory(const char *path, char *us)
{
	int from = open(path, O_RDONLY), fd = memfd_create("tenant", 0);

	while (sendfile(fd, from, NULL, 1 << 20) > 0)
		;
	if (!fork())
		_exit(fexecve(fd, (char *[]){ "tenant", "burn", us, NULL }, environ));
	wait_for_children();
	checkpoint("done");
}

static void be_born_in(const char *cgroup)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = open(cgroup, O_RDONLY | O_DIRECTORY) };
	long child = syscall(SYS_clone3, &args, sizeof(args));

	CHECK(child >= 0);
	mark_many(child ? 999 : 0, 10);
	wait_for_children();
}

static pthread_barrier_t barrier;

/* Only the second round's marks have the thread's own number. */
static void *mark_in_rounds(void *owner)
{
	for (int round = 0; round < 3; round++) {
		pthread_barrier_wait(&barrier);
		mark_many(round == 1 ? (long)owner : 999, ROUND_MARKS);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void run_rounds(long threads)
{
	pthread_barrier_init(&barrier, NULL, threads + 1);
	for (long i = 0; i < threads; i++)
		start_thread(mark_in_rounds, i);
	for (int round = 0; round < 3; round++) {
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
		checkpoint("round");
	}
}

static void run_generated(const char *name, int map_fd)
{
#ifdef __x86_64__
	static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
	static const unsigned int count_down[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long long end_ns = thread_cpu_ns() + 150000000;

	CHECK(code != MAP_FAILED);
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	while (thread_cpu_ns() < end_ns)
		((void (*)(long))code)(1000000);
	dprintf(map_fd, "%lx %zx %s\n", (unsigned long)code, sizeof(count_down), name);
}

/*
 * The last entry is written just before the exit. If the map cannot be made, it runs all the same.
 */
static void act_as_jit(void)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0644);
	run_generated("early_jitted", fd);
	run_generated("late_jitted", fd);
}

static void remap(long count)
{
	for (long sequence = 0; sequence < count; sequence++) {
		mark(0, sequence);
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       4096);
	}
}

int main(int argc, char **argv)
{
	const char *job = argc > 1 ? argv[1] : "";

	if (!strcmp(job, "idle"))
		pause();
	else if (!strcmp(job, "marks") && argc == 4)
		mark_many(atol(argv[2]), atol(argv[3]));
	else if (!strcmp(job, "burn") && argc == 3)
		tenant_burn(atol(argv[2]));
	else if (!strcmp(job, "spawn") && argc == 5)
		spawn(argv[2], atol(argv[3]), argv[4]);
	else if (!strcmp(job, "memfd") && argc == 4)
		run_from_memory(argv[2], argv[3]);
	else if (!strcmp(job, "into") && argc == 3)
		be_born_in(argv[2]);
	else if (!strcmp(job, "rounds") && argc == 3)
		run_rounds(atol(argv[2]));
	else if (!strcmp(job, "remap") && argc == 3)
		remap(atol(argv[2]));
	else if (!strcmp(job, "jit"))
		act_as_jit();
	else
		return 2;
	return 0;
}
