/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reader's opener: the thread that opens and closes its rings. That can wait for a target's exec,
 * or for hundreds of megabytes to be cleared, and the reader must go on draining meanwhile.
 */
#pragma once

#include "record/bpf/thread_ring.h"
#include "record/engine/ring_budget.h"

/* The opener borrows all of it. */
struct opener_opts {
	const struct programs *programs;
	const struct event_list *events;
	struct ring_budget *budget;
	unsigned int reader;
	int epoll_fd; /* each ring is added to it, with itself as data */
};

struct opener;

int opener_new(const struct opener_opts *opts, struct opener **out);
/* Closes the rings that it still has. */
void opener_free(struct opener *opener);

/* The ring's size has been taken from the budget. */
void opener_open(struct opener *opener, struct thread_ring *ring);
/*
 * The next ring that has been opened, or has an error; NULL if there is none. A ring can be taken
 * before BPF first writes to it.
 */
struct thread_ring *opener_take(struct opener *opener);
/* For every ring that was taken. It is freed, and its size given back. */
void opener_close(struct opener *opener, struct thread_ring *ring);
