// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_dump.h"

#include "base/text.h"

#define MAGIC 0x4a695444
#define FLAG_CYCLE_TIMES 1

enum record_id {
	CODE_LOAD,
	CODE_MOVE,
};

struct file_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct record_header {
	uint32_t id, size;
	uint64_t time;
};

/* The name follows, and then the code. */
struct load {
	uint32_t pid, tid;
	uint64_t mapped_at, start, size, number;
};

struct move {
	uint32_t pid, tid;
	uint64_t mapped_at, from, to, size, number;
};

uint32_t jit_dump_pid(const char *path)
{
	const char *name = basename(path);
	unsigned long pid;
	char *end;

	if (!text_starts_with(name, "jit-"))
		return 0;
	pid = strtoul(name + strlen("jit-"), &end, 10);
	return pid <= INT32_MAX && (!strcmp(end, ".dump") || !strcmp(end, ".dump (deleted)")) ? pid
											      : 0;
}

/* These three return 1 if they took it, 0 if it is not all there, or -EBADMSG. */
static int take_header(struct jit_dump *dump, struct cursor in)
{
	struct file_header header;

	cursor_copy(&in, &header, sizeof(header));
	if (in.failed)
		return 0;
	if (header.magic != MAGIC || header.size < sizeof(header))
		return -EBADMSG;
	*dump = (struct jit_dump){ .has_header = true,
				   .has_cycle_times = header.flags & FLAG_CYCLE_TIMES,
				   .unread = header.size };
	return 1;
}

/* It does not wait for the code, which may stay in the writer's buffer for long. */
static int take_load(struct cursor in, size_t size, struct jit_dump_event *out)
{
	size_t room = MIN(size - sizeof(struct load), JIT_DUMP_MAX_NAME), there, length;
	const char *name, *newline;
	struct load load;

	if (size <= sizeof(load))
		return -EBADMSG;
	cursor_copy(&in, &load, sizeof(load));
	if (!cursor_left(&in))
		return 0;
	there = MIN(cursor_left(&in), room);
	name = cursor_bytes(&in, there);
	length = strnlen(name, there);
	if (length == there && there < room)
		return 0;
	newline = memchr(name, '\n', length);
	out->entry = (struct jit_entry){ load.start, load.size, name,
					 newline ? (size_t)(newline - name) : length };
	if (!out->entry.name_length)
		out->entry = (struct jit_entry){ load.start, load.size, JIT_NAMELESS,
						 strlen(JIT_NAMELESS) };
	return 1;
}

static int take_move(struct cursor in, size_t size, struct jit_dump_event *out)
{
	struct move move;

	if (size < sizeof(move))
		return -EBADMSG;
	cursor_copy(&in, &move, sizeof(move));
	out->is_move = true;
	out->moved_from = move.from;
	out->entry = (struct jit_entry){ .start = move.to, .size = move.size };
	return !in.failed;
}

int jit_dump_next(struct jit_dump *dump, struct cursor *in, struct jit_dump_event *out)
{
	int ret = dump->has_header ? 1 : take_header(dump, *in);

	while (ret == 1) {
		size_t passed = MIN(dump->unread, cursor_left(in));
		struct record_header header;
		struct cursor body;

		in->at += passed;
		dump->unread -= passed;
		body = *in;
		cursor_copy(&body, &header, sizeof(header));
		if (body.failed)
			return 0;
		if (header.size < sizeof(header))
			return -EBADMSG;
		*out = (struct jit_dump_event){ .time_ns =
							dump->has_cycle_times ? 0 : header.time };
		if (header.id == CODE_LOAD)
			ret = take_load(body, header.size - sizeof(header), out);
		else if (header.id == CODE_MOVE)
			ret = take_move(body, header.size - sizeof(header), out);
		if (ret == 1)
			dump->unread = header.size;
		if (header.id == CODE_LOAD || header.id == CODE_MOVE)
			break;
	}
	return ret;
}
