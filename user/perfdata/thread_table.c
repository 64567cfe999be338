// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/thread_table.h"

#include <sys/stat.h>

#include "base/io.h"
#include "base/u64map.h"
#include "base/units.h"
#include "perfdata/layout.h"

#define TABLE_PATH RECORDING_OWN_DIR "/" RECORDING_THREADS

static int compare_start(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->tid, b->tid);
}

/* positions maps a serial to its index in the table, plus one. */
static int keep_row(struct thread_table *table, struct u64map *positions, struct thread_row *row)
{
	size_t position = (size_t)u64map_get(positions, row->serial);

	if (!row->serial && !row->tid)
		return 0;
	row->comm[sizeof(row->comm) - 1] = '\0';
	if (position) {
		table->rows.items[position - 1] = *row;
		return 0;
	}
	return vec_push(&table->rows, *row)
		       ?: u64map_put(positions, row->serial, (void *)table->rows.count);
}

static int check_length(int fd, const char *path, struct error *err)
{
	struct stat status;
	int ret;

	if (fstat(fd, &status))
		return error_sys(err, -errno, "cannot read %s/" TABLE_PATH, path);
	if (status.st_size / sizeof(struct thread_row) <= THREAD_TABLE_MAX_ROWS)
		return 0;
	ret = error_set(err, -EFBIG, "%s/" TABLE_PATH " has more than %s rows", path,
			units_count(THREAD_TABLE_MAX_ROWS).text);
	error_hint(err, "it is damaged; without that file, `report` and `script` read the rest");
	return ret;
}

/* The first row from offset on that is not all in a hole, which could take hours to read. */
static off_t skip_hole(int fd, off_t offset)
{
	off_t data = lseek(fd, offset, SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		data = lseek(fd, 0, SEEK_END);
	return data > offset ? data - data % (off_t)sizeof(struct thread_row) : offset;
}

int thread_table_read(int dir_fd, const char *path, struct thread_table *out, struct error *err)
{
	CLEANUP(u64map_deinit) struct u64map positions = { 0 };
	AUTO_CLOSE int fd = io_open_regular(dir_fd, TABLE_PATH);
	struct thread_row batch[128];
	ssize_t got = sizeof(batch);
	int ret;

	*out = (struct thread_table){ 0 };
	if (fd < 0)
		return error_sys(err, fd, "cannot open %s/" TABLE_PATH, path);
	ret = check_length(fd, path, err);
	if (ret)
		return ret;
	for (off_t offset = 0; got == sizeof(batch); offset += got) {
		offset = skip_hole(fd, offset);
		got = io_pread_all(fd, batch, sizeof(batch), offset);
		for (ssize_t i = 0; i < got / (ssize_t)sizeof(*batch); i++)
			if (keep_row(out, &positions, &batch[i]))
				got = -ENOMEM;
		if (got < 0) {
			thread_table_deinit(out);
			return error_sys(err, got, "cannot read %s/" TABLE_PATH " at offset %lld",
					 path, (long long)offset);
		}
	}
	thread_table_sort(out);
	return 0;
}

void thread_table_sort(struct thread_table *table)
{
	vec_sort(&table->rows, compare_start);
}

int thread_table_write(const struct thread_table *table, int own_dir_fd)
{
	return io_replace_file(own_dir_fd, RECORDING_THREADS, table->rows.items,
			       table->rows.count * sizeof(*table->rows.items));
}

void thread_table_deinit(struct thread_table *table)
{
	vec_deinit(&table->rows);
}

const char *thread_row_file(const struct thread_row *row, char out[THREAD_FILE_NAME_SIZE])
{
	out[0] = '\0';
	if (row->file_kind == THREAD_FILE_SHARED)
		snprintf(out, THREAD_FILE_NAME_SIZE, "data.more.%u", row->file_number);
	else if (row->file_kind == THREAD_FILE_OWN && row->file_number)
		snprintf(out, THREAD_FILE_NAME_SIZE, "data.%u.%u", row->tid, row->file_number);
	else if (row->file_kind == THREAD_FILE_OWN)
		snprintf(out, THREAD_FILE_NAME_SIZE, "data.%u", row->tid);
	return out;
}
