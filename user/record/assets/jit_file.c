// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/jit_file.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/io.h"

#define CHUNK_SIZE (256 * KIB)
#define MAP_READ_LIMIT (256 * MIB)
#define DUMP_READ_LIMIT GIB /* it holds the code too */
#define HASHED_SIZE 512
/* A file's time is that of the kernel's last tick, which a busy virtual machine can delay. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)
#define OPEN_LINE_WAIT_NS (200 * NS_PER_MS)
#define REWRITE_LASTS_NS NS_PER_SEC

void jit_file_deinit(struct jit_file *file)
{
	close_at(&file->fd);
}

/* Some file systems keep only seconds. */
static bool has_fine_time(const struct stat *status)
{
	return status->st_mtim.tv_nsec;
}

uint64_t jit_file_written_by_wall_ns(const struct stat *status)
{
	return clock_timespec_ns(status->st_mtim) +
	       (has_fine_time(status) ? FILE_TIME_SLACK_NS : 2 * NS_PER_SEC);
}

static uint64_t hash_before(int fd, uint64_t offset)
{
	char bytes[HASHED_SIZE];
	size_t size = MIN(offset, sizeof(bytes));
	ssize_t got = io_pread_all(fd, bytes, size, offset - size);

	return hash_bytes(bytes, MAX(got, 0));
}

static bool is_intact(int fd, const struct jit_place *place)
{
	return !place->offset || hash_before(fd, place->offset) == place->hash;
}

struct jit_place jit_file_end(int fd, const struct stat *status)
{
	return (struct jit_place){ status->st_size, hash_before(fd, status->st_size),
				   status->st_size, clock_timespec_ns(status->st_mtim) };
}

bool jit_file_ends_at(const struct stat *status, const struct jit_place *place)
{
	return (uint64_t)status->st_size == place->file_size &&
	       clock_timespec_ns(status->st_mtim) == place->file_time_ns;
}

/* A map that is written anew, as by jcmd, lists code that came at any time since the last. */
static void start_again(struct jit_file *file)
{
	file->place = (struct jit_place){ 0 };
	file->rewritten =
		(struct jit_window){ file->window.by_ns, clock_now_ns() + REWRITE_LASTS_NS };
}

void jit_file_set_map(struct jit_file *file, int fd, const struct stat *status,
		      const struct jit_place *leftover)
{
	if (file->fd >= 0)
		start_again(file);
	close_at(&file->fd);
	file->fd = fd;
	/* One that is newer and no longer has been written anew, with the same lines. */
	if (leftover && (uint64_t)status->st_size > leftover->file_size && is_intact(fd, leftover))
		file->place = (struct jit_place){ leftover->offset, leftover->hash, 0, 0 };
}

void jit_file_set_dump(struct jit_file *file, int fd, uint32_t pid, uint64_t birth_ns)
{
	char process[16];

	snprintf(process, sizeof(process), "%u", pid);
	close_at(&file->fd);
	*file = (struct jit_file){ .fd = fd,
				   .is_dump = true,
				   .bytes_read = file->bytes_read,
				   .looked_ns = birth_ns,
				   .birth_ns = birth_ns,
				   .clock_shift_ns = clock_shift_ns(process, "monotonic") };
}

/* The same moment by CLOCK_MONOTONIC, kept within what is known. */
static uint64_t time_within(uint64_t wall_ns, struct jit_window known)
{
	int64_t time_ns = wall_ns - clock_read_ns(CLOCK_REALTIME) + clock_now_ns();

	return MIN(MAX((uint64_t)MAX(time_ns, 0), known.after_ns), known.by_ns);
}

/* When the code came that the file has gained. */
static struct jit_window window_of(const struct jit_file *file, const struct stat *status,
				   uint64_t now_ns)
{
	struct jit_window window = { file->looked_ns, now_ns };
	uint64_t last_size = file->place.file_size;

	window.by_ns = time_within(jit_file_written_by_wall_ns(status), window);
	if (now_ns < file->rewritten.by_ns)
		window.after_ns = file->rewritten.after_ns;
	/* A buffered writer holds its lines back until it has a block. */
	else if (!jit_map_ends_whole(status->st_size) ||
		 (last_size && !jit_map_ends_whole(last_size)))
		window.after_ns = file->window.by_ns;
	return window;
}

bool jit_file_look(struct jit_file *file, bool is_thorough)
{
	uint64_t began_ns = clock_now_ns();
	struct stat status;
	bool has_changed;

	if (file->has_failed || fstat(file->fd, &status))
		return false;
	has_changed = !jit_file_ends_at(&status, &file->place);
	if (has_changed) {
		file->is_rewritten = !is_intact(file->fd, &file->place);
		if (file->is_rewritten && !file->is_dump)
			start_again(file);
		file->window = window_of(file, &status, clock_now_ns());
		file->place.file_size = status.st_size;
		file->place.file_time_ns = clock_timespec_ns(status.st_mtim);
	}
	file->looked_ns = began_ns;
	file->wants_open_line = is_thorough || began_ns > file->window.by_ns + OPEN_LINE_WAIT_NS;
	return has_changed || (file->has_open_line && file->wants_open_line);
}

/* Only entries are copied, since the file may be a link to one that is none of the target's. */
static bool take_line(const struct jit_file *file, const char *line, size_t length,
		      struct buf *lines)
{
	struct jit_entry entry;

	if (!jit_map_parse_line(line, length, &entry))
		return false;
	if (!lines->size)
		jit_map_add_time(lines, file->window);
	jit_map_add_entry(lines, &entry);
	return true;
}

/* Returns the bytes that need not be read again. */
static size_t take_lines(struct jit_file *file, const char *text, size_t size, struct buf *lines)
{
	const char *line = text, *end;

	for (; (end = memchr(line, '\n', text + size - line)); line = end + 1)
		if (!take_line(file, line, end - line, lines) &&
		    strspn(line, " \t\r") < (size_t)(end - line))
			file->has_bad_lines = true;
	if (size == CHUNK_SIZE)
		return (size_t)(line - text) ?: size;
	file->has_open_line = line < text + size && jit_map_ends_whole(file->place.offset + size);
	/* If more of this line comes, it is copied again. */
	if (file->has_open_line && file->wants_open_line) {
		take_line(file, line, text + size - line, lines);
		file->has_open_line = false;
	}
	return line - text;
}

/* A time that cannot be right is by some other clock, and only the file's growth can tell. */
static struct jit_window window_of_event(const struct jit_file *file, uint64_t stamp_ns)
{
	uint64_t time_ns = stamp_ns - file->clock_shift_ns;

	if (!stamp_ns || time_ns < file->birth_ns || time_ns > clock_now_ns())
		return file->window;
	return (struct jit_window){ time_ns, time_ns };
}

/* The same, or -EBADMSG if the damage comes first. */
static ssize_t take_events(struct jit_file *file, const char *data, size_t size, struct buf *lines)
{
	struct cursor in = cursor_over(data, size);
	struct jit_dump_event event;
	int ret;

	while ((ret = jit_dump_next(&file->dump, &in, &event)) > 0) {
		jit_map_add_time(lines, window_of_event(file, event.time_ns));
		if (event.is_move)
			jit_map_add_move(lines, event.moved_from, event.entry.start,
					 event.entry.size);
		else
			jit_map_add_entry(lines, &event.entry);
	}
	return in.at ? (ssize_t)in.at : ret;
}

int jit_file_read(struct jit_file *file, struct buf *lines, bool *has_more)
{
	struct jit_place *place = &file->place;
	size_t wanted = MIN(place->file_size - MIN(place->offset, place->file_size), CHUNK_SIZE);
	AUTO_FREE char *chunk = malloc(wanted + 1);
	ssize_t got, taken;

	if (!chunk)
		return -ENOMEM;
	if (file->is_dump && file->is_rewritten)
		return -EBADMSG;
	if (file->bytes_read >= (file->is_dump ? DUMP_READ_LIMIT : MAP_READ_LIMIT))
		return -EFBIG;
	got = io_pread_all(file->fd, chunk, wanted, place->offset);
	if (got < 0)
		return got;
	taken = file->is_dump ? take_events(file, chunk, got, lines)
			      : (ssize_t)take_lines(file, chunk, got, lines);
	if (taken < 0)
		return taken;
	place->offset += taken;
	place->hash = hash_before(file->fd, place->offset);
	file->bytes_read += taken;
	*has_more = file->is_dump ? taken > 0 : got == CHUNK_SIZE;
	return 0;
}
