// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/recount.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "perfdata/decode.h"
#include "perfdata/layout.h"
#include "perfdata/record_walk.h"

#define NO_ROW SIZE_MAX

/* What is known of the row with the same index. */
struct count {
	uint64_t samples, lost, last_ns;
	size_t same_tid; /* the row that had this tid before */
};

struct counter {
	int dir_fd;
	const char *path;
	enum recount_mode mode;
	struct recount *out;
	struct header_info header;
	struct record_walk *walk;
	VEC(struct count) counts;
	struct u64map newest;  /* by tid: the index of its last row, plus one */
	struct u64map serials; /* those in use */
	uint64_t last_made_serial;
	uint64_t file_samples; /* of the file in hand */
};

/* A data file, by its name. The track has kind NONE. */
struct place {
	uint32_t kind, number, tid;
};

static void counter_deinit(struct counter *counter)
{
	header_info_deinit(&counter->header);
	record_walk_free(counter->walk);
	vec_deinit(&counter->counts);
	u64map_deinit(&counter->newest);
	u64map_deinit(&counter->serials);
}

void recount_deinit(struct recount *recount)
{
	thread_table_deinit(&recount->table);
	shortfall_deinit(&recount->shortfall);
	vec_for_each(file, &recount->ragged)
		free(file->name);
	vec_deinit(&recount->ragged);
}

static size_t newest_row(const struct counter *counter, uint32_t tid)
{
	return (size_t)u64map_get(&counter->newest, tid) - 1;
}

static int index_row(struct counter *counter, const struct thread_row *row)
{
	struct count count = { .same_tid = newest_row(counter, row->tid) };

	return vec_push(&counter->counts, count) ?: u64map_put(&counter->serials, row->serial, counter)
		       ?: u64map_put(&counter->newest, row->tid, (void *)counter->counts.count);
}

/* Not one past the highest, which in a damaged table may be the highest there is. */
static uint64_t make_serial(struct counter *counter)
{
	while (u64map_get(&counter->serials, ++counter->last_made_serial))
		;
	return counter->last_made_serial;
}

static struct place place_of(const char *name)
{
	const char *rest = name + strlen(RECORDING_DATA_PREFIX);
	uint32_t tid;
	char *end;

	if (text_starts_with(rest, "more."))
		return (struct place){ THREAD_FILE_SHARED, strtoul(rest + 5, NULL, 10), 0 };
	tid = strtoul(rest, &end, 10);
	if (end == rest)
		return (struct place){ THREAD_FILE_NONE, 0, 0 };
	return (struct place){ THREAD_FILE_OWN, *end ? strtoul(end + 1, NULL, 10) : 0, tid };
}

/*
 * Of the rows with this tid that name the file, or may not have been told of it yet: for a thread's
 * own file the one that names it, and otherwise the last to have started by time_ns.
 */
static size_t find_row(const struct counter *counter, const struct place *place, uint32_t tid,
		       uint64_t time_ns)
{
	const struct thread_row *rows = counter->out->table.rows.items;
	size_t found = NO_ROW;

	for (size_t i = newest_row(counter, tid); i != NO_ROW;
	     i = counter->counts.items[i].same_tid) {
		bool names_it =
			rows[i].file_kind == place->kind && rows[i].file_number == place->number;

		if (names_it && place->kind == THREAD_FILE_OWN)
			return i;
		if ((names_it || (!rows[i].file_kind && !(rows[i].flags & THREAD_ROW_FINAL))) &&
		    (found == NO_ROW || rows[found].start_ns > time_ns))
			found = i;
	}
	return found;
}

static int count_record(struct counter *counter, const struct place *place,
			const struct decoded_record *record)
{
	struct thread_table *table = &counter->out->table;
	uint32_t tid = place->kind == THREAD_FILE_OWN ? place->tid : record->tid;
	size_t index = find_row(counter, place, tid, record->time);
	struct count *count;

	if (index == NO_ROW) {
		struct thread_row row = { .serial = make_serial(counter),
					  .start_ns = record->time,
					  .pid = record->pid,
					  .tid = tid,
					  .inner_pid = record->pid,
					  .inner_tid = tid,
					  .comm = "?" };

		index = table->rows.count;
		if (vec_push(&table->rows, row) || index_row(counter, &row))
			return -ENOMEM;
	}
	table->rows.items[index].file_kind = place->kind;
	table->rows.items[index].file_number = place->number;
	count = &counter->counts.items[index];
	count->samples += record->header->type == PERF_RECORD_SAMPLE;
	counter->file_samples += record->header->type == PERF_RECORD_SAMPLE;
	count->lost += record->lost;
	count->last_ns = MAX(count->last_ns, record->time);
	return 0;
}

/* Stops quietly where the damage starts. With a NULL place it counts nothing. */
static int walk_file(struct counter *counter, const struct recording_file *file,
		     const struct place *place, struct error *err)
{
	struct decoded_record record;
	struct walked_record walked;
	int ret = record_walk_start(counter->walk, file, err);

	if (ret)
		return ret;
	while ((ret = record_walk_next(counter->walk, &walked, err)) > 0) {
		if (decode_record(&counter->header.events, walked.header, &record))
			return 0;
		if (!place)
			continue;
		counter->out->last_ns = MAX(counter->out->last_ns, record.time);
		if (place->kind && (record.lost || walked.header->type == PERF_RECORD_SAMPLE) &&
		    count_record(counter, place, &record))
			return error_no_memory(err);
	}
	return ret == -EBADMSG ? 0 : ret;
}

/* Returns the fd; -EINVAL for anything that is not a regular file. */
static int open_file(const struct counter *counter, const char *name, struct stat *status,
		     struct error *err)
{
	int follow = counter->mode == RECOUNT_WHOLE ? AT_SYMLINK_NOFOLLOW : 0, fd;

	if (fstatat(counter->dir_fd, name, status, follow))
		return error_sys(err, -errno, "cannot open %s/%s", counter->path, name);
	if (!S_ISREG(status->st_mode)) {
		fd = error_set(err, -EINVAL, "%s/%s is not a regular file", counter->path, name);
		error_hint(err, "hytrace did not make it; move it away");
		return fd;
	}
	fd = openat(counter->dir_fd, name,
		    O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (follow ? O_NOFOLLOW : 0));
	return fd < 0 ? error_sys(err, -errno, "cannot open %s/%s", counter->path, name) : fd;
}

static int find_whole_end(struct counter *counter, const char *name, struct recording_file *file,
			  struct error *err)
{
	int ret = walk_file(counter, file, NULL, err);
	struct ragged_file ragged = { NULL, file->end, record_walk_whole_end(counter->walk) };

	if (ret || ragged.whole_size == ragged.size)
		return ret;
	file->end = ragged.whole_size;
	ragged.name = strdup(name);
	if (ragged.name && !vec_push(&counter->out->ragged, ragged))
		return 0;
	free(ragged.name);
	return error_no_memory(err);
}

static int count_file(struct counter *counter, const char *name, struct error *err)
{
	struct place place = place_of(name);
	struct recording_file file;
	AUTO_BUF path = { 0 };
	struct stat status;
	AUTO_CLOSE int fd = open_file(counter, name, &status, err);
	int ret = 0;

	if (fd < 0)
		return fd == -EINVAL && counter->mode == RECOUNT_READABLE ? 0 : fd;
	buf_printf(&path, "%s/%s", counter->path, name);
	if (path.failed)
		return error_no_memory(err);
	file = (struct recording_file){ .path = path.data, .end = status.st_size, .fd = fd };
	if (counter->mode == RECOUNT_WHOLE)
		ret = find_whole_end(counter, name, &file, err);
	counter->file_samples = 0;
	ret = ret ?: walk_file(counter, &file, &place, err);
	shortfall_count(&counter->out->shortfall, name, counter->file_samples);
	return ret;
}

static int read_header(struct counter *counter, struct error *err)
{
	CLEANUP(warnings_deinit) struct warnings warnings = { 0 };
	AUTO_BUF path = { 0 };
	struct stat status;
	AUTO_CLOSE int fd = open_file(counter, RECORDING_HEADER, &status, err);
	int ret;

	if (fd < 0)
		return fd;
	buf_printf(&path, "%s/" RECORDING_HEADER, counter->path);
	ret = header_info_read(fd, buf_text(&path), &counter->header, &warnings, err);
	if (ret || !warnings.count || counter->mode != RECOUNT_WHOLE)
		return ret;
	ret = error_set(err, -EBADMSG, "%s", warnings.items[0]);
	error_hint(err, "a header cannot be rebuilt; `hytrace report` reads what is left");
	return ret;
}

static void settle_rows(struct counter *counter)
{
	struct recount *out = counter->out;

	for (size_t i = 0; i < counter->counts.count; i++) {
		const struct count *count = &counter->counts.items[i];
		struct thread_row *row = &out->table.rows.items[i];

		out->table_differs |= row->samples != count->samples || row->lost != count->lost ||
				      !(row->flags & THREAD_ROW_FINAL);
		row->samples = count->samples;
		row->bridged = MIN(row->bridged, count->samples);
		row->lost = count->lost;
		if (!(row->flags & THREAD_ROW_FINAL)) {
			row->flags |= THREAD_ROW_FINAL | THREAD_ROW_INCOMPLETE;
			row->end_ns = MAX(row->start_ns, count->last_ns);
		}
		out->last_ns = MAX(out->last_ns, row->end_ns);
	}
	thread_table_sort(&out->table);
}

int recount_read(int dir_fd, const char *path, enum recount_mode mode, struct recount *out,
		 struct error *err)
{
	CLEANUP(counter_deinit)
	struct counter counter = { .dir_fd = dir_fd, .path = path, .mode = mode, .out = out };
	AUTO_CLOSEDIR DIR *dir = io_open_dir(dir_fd, ".");
	struct dirent *entry;
	int ret;

	*out = (struct recount){ 0 };
	if (!dir)
		return error_sys(err, -errno, "cannot list %s", path);
	ret = read_header(&counter, err) ?: thread_table_read(dir_fd, path, &out->table, err);
	if (ret)
		return ret;
	if (record_walk_new(&counter.walk) || shortfall_init(&out->shortfall, &out->table))
		return error_no_memory(err);
	vec_for_each(row, &out->table.rows)
		if (index_row(&counter, row))
			return error_no_memory(err);
	while (!ret && (entry = io_next_entry(dir)))
		if (text_starts_with(entry->d_name, RECORDING_DATA_PREFIX))
			ret = count_file(&counter, entry->d_name, err);
	if (!ret)
		settle_rows(&counter);
	return ret;
}
