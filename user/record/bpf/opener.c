// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/opener.h"

#include <pthread.h>
#include <sys/resource.h>

#include "sys/epoll_set.h"

STAILQ_HEAD(ring_queue, thread_ring);

struct opener {
	struct shared *shared;
	unsigned int reader;
	int epoll_fd;
	pthread_t handle;
	pthread_mutex_t lock;
	pthread_cond_t asked;
	struct ring_queue to_open, opened, to_close;
	bool stop_asked;
};

static struct thread_ring *pop(struct ring_queue *queue)
{
	struct thread_ring *ring = STAILQ_FIRST(queue);

	if (ring)
		STAILQ_REMOVE_HEAD(queue, queued);
	return ring;
}

static int open_ring(const struct opener *opener, struct thread_ring *ring)
{
	const struct shared *shared = opener->shared;

	if (SHARED_LOAD(ring->is_unwanted) || SHARED_LOAD(shared->programs->control->closed))
		return -ESRCH;
	return thread_ring_open(ring, shared->programs, shared->opts->events)
		       ?: epoll_set_add(opener->epoll_fd, ring->fd, EPOLLIN, ring);
}

static void close_ring(const struct opener *opener, struct thread_ring *ring)
{
	size_t size = ring->size;

	thread_ring_close(ring, opener->shared->programs);
	ring_budget_give_back(&opener->shared->budget, size);
}

/* Closing comes first: a thread's next ring needs the slot of its last. */
static void *run(void *argument)
{
	struct opener *opener = argument;
	struct thread_ring *ring;
	char name[16];

	snprintf(name, sizeof(name), "hytrace-o%u", opener->reader % 100);
	pthread_setname_np(pthread_self(), name);
	/* No lower than the reader, which may have to wait for a lock that this thread holds. */
	setpriority(PRIO_PROCESS, gettid(), READER_NICE);
	pthread_mutex_lock(&opener->lock);
	for (;;) {
		if ((ring = pop(&opener->to_close))) {
			pthread_mutex_unlock(&opener->lock);
			close_ring(opener, ring);
			pthread_mutex_lock(&opener->lock);
		} else if ((ring = pop(&opener->to_open))) {
			pthread_mutex_unlock(&opener->lock);
			ring->error = open_ring(opener, ring);
			pthread_mutex_lock(&opener->lock);
			STAILQ_INSERT_TAIL(&opener->opened, ring, queued);
			if (!ring->error)
				thread_ring_publish(ring, opener->reader);
		} else if (opener->stop_asked) {
			break;
		} else {
			pthread_cond_wait(&opener->asked, &opener->lock);
		}
	}
	pthread_mutex_unlock(&opener->lock);
	return NULL;
}

int opener_new(struct shared *shared, unsigned int reader, int epoll_fd, struct opener **out)
{
	AUTO_FREE struct opener *opener = malloc(sizeof(*opener));
	int ret;

	if (!opener)
		return -ENOMEM;
	*opener = (struct opener){ .shared = shared,
				   .reader = reader,
				   .epoll_fd = epoll_fd,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .asked = PTHREAD_COND_INITIALIZER };
	STAILQ_INIT(&opener->to_open);
	STAILQ_INIT(&opener->opened);
	STAILQ_INIT(&opener->to_close);
	ret = -pthread_create(&opener->handle, NULL, run, opener);
	if (!ret)
		*out = TAKE(opener);
	return ret;
}

void opener_free(struct opener *opener)
{
	if (!opener)
		return;
	pthread_mutex_lock(&opener->lock);
	opener->stop_asked = true;
	pthread_mutex_unlock(&opener->lock);
	pthread_cond_signal(&opener->asked);
	pthread_join(opener->handle, NULL);
	for (struct thread_ring *ring; (ring = pop(&opener->opened));)
		close_ring(opener, ring);
	free(opener);
}

static void ask(struct opener *opener, struct ring_queue *queue, struct thread_ring *ring)
{
	pthread_mutex_lock(&opener->lock);
	STAILQ_INSERT_TAIL(queue, ring, queued);
	pthread_mutex_unlock(&opener->lock);
	pthread_cond_signal(&opener->asked);
}

void opener_open(struct opener *opener, struct thread_ring *ring)
{
	ask(opener, &opener->to_open, ring);
}

void opener_close(struct opener *opener, struct thread_ring *ring)
{
	if (!ring->error)
		epoll_ctl(opener->epoll_fd, EPOLL_CTL_DEL, ring->fd, NULL);
	ask(opener, &opener->to_close, ring);
}

struct thread_ring *opener_take(struct opener *opener)
{
	struct thread_ring *ring;

	pthread_mutex_lock(&opener->lock);
	ring = pop(&opener->opened);
	pthread_mutex_unlock(&opener->lock);
	return ring;
}
