// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/namer.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/io.h"
#include "record/bpf/starters.h"

/* It races with processes that are about to end. */
#define NAMER_NICE (-15)
#define PATIENCE_NS (2 * NS_PER_SEC)
/* BPF's ringbuf holds fewer, so a sync ends even if messages never do. */
#define MESSAGES_PER_TURN (HY_MESSAGES_SIZE / sizeof(struct hy_message))

struct namer {
	struct names *names;
	struct thread_names *thread_names;
	struct notes notes; /* a relay */
	struct hy_directory *directory;
	struct ring_buffer *messages;
	int messages_fd, bell_fd;
	void *memories[HY_LANGUAGES];
	struct starters starters;
	atomic_bool has_met;
	pthread_t handle;
	atomic_size_t progress;
	size_t turn_end;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t asked, done;
	bool stop_asked, is_stuck;
};

static void name_thread(struct namer *namer, const struct runtime_request *request)
{
	const struct hy_thread_question *question = (const void *)request->body.data;
	AUTO_BUF name = { 0 };

	runtime_of(request->message->language)->name_thread(request, question, &name);
	thread_names_set(namer->thread_names, request->message, question, buf_text(&name));
}

static int take_message(void *context, void *data, size_t size)
{
	struct namer *namer = context;
	struct hy_runtimes *runtimes = &namer->directory->runtimes;
	const struct hy_message *message = data;
	struct runtime_request request = {
		.message = message,
		.body = cursor_over(message + 1, size - sizeof(*message)),
		.description = message->runtime ? &runtimes->all[message->runtime - 1] : NULL,
		.runtimes = runtimes,
		.names = namer->names,
		.memory = &namer->memories[message->language],
	};

	if (message->kind == HY_MESSAGE_THREAD)
		name_thread(namer, &request);
	else if (!names_has(namer->names, message->id))
		runtime_of(message->language)->name_code(&request);
	if (names_age(namer->names))
		__atomic_store_n(&runtimes->epoch, runtimes->epoch + 1, __ATOMIC_RELAXED);
	return ++namer->progress == namer->turn_end ? -EAGAIN : 0;
}

static void destroy(struct namer *namer)
{
	for (size_t i = 0; i < HY_LANGUAGES; i++)
		if (namer->memories[i])
			runtime_of(i)->forget(namer->memories[i]);
	ring_buffer__free(namer->messages);
	if (namer->directory)
		munmap(namer->directory, sizeof(*namer->directory));
	close_at(&namer->messages_fd);
	close_at(&namer->bell_fd);
	starters_deinit(&namer->starters);
	names_free(namer->names);
	thread_names_free(namer->thread_names);
	free(namer);
}

static void *run(void *argument)
{
	struct namer *namer = argument;
	struct pollfd watched[] = { { .fd = namer->messages_fd, .events = POLLIN },
				    { .fd = namer->bell_fd, .events = POLLIN } };
	bool stops = false, is_abandoned = false;
	int timeout_ms = -1;

	pthread_setname_np(pthread_self(), "hytrace-namer");
	setpriority(PRIO_PROCESS, gettid(), NAMER_NICE);
	while (!stops) {
		uint64_t asked;

		poll(watched, ARRAY_SIZE(watched), timeout_ms);
		eventfd_read(namer->bell_fd, &(eventfd_t){ 0 });
		pthread_mutex_lock(&namer->lock);
		asked = namer->asked;
		pthread_mutex_unlock(&namer->lock);
		timeout_ms = starters_visit(&namer->starters, &namer->directory->runtimes,
					    &namer->notes);
		namer->turn_end = namer->progress + MESSAGES_PER_TURN;
		ring_buffer__consume(namer->messages);
		pthread_mutex_lock(&namer->lock);
		namer->done = asked;
		stops = namer->stop_asked;
		is_abandoned = namer->is_stuck;
		pthread_cond_broadcast(&namer->changed);
		pthread_mutex_unlock(&namer->lock);
	}
	if (is_abandoned)
		destroy(namer);
	return NULL;
}

static int start(struct namer *namer, const struct table_maps *maps)
{
	uint64_t seed;

	namer->directory = io_map_shared(maps->directory_fd, sizeof(*namer->directory));
	namer->messages_fd = fcntl(maps->messages_fd, F_DUPFD_CLOEXEC, 0);
	namer->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!namer->directory || namer->messages_fd < 0 || namer->bell_fd < 0 ||
	    getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0)
		return -errno;
	namer->directory->runtimes.seed = seed;
	namer->messages = ring_buffer__new(namer->messages_fd, take_message, namer, NULL);
	return namer->messages ? -pthread_create(&namer->handle, NULL, run, namer) : -errno;
}

int namer_new(const struct table_maps *maps, const struct session_opts *opts, struct namer **out)
{
	struct namer *namer = malloc(sizeof(*namer));
	int ret;

	if (!namer)
		return -ENOMEM;
	*namer = (struct namer){ .names = names_hold(opts->names),
				 .thread_names = thread_names_new(opts->sink),
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	notes_init_relay(&namer->notes, opts->notes);
	ret = namer->thread_names ? start(namer, maps) : -ENOMEM;
	if (ret)
		destroy(namer);
	else
		*out = namer;
	return ret;
}

void namer_meet(void *context, const struct runtime_process *process)
{
	struct namer *namer = context;

	starters_add(&namer->starters, process);
	namer->has_met = true;
	eventfd_write(namer->bell_fd, 1);
}

bool namer_has_met(const struct namer *namer)
{
	return namer->has_met;
}

void namer_sync(struct namer *namer)
{
	bool is_stuck = false;

	pthread_mutex_lock(&namer->lock);
	namer->asked++;
	eventfd_write(namer->bell_fd, 1);
	while (namer->done < namer->asked && !is_stuck) {
		struct timespec deadline = clock_deadline(clock_now_ns() + PATIENCE_NS);
		size_t progress = namer->progress;

		is_stuck = pthread_cond_clockwait(&namer->changed, &namer->lock, CLOCK_MONOTONIC,
						  &deadline) &&
			   namer->progress == progress;
	}
	namer->is_stuck = is_stuck;
	pthread_mutex_unlock(&namer->lock);
	if (is_stuck)
		notes_add(
			&namer->notes,
			"the target's memory does not answer, so some Python or Java frames may have no names");
}

void namer_free(struct namer *namer)
{
	bool is_stuck;

	if (!namer)
		return;
	namer_sync(namer);
	pthread_mutex_lock(&namer->lock);
	namer->stop_asked = true;
	is_stuck = namer->is_stuck;
	if (is_stuck) {
		notes_cut_relay(&namer->notes);
		thread_names_cut(namer->thread_names);
		pthread_detach(namer->handle);
	}
	eventfd_write(namer->bell_fd, 1);
	pthread_mutex_unlock(&namer->lock);
	if (is_stuck)
		return;
	pthread_join(namer->handle, NULL);
	destroy(namer);
}

struct thread_names *namer_thread_names(const struct namer *namer)
{
	return namer->thread_names;
}
