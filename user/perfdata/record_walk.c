// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/record_walk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/io.h"
#include "perfdata/decode.h"

#define WINDOW_SIZE (256 * KIB)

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
	bool is_skimming;
	uint64_t unpacked_bytes;
	struct walk_passed passed;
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
	walk->may_hold_more = walk->is_skimming = false;
	walk->passed = (struct walk_passed){ 0 };
	walk->unpacked_bytes = 0;
	if (walk->zstd)
		ZSTD_DCtx_reset(walk->zstd, ZSTD_reset_session_only);
}

uint64_t record_walk_whole_end(const struct record_walk *walk)
{
	return walk->whole_end;
}

int record_walk_start(struct record_walk *walk, const struct recording_file *file,
		      struct error *err)
{
	reset(walk, file);
	walk->fd = recording_file_open(file);
	return walk->fd < 0 ? error_sys(err, walk->fd, "cannot open %s", file->path) : 0;
}

void record_walk_skim(struct record_walk *walk)
{
	walk->is_skimming = true;
}

struct walk_passed record_walk_passed(const struct record_walk *walk)
{
	return walk->passed;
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
	if (header->size < sizeof(*header) || !header->type || header->type > UINT16_MAX ||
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

/* Steps over the bytes that follow some records of the file itself. */
static int pass_payload(struct record_walk *walk, uint64_t size, struct error *err)
{
	size_t buffered = MIN(size, walk->outer.end - walk->outer.at);

	if (size - buffered > walk->file->end - walk->read_to)
		return damaged(walk, "cut record", err);
	walk->outer.at += buffered;
	walk->read_to += size - buffered;
	return 0;
}

static void note_kind(struct record_walk *walk, uint32_t type)
{
	if (type <= UINT8_MAX || type - SIMPLEPERF_RECORD_FIRST <= UINT8_MAX)
		return;
	walk->passed.strangers++;
	walk->passed.strange_type = type;
}

static int take_user_record(struct record_walk *walk, struct perf_event_header header,
			    const char *bytes, struct error *err)
{
	struct cursor in = cursor_over(bytes + sizeof(header), header.size - sizeof(header));
	uint64_t size = in.size;

	if (header.type == PERF_RECORD_AUXTRACE) {
		size = cursor_u64(&in);
		walk->passed.trace_bytes += size;
		return pass_payload(walk, size, err);
	}
	/* Old versions of simpleperf have the formats inside the record. */
	if (header.type == PERF_RECORD_HEADER_TRACING_DATA && size <= sizeof(uint64_t))
		return pass_payload(walk, cursor_u32(&in), err);
	if (walk->is_skimming ||
	    (header.type != PERF_RECORD_COMPRESSED && header.type != PERF_RECORD_COMPRESSED2))
		return 0;
	if (header.type == PERF_RECORD_COMPRESSED2)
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
		if (unlikely(header.type >= PERF_RECORD_FIRST_USER_TYPE)) {
			note_kind(walk, header.type);
			ret = out->was_compressed ? 0 : take_user_record(walk, header, bytes, err);
			if (ret)
				return ret;
		}
		if (likely((header.type >= PERF_RECORD_FIRST_USER_TYPE) == walk->is_skimming)) {
			out->header = (uintptr_t)bytes % 8
					      ? memcpy(walk->aligned, bytes, header.size)
					      : bytes;
			out->offset = walk->last_offset;
			return 1;
		}
	}
}
