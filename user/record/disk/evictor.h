/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps large data files from filling the page cache, where they would push out the target's pages.
 * Reusing a few pages also takes much less CPU time than getting new ones.
 *
 * It has a thread of its own, since starting a write-out waits for a busy disk. If that thread
 * falls behind or fails, the pages stay cached, and nothing else changes.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "record/disk/record_file.h"

#define EVICTOR_QUEUE_SIZE 16

struct evictor {
	int dir_fd;
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_t thread;
	bool is_running, stop_asked;
	struct record_file queue[EVICTOR_QUEUE_SIZE];
	uint64_t added, taken;
};

/* Borrows dir_fd. */
void evictor_init(struct evictor *evictor, int dir_fd);
void evictor_deinit(struct evictor *evictor);

/* Tells it that a file of the directory has grown by this much. Any thread; it does not wait. */
void evictor_note_growth(struct evictor *evictor, const struct record_file *file, size_t growth);
