// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/record_walk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/io.h"
#include "perfdata/decode.h"

#define WINDOW_SIZE (256 * KIB)
#define RECORD_AUXTRACE 71    /* followed by bytes that its size does not count */
#define RECORD_COMPRESSED2 83 /* a length, then padded zstd bytes */

/* Bytes from `at` to `end` are not yet taken. */
struct window {
	size_t at, end;
	_Alignas(8) char data[WINDOW_SIZE];
};

struct record_walk {
	const struct recording_file *file;
	int fd;
	uint64_t read_to;     /* the offset that outer.end stands for */
	uint64_t last_offset; /* of the last record of the file itself */
	uint64_t whole_end;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed; /* points into outer */
	bool may_hold_more;   /* the decoder's last call filled the window */
	uint64_t unpacked_bytes;
	struct window outer, inner;
	uint64_t aligned[(UINT16_MAX + 1) / 8];
};

int record_walk_new(struct record_walk **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->fd = -1;
	return 0;
}

void record_walk_free(struct record_walk *walk)
{
	if (!walk)
		return;
	close_at(&walk->fd);
	ZSTD_freeDCtx(walk->zstd);
	free(walk);
}

static void reset(struct record_walk *walk, const struct recording_file *file)
{
	close_at(&walk->fd);
	walk->file = file;
	walk->read_to = walk->last_offset = walk->whole_end = file->start;
	walk->outer.at = walk->outer.end = walk->inner.at = walk->inner.end = 0;
	walk->packed = (ZSTD_inBuffer){ 0 };
	walk->may_hold_more = false;
	walk->unpacked_bytes = 0;
	if (walk->zstd)
		ZSTD_DCtx_reset(walk->zstd, ZSTD_reset_session_only);
}

int record_walk_start_at(struct record_walk *walk, int fd, const struct recording_file *file,
			 struct error *err)
{
	reset(walk, file);
	walk->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return walk->fd < 0 ? error_sys(err, -errno, "cannot open %s", file->path) : 0;
}

uint64_t record_walk_whole_end(const struct record_walk *walk)
{
	return walk->whole_end;
}

int record_walk_start(struct record_walk *walk, const struct recording_file *file,
		      struct error *err)
{
	reset(walk, file);
	walk->fd = io_open_regular(AT_FDCWD, file->path);
	return walk->fd < 0 ? error_sys(err, walk->fd, "cannot open %s", file->path) : 0;
}

static int damaged(const struct record_walk *walk, const char *what, struct error *err)
{
	return error_set(err, -EBADMSG, "%s: %s at offset %" PRIu64, walk->file->path, what,
			 walk->last_offset);
}

/* Returns 1 if a whole record starts the window, 0 if more bytes are needed, or -EBADMSG. */
static int peek(const struct window *window, struct perf_event_header *header)
{
	if (window->end - window->at < sizeof(*header))
		return 0;
	memcpy(header, window->data + window->at, sizeof(*header));
	if (header->size < sizeof(*header) || !header->type || header->type > UINT8_MAX ||
	    (header->type < PERF_RECORD_FIRST_USER_TYPE && header->size % 8))
		return -EBADMSG;
	return header->size <= window->end - window->at;
}

static const void *take(struct window *window, size_t size)
{
	window->at += size;
	return window->data + window->at - size;
}

static void make_room(struct window *window)
{
	window->end -= window->at;
	memmove(window->data, window->data + window->at, window->end);
	window->at = 0;
}

/* Returns 1 if it got more bytes, or 0 at a clean end. */
static int refill(struct record_walk *walk, struct error *err)
{
	struct window *outer = &walk->outer;
	ssize_t got;

	make_room(outer);
	got = io_pread_all(walk->fd, outer->data + outer->end,
			   MIN(WINDOW_SIZE - outer->end, walk->file->end - walk->read_to),
			   walk->read_to);
	if (got < 0)
		return error_sys(err, got, "cannot read %s at offset %" PRIu64, walk->file->path,
				 walk->read_to);
	outer->end += got;
	walk->read_to += got;
	if (!got && (outer->end || walk->inner.at < walk->inner.end))
		return damaged(walk, "cut record", err);
	return got > 0;
}

static int unpack(struct record_walk *walk, struct error *err)
{
	ZSTD_outBuffer to = { walk->inner.data, WINDOW_SIZE, 0 };

	make_room(&walk->inner);
	to.pos = walk->inner.end;
	if (ZSTD_isError(ZSTD_decompressStream(walk->zstd, &to, &walk->packed)))
		return damaged(walk, "corrupt compressed data", err);
	walk->unpacked_bytes += to.pos - walk->inner.end;
	walk->inner.end = to.pos;
	walk->may_hold_more = to.pos == to.size;
	if (walk->unpacked_bytes > 64 * MIB + walk->read_to * RECORD_WALK_MAX_RATIO)
		return damaged(walk, "compressed data that grows beyond belief", err);
	return 0;
}

static int take_user_record(struct record_walk *walk, struct perf_event_header header,
			    const char *bytes, struct error *err)
{
	struct cursor in = cursor_over(bytes + sizeof(header), header.size - sizeof(header));
	uint64_t size = in.size;

	if (header.type == RECORD_AUXTRACE)
		return damaged(walk, "processor trace data, which only perf reads,", err);
	if (header.type != PERF_RECORD_COMPRESSED && header.type != RECORD_COMPRESSED2)
		return 0;
	if (header.type == RECORD_COMPRESSED2)
		size = cursor_u64(&in);
	walk->packed = (ZSTD_inBuffer){ cursor_bytes(&in, size), size, 0 };
	if (in.failed)
		return damaged(walk, "corrupt compressed record", err);
	if (!walk->zstd)
		walk->zstd = ZSTD_createDCtx();
	return walk->zstd ? 0 : error_no_memory(err);
}

int record_walk_next(struct record_walk *walk, struct walked_record *out, struct error *err)
{
	for (;;) {
		struct perf_event_header header;
		int ret = peek(&walk->inner, &header);
		const void *bytes;

		if (ret < 0)
			return damaged(walk, "corrupt record in the compressed data", err);
		out->was_compressed = ret;
		if (!ret && (walk->packed.pos < walk->packed.size || walk->may_hold_more)) {
			ret = unpack(walk, err);
			if (ret)
				return ret;
			continue;
		}
		if (!ret) {
			walk->last_offset = walk->read_to - (walk->outer.end - walk->outer.at);
			if (walk->inner.at == walk->inner.end)
				walk->whole_end = walk->last_offset;
			ret = peek(&walk->outer, &header);
		}
		if (ret < 0)
			return damaged(walk, "corrupt record", err);
		if (!ret) {
			ret = refill(walk, err);
			if (ret <= 0)
				return ret;
			continue;
		}
		bytes = take(out->was_compressed ? &walk->inner : &walk->outer, header.size);
		if (header.type < PERF_RECORD_FIRST_USER_TYPE) {
			out->header = (uintptr_t)bytes % 8
					      ? memcpy(walk->aligned, bytes, header.size)
					      : bytes;
			out->offset = walk->last_offset;
			return 1;
		}
		ret = out->was_compressed ? 0 : take_user_record(walk, header, bytes, err);
		if (ret)
			return ret;
	}
}
