/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One thread's perf ring, and the reader's half of the hand-over: of what the ring holds, keep just
 * what BPF gave to it. docs/architecture.md has the argument, and bpf/handover.h the other half.
 */
#pragma once

#include "base/clock.h"
#include "record/bpf/programs.h"
#include "record/engine/thread.h"
#include "sys/perf_ring.h"

/* How long a hit may take from BPF's decision to its counter. */
#define HANDOVER_GRACE_NS (2 * NS_PER_MS)

/* What the rings of one reader share. */
struct handover {
	const struct programs *programs;
	const struct event_list *events;
	struct notes *notes;
	unsigned int reader;
	bool overwrites; /* rings keep the newest samples, and are read only by handover_harvest()
			  */
	bool timers_running; /* the bridge's */
	bool coin;
	struct buf harvest;
	uint64_t omitted; /* PERF_SAMPLE_ bits */
	size_t omitted_size;
};

/* Once the caller has set the fields down to `overwrites`. */
void handover_init(struct handover *handover);

struct ring_event {
	int fd;
	uint16_t index; /* in the event list */
	bool is_sampled, is_clock;
	uint64_t kernel_id;
	uint64_t kept, lost;
	uint64_t dropped_early; /* ticks that did not fit before the ring took over */
};

struct thread_ring {
	struct perf_ring ring;
	struct hy_slot *slot;
	__u64 *owner;	    /* the slot's entry in its bucket */
	size_t sample_size; /* what a hit is expected to take */
	uint64_t last_data_ns, harvested_head;
	size_t peak_fill;   /* the caller may reset it */
	uint64_t overflows; /* records that the kernel says did not fit */
	uint64_t
		overflows_in_use; /* those before the thread left; UINT64_MAX until that is known */
	unsigned int event_count;
	struct ring_event events[];
};

/*
 * Opens the thread's events and maps their ring, which takes over from the bridge. Returns -ESRCH
 * if the thread is exiting, and -ENOSPC if BPF has no slot for it.
 */
int handover_open(struct handover *handover, struct thread *thread, size_t size);

/* Moves the ring's samples from before until_ns to the thread's batch. */
void handover_drain(struct handover *handover, struct thread *thread, uint64_t until_ns);

/* Whether a bridge sample duplicates the ring's work. Drain up to its time first. */
bool handover_is_duplicate(const struct handover *handover, const struct thread *thread,
			   unsigned int event, uint64_t time_ns);

/* Sends the thread back to the bridge, as of time_ns if it has not left already. */
void handover_leave(struct thread *thread, uint64_t time_ns);

/* After leaving: whether every hit given to the ring has reached it, or never will. */
bool handover_is_settled(const struct handover *handover, const struct thread *thread,
			 uint64_t now_ns);

/* After leaving: moves what an overwriting ring holds to the thread's batch. */
void handover_harvest(struct handover *handover, struct thread *thread);
/* After that: has the same ring take over again. Returns -ENOSPC if BPF has no slot for it. */
int handover_resume(struct handover *handover, struct thread *thread);

/* Drains the ring, counts what it lost, and releases it. */
void handover_close(struct handover *handover, struct thread *thread);
