// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/bpf_ring.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int bpf_ring_init(struct bpf_ring *ring, size_t size)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "hytrace_ringbuf", 0, 0, size, NULL), ret;
	size_t page = getpagesize();
	void *consumer, *producer;

	if (fd < 0)
		return fd;
	consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, page);
	if (consumer != MAP_FAILED && producer != MAP_FAILED) {
		*ring = (struct bpf_ring){ .fd = fd,
					   .consumer = consumer,
					   .producer = producer,
					   .data = (char *)producer + page,
					   .size = size };
		return 0;
	}
	ret = -errno;
	if (consumer != MAP_FAILED)
		munmap(consumer, page);
	if (producer != MAP_FAILED)
		munmap(producer, page + 2 * size);
	close(fd);
	return ret;
}

void bpf_ring_deinit(struct bpf_ring *ring)
{
	if (!ring->data)
		return;
	munmap(ring->consumer, getpagesize());
	munmap((void *)ring->producer, getpagesize() + 2 * ring->size);
	close(ring->fd);
	*ring = (struct bpf_ring){ 0 };
}
