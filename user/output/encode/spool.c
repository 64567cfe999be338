// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/spool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"

/* Most chunks then fit one atomic write, and the target's own output cannot land inside a line. */
#define CHUNK_SIZE (PIPE_BUF / 2)
/* To a file, a write of any size is atomic. */
#define FILE_CHUNK_SIZE (WRITER_BUFFER_SIZE / 2)
#define CHECK_EVERY_MS 2
/* Gets the thread out of a write. It is ignored by default, so nobody misses it. */
#define WAKE_SIGNAL SIGURG

struct chunk {
	STAILQ_ENTRY(chunk) next;
	size_t items, size;
	char text[];
};

struct spool {
	int fd;
	size_t limit, chunk_size;
	pthread_t handle;
	bool is_running;
	atomic_bool stop_asked;
	atomic_int error;
	atomic_size_t queued_bytes;
	atomic_uint_fast64_t unwritten;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, chunk) chunks;

	/*
	 * The producer's. An item that overflows the writer lands in the file in memory behind it.
	 */
	size_t items;
	struct writer writer;
};

DEFINE_AUTO(spool)

static int write_chunk(struct spool *spool, const struct chunk *chunk)
{
	for (size_t done = 0; done < chunk->size;) {
		ssize_t written;

		if (spool->stop_asked)
			return -ECANCELED;
		written = write(spool->fd, chunk->text + done, chunk->size - done);
		if (written < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ spool->fd, POLLOUT, 0 }, 1, -1);
		} else if (written < 0 && errno != EINTR) {
			spool->error = -errno;
			return -errno;
		}
		done += MAX(written, 0);
	}
	return 0;
}

/* NULL once it has been asked to stop and none is left. */
static struct chunk *next_chunk(struct spool *spool)
{
	struct chunk *chunk;

	pthread_mutex_lock(&spool->lock);
	while (!(chunk = STAILQ_FIRST(&spool->chunks)) && !spool->stop_asked)
		pthread_cond_wait(&spool->changed, &spool->lock);
	if (chunk)
		STAILQ_REMOVE_HEAD(&spool->chunks, next);
	pthread_mutex_unlock(&spool->lock);
	return chunk;
}

static void *run(void *argument)
{
	struct spool *spool = argument;
	sigset_t wake;

	pthread_setname_np(pthread_self(), "hytrace-out");
	sigemptyset(&wake);
	sigaddset(&wake, WAKE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
	for (struct chunk *chunk; (chunk = next_chunk(spool)); free(chunk)) {
		if (spool->error || write_chunk(spool, chunk))
			spool->unwritten += chunk->items;
		spool->queued_bytes -= chunk->size;
	}
	return NULL;
}

int spool_new(int fd, size_t limit, struct spool **out)
{
	AUTO(spool) *spool = calloc(1, sizeof(*spool));
	struct stat status;
	int ret;

	if (!spool)
		return -ENOMEM;
	spool->chunk_size =
		!fstat(fd, &status) && S_ISREG(status.st_mode) ? FILE_CHUNK_SIZE : CHUNK_SIZE;
	spool->fd = fd;
	spool->limit = limit;
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	STAILQ_INIT(&spool->chunks);
	writer_init(&spool->writer, memfd_create("spool", MFD_CLOEXEC));
	if (spool->writer.fd < 0)
		return -errno;
	ret = -pthread_create(&spool->handle, NULL, run, spool);
	if (ret)
		return ret;
	spool->is_running = true;
	*out = TAKE(spool);
	return 0;
}

static void interrupt(UNUSED int number)
{
}

static void stop(struct spool *spool)
{
	if (!spool->is_running)
		return;
	pthread_mutex_lock(&spool->lock);
	spool->stop_asked = true;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	while (spool->queued_bytes) {
		pthread_kill(spool->handle, WAKE_SIGNAL);
		poll(NULL, 0, CHECK_EVERY_MS);
	}
	pthread_join(spool->handle, NULL);
	spool->is_running = false;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	stop(spool);
	close_at(&spool->writer.fd);
	free(spool);
}

struct writer *spool_writer(struct spool *spool)
{
	return &spool->writer;
}

bool spool_has_room(const struct spool *spool)
{
	return !spool->error && spool->queued_bytes < spool->limit;
}

bool spool_admit(struct spool *spool)
{
	if (spool_has_room(spool))
		return true;
	spool->unwritten++;
	return false;
}

int spool_end_item(struct spool *spool)
{
	spool->items++;
	return spool->writer.used >= spool->chunk_size ? spool_flush(spool) : 0;
}

int spool_flush(struct spool *spool)
{
	struct writer *writer = &spool->writer;
	off_t spilled = lseek(writer->fd, 0, SEEK_CUR);
	AUTO_FREE struct chunk *chunk = NULL;

	if (writer->error || spilled < 0)
		return writer->error ?: -errno;
	if (!spilled && !writer->used)
		return 0;
	chunk = malloc(sizeof(*chunk) + spilled + writer->used);
	if (!chunk)
		return -ENOMEM;
	*chunk = (struct chunk){ .items = spool->items, .size = spilled + writer->used };
	if (spilled && (io_pread_all(writer->fd, chunk->text, spilled, 0) != spilled ||
			lseek(writer->fd, 0, SEEK_SET)))
		return -EIO;
	memcpy(chunk->text + spilled, writer->data, writer->used);
	spool->items = writer->used = 0;
	spool->queued_bytes += chunk->size;
	pthread_mutex_lock(&spool->lock);
	STAILQ_INSERT_TAIL(&spool->chunks, chunk, next);
	chunk = NULL;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	return 0;
}

void spool_finish(struct spool *spool, uint64_t patience_ns, int stop_fd)
{
	uint64_t moved_ns = clock_now_ns();

	for (size_t left = spool->queued_bytes; left && clock_now_ns() - moved_ns < patience_ns;) {
		if (poll(&(struct pollfd){ stop_fd, POLLIN, 0 }, 1, CHECK_EVERY_MS) > 0)
			break;
		if (spool->queued_bytes != left)
			moved_ns = clock_now_ns();
		left = spool->queued_bytes;
	}
	stop(spool);
}

int spool_error(const struct spool *spool)
{
	return spool->error;
}

uint64_t spool_unwritten(const struct spool *spool)
{
	return spool->unwritten;
}
