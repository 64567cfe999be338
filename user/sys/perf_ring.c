// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/perf_ring.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/privilege.h"

/* Clearing this much takes about as long as a fork. */
#define LARGEST_QUICK_RING (8 * MIB)

static int protection(bool overwrites)
{
	return PROT_READ | (overwrites ? 0 : PROT_WRITE);
}

int perf_ring_init(struct perf_ring *ring, int perf_fd, size_t size, bool overwrites)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, page + size, protection(overwrites), MAP_SHARED, perf_fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ .control = (void *)memory,
				    .data = memory + page,
				    .size = size };
	return 0;
}

/* In a child, which stops once the ring exists. Another thread may have held any lock of libc's. */
static _Noreturn void allocate(pid_t parent, int perf_fd, size_t size, int prot)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setpriority(PRIO_PROCESS, 0, 0);
	if (getppid() == parent &&
	    syscall(SYS_mmap, NULL, getpagesize() + size, prot, MAP_SHARED, perf_fd, 0) != -1)
		for (;;)
			syscall(SYS_kill, syscall(SYS_getpid), SIGSTOP);
	for (;;)
		syscall(SYS_exit, 0);
}

/* A second mapping of an event gets the pages of the first, and keeps them when that goes. */
int perf_ring_init_aside(struct perf_ring *ring, int perf_fd, size_t size, bool overwrites)
{
	pid_t parent = getpid(), child = -1;
	int ret;

	/* Under a limit on locked memory, the ring has to count against this process. */
	if (size > LARGEST_QUICK_RING && privilege_lockable_bytes() == UINT64_MAX)
		child = syscall(SYS_clone, CLONE_FILES, 0, 0, 0, 0);
	if (!child)
		allocate(parent, perf_fd, size, protection(overwrites));
	if (child > 0)
		waitid(P_PID, child, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT | __WALL);
	ret = perf_ring_init(ring, perf_fd, size, overwrites);
	if (child > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, __WALL);
	}
	return ret;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	*ring = (struct perf_ring){ 0 };
}
