/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reading end of a perf event's ring. One thread at a time. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

/* Zero-initialized, it is not mapped. */
struct perf_ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size; /* of data; a power of two */
	uint64_t head, tail;
};

/* Maps `size` bytes of data. The ring keeps the event alive, not its fd. */
int perf_ring_init(struct perf_ring *ring, int perf_fd, size_t size, bool overwrites);
/*
 * The same, for a process whose other threads must not wait. The kernel clears a ring's pages while
 * it holds the lock of the address space, which even malloc() can need.
 */
int perf_ring_init_aside(struct perf_ring *ring, int perf_fd, size_t size, bool overwrites);
void perf_ring_deinit(struct perf_ring *ring);

/* Takes in what the kernel has written since the last call. */
static inline void perf_ring_refresh(struct perf_ring *ring)
{
	/* Acquire: the records, and what BPF stored before perf wrote them, are read after this. */
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Hands the room of the records that were skipped back to the kernel. */
static inline void perf_ring_release(struct perf_ring *ring)
{
	/* Release: they have been read before the kernel may overwrite them. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static inline size_t perf_ring_fill(const struct perf_ring *ring)
{
	return ring->head - ring->tail;
}

/* The word at `offset` in the next record. Words are aligned, so none wraps. */
static inline uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset)
{
	return *(const uint64_t *)(ring->data + ((ring->tail + offset) & (ring->size - 1)));
}

static inline bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header)
{
	if (ring->head == ring->tail)
		return false;
	/* Another CPU wrote it, so every line is a cache miss. */
	__builtin_prefetch(ring->data + ((ring->tail + 1024) & (ring->size - 1)));
	__builtin_prefetch(ring->data + ((ring->tail + 1088) & (ring->size - 1)));
	memcpy(header, ring->data + (ring->tail & (ring->size - 1)), sizeof(*header));
	return true;
}

/* Copies the first `size` bytes of the next record. */
static inline void perf_ring_copy(const struct perf_ring *ring, void *to, size_t size)
{
	size_t start = ring->tail & (ring->size - 1), first = MIN(size, ring->size - start);

	memcpy(to, ring->data + start, first);
	if (unlikely(first < size))
		memcpy((char *)to + first, ring->data, size - first);
}

static inline void perf_ring_skip(struct perf_ring *ring, size_t size)
{
	ring->tail += size;
}
