// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/perf_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_ring_init(struct perf_ring *ring, int perf_fd, size_t size, bool overwrites)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, page + size, PROT_READ | (overwrites ? 0 : PROT_WRITE),
			    MAP_SHARED, perf_fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ .control = (void *)memory,
				    .data = memory + page,
				    .size = size };
	return 0;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	*ring = (struct perf_ring){ 0 };
}
