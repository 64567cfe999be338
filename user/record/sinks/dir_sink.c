// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/dir_sink.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "perfdata/compress.h"
#include "perfdata/layout.h"
#include "record/disk/evictor.h"

#define SHARED_BATCH_SIZE (256 * KIB)
#define ROW_BATCH_SIZE (64 * KIB)

struct thread_file {
	struct record_file file; /* its own, if it has one */
	enum thread_file_kind kind;
	uint32_t number;
	struct tally tally;
	bool is_listed; /* the thread table has a row for it */
	TAILQ_ENTRY(thread_file) open;
};

struct lane {
	TAILQ_HEAD(, thread_file) open; /* least recently used first */
	unsigned int open_count;
	struct record_file shared;
	struct buf shared_batch, rows;
	struct compressor compressor;
};

struct dir_sink {
	struct sink sink;
	struct dir_sink_opts opts;
	const struct output_dir *dir;
	atomic_uint_fast64_t own_files, size;
	atomic_int error;     /* after one, no sample is written, so that no file has a hole */
	pthread_mutex_t lock; /* of the two files that all lanes write */
	struct record_file track, table;
	struct evictor evictor;
	struct lane lanes[];
};

DEFINE_AUTO(dir_sink)

static struct dir_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct dir_sink, sink);
}

static int append(struct dir_sink *sink, struct record_file *file, const struct buf *data)
{
	int ret = data->failed ? -ENOMEM : record_file_append(file, data->data, data->size);

	if (!ret &&
	    atomic_fetch_add(&sink->size, data->size) + data->size >= sink->opts.alarm_size &&
	    sink->opts.alarm_size)
		eventfd_write(sink->opts.alarm_fd, 1);
	return ret;
}

static int append_samples(struct dir_sink *sink, struct lane *lane, struct record_file *file,
			  const struct buf *records)
{
	int ret = sink->error;

	if (ret)
		return ret;
	if (lane->compressor.level)
		records = compressor_run(&lane->compressor, records);
	ret = append(sink, file, records);
	if (ret)
		sink->error = ret;
	else
		evictor_note_growth(&sink->evictor, file, records->size);
	return ret;
}

static int append_locked(struct dir_sink *sink, struct record_file *file, const struct buf *data)
{
	int ret;

	pthread_mutex_lock(&sink->lock);
	ret = append(sink, file, data);
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

static int close_own(struct lane *lane, struct thread_file *own)
{
	if (own->file.fd < 0)
		return 0;
	TAILQ_REMOVE(&lane->open, own, open);
	lane->open_count--;
	return record_file_close(&own->file);
}

static int create_own(struct dir_sink *sink, struct thread_file *own, uint32_t tid)
{
	struct thread_row row = { .tid = tid, .file_kind = THREAD_FILE_OWN };
	char name[THREAD_FILE_NAME_SIZE];
	int ret;

	while ((ret = record_file_create(&own->file, sink->dir->fd, thread_row_file(&row, name))) ==
	       -EEXIST)
		row.file_number++;
	if (!ret) {
		own->kind = THREAD_FILE_OWN;
		own->number = row.file_number;
	}
	return ret;
}

static int write_own(struct dir_sink *sink, struct lane *lane, struct thread_file *own,
		     uint32_t tid, const struct buf *records)
{
	int ret = 0;

	if (own->file.fd >= 0) {
		TAILQ_REMOVE(&lane->open, own, open);
	} else {
		if (lane->open_count >= sink->opts.open_files)
			ret = close_own(lane, TAILQ_FIRST(&lane->open));
		if (!ret)
			ret = own->kind ? record_file_reopen(&own->file, sink->dir->fd)
					: create_own(sink, own, tid);
		if (ret)
			return ret;
		lane->open_count++;
	}
	TAILQ_INSERT_TAIL(&lane->open, own, open);
	return append_samples(sink, lane, &own->file, records);
}

/* Records first, so that no row tells of samples that are not on disk. */
static int flush_lane(struct dir_sink *sink, unsigned int index)
{
	struct thread_row row = { .file_kind = THREAD_FILE_SHARED, .file_number = index };
	struct lane *lane = &sink->lanes[index];
	char name[THREAD_FILE_NAME_SIZE];
	int ret = 0, rows_ret = 0;

	if (lane->shared_batch.size && lane->shared.fd < 0)
		ret = record_file_create(&lane->shared, sink->dir->fd, thread_row_file(&row, name));
	if (!ret && (lane->shared_batch.size || lane->shared_batch.failed))
		ret = append_samples(sink, lane, &lane->shared, &lane->shared_batch);
	if (lane->rows.size || lane->rows.failed)
		rows_ret = append_locked(sink, &sink->table, &lane->rows);
	lane->shared_batch.size = lane->rows.size = 0;
	if (ret)
		sink->error = ret;
	return ret ?: rows_ret;
}

static struct thread_file *state_of(struct stream *stream)
{
	struct thread_file *own = stream->state;

	if (!own && (own = stream->state = malloc(sizeof(*own))))
		*own = (struct thread_file){ .file = RECORD_FILE_INIT };
	return own;
}

static void add_row(struct lane *lane, const struct stream *stream, struct thread_file *own)
{
	struct thread_row row = stream->row;

	row.file_kind = own->kind;
	row.file_number = own->number;
	row.samples = own->tally.samples;
	row.bridged = own->tally.bridged;
	row.lost = own->tally.lost;
	buf_add(&lane->rows, &row, sizeof(row));
	own->is_listed = true;
}

static int sink_write(struct sink *base, unsigned int index, struct stream *stream,
		      struct batch *batch)
{
	struct dir_sink *sink = from_sink(base);
	struct thread_file *own = state_of(stream);
	struct lane *lane = &sink->lanes[index];
	bool is_first;
	int ret = 0;

	if (!own)
		return -ENOMEM;
	is_first = !own->kind;
	if (is_first && sink->opts.max_files && sink->own_files++ >= sink->opts.max_files) {
		own->kind = THREAD_FILE_SHARED;
		own->number = index;
	}
	if (own->kind == THREAD_FILE_SHARED)
		buf_add(&lane->shared_batch, batch->records.data, batch->records.size);
	else
		ret = write_own(sink, lane, own, stream->row.tid, &batch->records);
	if (ret) {
		sink->error = ret;
		return ret;
	}
	tally_add(&own->tally, &batch->tally);
	/* So that an unfinished recording knows whose file this is. */
	if (is_first && own->is_listed && !(stream->row.flags & THREAD_ROW_FINAL))
		add_row(lane, stream, own);
	return lane->shared_batch.size >= SHARED_BATCH_SIZE ? flush_lane(sink, index) : 0;
}

static int sink_note(struct sink *base, unsigned int index, struct stream *stream)
{
	struct dir_sink *sink = from_sink(base);
	struct thread_file *own = state_of(stream);
	struct lane *lane = &sink->lanes[index];
	int ret = 0;

	if (!own)
		return -ENOMEM;
	add_row(lane, stream, own);
	if (stream->row.flags & THREAD_ROW_FINAL) {
		ret = close_own(lane, own);
		free(TAKE(stream->state));
	}
	if (ret)
		return ret;
	return lane->rows.size >= ROW_BATCH_SIZE ? flush_lane(sink, index) : 0;
}

static int sink_flush(struct sink *base, unsigned int index, UNUSED uint64_t up_to_ns)
{
	return flush_lane(from_sink(base), index);
}

static int sink_write_track(struct sink *base, const struct buf *records)
{
	return append_locked(from_sink(base), &from_sink(base)->track, records);
}

static const struct sink_ops ops = {
	.write = sink_write,
	.note = sink_note,
	.flush = sink_flush,
	.write_track = sink_write_track,
};

int dir_sink_new(const struct output_dir *dir, const struct dir_sink_opts *opts,
		 struct dir_sink **out, struct error *err)
{
	AUTO(dir_sink) *sink = calloc(1, sizeof(*sink) + opts->lanes * sizeof(*sink->lanes));
	int ret;

	if (!sink)
		return error_no_memory(err);
	sink->sink.ops = &ops;
	sink->opts = *opts;
	sink->dir = dir;
	sink->track = sink->table = RECORD_FILE_INIT;
	pthread_mutex_init(&sink->lock, NULL);
	evictor_init(&sink->evictor, dir->fd);
	for (unsigned int i = 0; i < opts->lanes; i++) {
		TAILQ_INIT(&sink->lanes[i].open);
		sink->lanes[i].shared = RECORD_FILE_INIT;
		sink->lanes[i].compressor.level = opts->compression;
	}
	ret = record_file_create(&sink->track, dir->fd, RECORDING_TRACK)
		      ?: record_file_create(&sink->table, dir->own_fd, RECORDING_THREADS);
	if (ret)
		return error_sys(err, ret, "cannot write to %s", dir->path);
	*out = TAKE(sink);
	return 0;
}

void dir_sink_free(struct dir_sink *sink)
{
	if (!sink)
		return;
	evictor_deinit(&sink->evictor);
	for (unsigned int i = 0; i < sink->opts.lanes; i++) {
		record_file_close(&sink->lanes[i].shared);
		buf_deinit(&sink->lanes[i].shared_batch);
		buf_deinit(&sink->lanes[i].rows);
		compressor_deinit(&sink->lanes[i].compressor);
	}
	record_file_close(&sink->track);
	record_file_close(&sink->table);
	free(sink);
}

struct sink *dir_sink_as_sink(struct dir_sink *sink)
{
	return &sink->sink;
}

uint64_t dir_sink_size(const struct dir_sink *sink)
{
	return sink->size;
}

int dir_sink_check(const struct dir_sink *sink)
{
	int ret = record_file_check(&sink->track) ?: record_file_check(&sink->table);

	for (unsigned int i = 0; !ret && i < sink->opts.lanes; i++)
		ret = record_file_check(&sink->lanes[i].shared);
	return ret;
}
