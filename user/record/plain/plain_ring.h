/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One thread's events and their ring, where there is no bridge to share them with. */
#pragma once

#include "record/core/notes.h"
#include "record/engine/ring_walk.h"
#include "record/engine/thread.h"

enum plain_ring_start {
	PLAIN_RING_NOW,
	PLAIN_RING_AT_EXEC,
	PLAIN_RING_DISABLED,
};

struct plain_event {
	int fd;
	uint64_t kernel_id;
	uint64_t hits, lost;
};

struct plain_ring {
	const struct event_list *list;
	struct perf_ring ring;
	struct ring_news news;
	bool counts_losses; /* the kernel does, for each event */
	size_t event_count;
	struct plain_event events[];
};

/* Opens an event, disabled and with its filter. Returns the fd. */
int plain_ring_open_event(const struct event *event, pid_t tid, struct perf_event_attr *attr);

/* Borrows the list. Returns -ESRCH if the thread is exiting, and -EPERM only for locked memory. */
int plain_ring_new(const struct event_list *list, pid_t tid, size_t size,
		   enum plain_ring_start start, struct plain_ring **out);
void plain_ring_free(struct plain_ring *ring);

void plain_ring_set_enabled(struct plain_ring *ring, bool enabled);

/* Moves the samples from before until_ns to the thread's batch. Returns how full it was. */
size_t plain_ring_drain(struct plain_ring *ring, struct thread *thread, uint64_t until_ns);

/* Puts on record the losses that the ring itself has had no room to tell of. */
void plain_ring_count_losses(struct plain_ring *ring, struct thread *thread);

/* How long the thread has been on a CPU with the events enabled. It works after its exit too. */
uint64_t plain_ring_cpu_ns(const struct plain_ring *ring);
