/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The reading end of a BPF ringbuf. One thread at a time.
 *
 * libbpf's consumer cannot look at a record without taking it, drains without bound while producers
 * keep up, and writes the shared position after every record.
 */
#pragma once

#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "base/macros.h"

/* Zero-initialized, it is not mapped. */
struct bpf_ring {
	int fd;
	unsigned long *consumer;
	const unsigned long *producer;
	const char *data; /* mapped twice in a row, so that no record wraps */
	size_t size;
	unsigned long head, tail;
};

/* Creates a ringbuf map of `size` bytes, a power of two, and maps it. */
int bpf_ring_init(struct bpf_ring *ring, size_t size);
void bpf_ring_deinit(struct bpf_ring *ring);

/* Takes in what has been reserved since the last call. */
static inline void bpf_ring_refresh(struct bpf_ring *ring)
{
	/* Acquire: the records' headers are read after the position. */
	ring->head = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

static inline size_t bpf_ring_fill(const struct bpf_ring *ring)
{
	return ring->head - ring->tail;
}

/* The next record, of a ring that has a fill. Waits if it is still being written. */
static inline const void *bpf_ring_await(const struct bpf_ring *ring, uint32_t *size)
{
	const char *at = ring->data + (ring->tail & (ring->size - 1));

	/* Another CPU wrote it, so every line is a cache miss. */
	if (bpf_ring_fill(ring) > 2048) {
		__builtin_prefetch(at + 1024);
		__builtin_prefetch(at + 1088);
	}
	/* Acquire: the record is read after its busy bit has cleared. */
	for (int tries = 0; (*size = __atomic_load_n((const uint32_t *)at, __ATOMIC_ACQUIRE)) &
			    BPF_RINGBUF_BUSY_BIT;
	     tries++)
		if (tries > 1000) /* its writer has lost the CPU, perhaps to this thread */
			usleep(20);
	return at + BPF_RINGBUF_HDR_SZ;
}

static inline void bpf_ring_skip(struct bpf_ring *ring, uint32_t size)
{
	ring->tail += BPF_RINGBUF_HDR_SZ + ALIGN_UP(size, 8);
}

/* Hands the room of the records that were skipped back to the producers. */
static inline void bpf_ring_release(struct bpf_ring *ring)
{
	/* Release: they have been read before they may be overwritten. */
	__atomic_store_n(ring->consumer, ring->tail, __ATOMIC_RELEASE);
}
