// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/disk/evictor.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define STEP (4 * MIB)
/* Smaller files stay cached, for the reading that follows. */
#define SMALLEST_FILE (4 * STEP)
/* A page has this long to reach the disk. It also bounds what one step can wait for. */
#define REACH (8 * STEP)

/* The advice drops clean pages, and starts writing the dirty ones, which a later step drops. */
static void evict(int dir_fd, const struct record_file *file)
{
	uint64_t end = file->size / STEP * STEP, length = MIN(end, REACH);
	AUTO_CLOSE int fd = record_file_open(file, dir_fd, O_RDONLY);

	if (fd >= 0)
		posix_fadvise(fd, (off_t)(end - length), (off_t)length, POSIX_FADV_DONTNEED);
}

static void *run(void *argument)
{
	struct evictor *evictor = argument;

	pthread_setname_np(pthread_self(), "hytrace-evictor");
	pthread_mutex_lock(&evictor->lock);
	while (!evictor->stop_asked) {
		struct record_file file;

		if (evictor->taken == evictor->added) {
			pthread_cond_wait(&evictor->has_work, &evictor->lock);
			continue;
		}
		file = evictor->queue[evictor->taken++ % EVICTOR_QUEUE_SIZE];
		pthread_mutex_unlock(&evictor->lock);
		evict(evictor->dir_fd, &file);
		pthread_mutex_lock(&evictor->lock);
	}
	pthread_mutex_unlock(&evictor->lock);
	return NULL;
}

void evictor_init(struct evictor *evictor, int dir_fd)
{
	*evictor = (struct evictor){ .dir_fd = dir_fd,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_work = PTHREAD_COND_INITIALIZER };
}

void evictor_deinit(struct evictor *evictor)
{
	if (!evictor->is_running)
		return;
	pthread_mutex_lock(&evictor->lock);
	evictor->stop_asked = true;
	pthread_cond_signal(&evictor->has_work);
	pthread_mutex_unlock(&evictor->lock);
	pthread_join(evictor->thread, NULL);
	evictor->is_running = false;
}

void evictor_note_growth(struct evictor *evictor, const struct record_file *file, size_t growth)
{
	if (file->size < SMALLEST_FILE || file->size / STEP == (file->size - growth) / STEP)
		return;
	pthread_mutex_lock(&evictor->lock);
	if (!evictor->is_running)
		evictor->is_running = !pthread_create(&evictor->thread, NULL, run, evictor);
	if (evictor->added - evictor->taken < EVICTOR_QUEUE_SIZE)
		evictor->queue[evictor->added++ % EVICTOR_QUEUE_SIZE] = *file;
	pthread_cond_signal(&evictor->has_work);
	pthread_mutex_unlock(&evictor->lock);
}
