// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/backward_ring.h"

#include <errno.h>

#include "sys/perf_event.h"

/* A writer that was under way at the pause may still be overwriting the oldest records. */
#define UNSAFE_FRACTION 8

int backward_ring_copy(struct perf_ring *ring, int perf_fd, uint64_t *seen_head,
		       struct buf *storage, struct perf_ring *view)
{
	size_t safe_size = ring->size - ring->size / UNSAFE_FRACTION, used = 0, fresh, room;
	struct perf_event_header header;
	char *to;

	perf_event_ioctl(perf_fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1);
	perf_ring_refresh(ring);
	/* The head counts down, and the records lie above it. */
	fresh = *seen_head - ring->head;
	*seen_head = ring->tail = ring->head;
	room = MIN(fresh, safe_size);
	to = buf_reserve(storage, room);
	for (ring->head += fresh;
	     to && perf_ring_peek(ring, &header) && header.size && used + header.size <= room;
	     perf_ring_skip(ring, header.size)) {
		used += header.size;
		perf_ring_copy(ring, to + room - used, header.size);
	}
	perf_event_ioctl(perf_fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	*view = (struct perf_ring){
		.data = to, .size = ring->size, .head = room, .tail = room - used
	};
	return to ? used < fresh : -ENOMEM;
}
