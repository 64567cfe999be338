// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Has io_uring's worker threads read /dev/zero for 200 ms of their CPU time, then prints the tids
 * of all its threads. Exits with 77 if the kernel offers no io_uring.
 */
#include <dirent.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>

#include "workload.h"

static long long workers_cpu_ns(void)
{
	struct timespec all;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
	return all.tv_sec * 1000000000LL + all.tv_nsec - thread_cpu_ns();
}

static void *map_part(int ring, size_t size, off_t part)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	CHECK(memory != MAP_FAILED);
	return memory;
}

int main(void)
{
	static char buffer[4 << 20];
	struct io_uring_params params = { 0 };
	int ring = syscall(SYS_io_uring_setup, 1, &params), zero = open("/dev/zero", O_RDONLY);
	struct io_uring_sqe *request;
	char *queues;
	DIR *tasks;

	if (ring < 0)
		return 77;
	queues = map_part(ring, params.sq_off.array + sizeof(__u32), IORING_OFF_SQ_RING);
	request = map_part(ring, sizeof(*request), IORING_OFF_SQES);
	*request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
					  .flags = IOSQE_ASYNC,
					  .fd = zero,
					  .addr = (unsigned long)buffer,
					  .len = sizeof(buffer) };
	while (workers_cpu_ns() < 200000000) {
		__atomic_add_fetch((__u32 *)(queues + params.sq_off.tail), 1, __ATOMIC_RELEASE);
		CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) ==
		      1);
		__atomic_add_fetch((__u32 *)(queues + params.cq_off.head), 1, __ATOMIC_RELEASE);
	}
	tasks = opendir("/proc/self/task");
	CHECK(tasks);
	for (struct dirent *entry; (entry = readdir(tasks));)
		if (entry->d_name[0] != '.')
			puts(entry->d_name);
	return 0;
}
