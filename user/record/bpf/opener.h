/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reader's opener: the thread that opens and closes its rings. That can wait for a target's exec,
 * or for hundreds of megabytes to be cleared, and the reader must go on draining meanwhile.
 */
#pragma once

#include "record/bpf/shared.h"
#include "record/bpf/thread_ring.h"

struct opener;

/* Each ring is added to the reader's epoll_fd, with itself as data. */
int opener_new(struct shared *shared, unsigned int reader, int epoll_fd, struct opener **out);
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
