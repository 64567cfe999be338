// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/shortfall.h"

#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "perfdata/layout.h"

#define TABLE_PATH RECORDING_OWN_DIR "/" RECORDING_THREADS
#define FILES_NAMED 3
#define WITHOUT_TRACK "so threads and code may have no names, or those of an earlier time"

struct file_count {
	uint64_t expected, found;
};

int shortfall_init(struct shortfall *shortfall, const struct thread_table *table)
{
	*shortfall = (struct shortfall){ .files.value_size = sizeof(struct file_count) };
	vec_for_each(row, &table->rows) {
		char name[THREAD_FILE_NAME_SIZE];
		struct intern_entry *entry;

		if (!row->samples || !*thread_row_file(row, name))
			continue;
		entry = intern_add(&shortfall->files, name, strlen(name));
		if (!entry)
			return -ENOMEM;
		((struct file_count *)entry->value)->expected += row->samples;
	}
	return 0;
}

void shortfall_deinit(struct shortfall *shortfall)
{
	intern_deinit(&shortfall->files);
}

void shortfall_count(struct shortfall *shortfall, const char *name, uint64_t samples)
{
	struct intern_entry *entry = intern_find(&shortfall->files, name, strlen(name));

	shortfall->has_samples |= samples > 0;
	if (entry)
		((struct file_count *)entry->value)->found += samples;
}

/* Negative if it is missing. */
static off_t size_of(int dir_fd, const char *name)
{
	struct stat status;

	return fstatat(dir_fd, name, &status, 0) || !S_ISREG(status.st_mode) ? -1 : status.st_size;
}

static uint64_t bytes_in(int dir_fd, const char *name)
{
	off_t size = size_of(dir_fd, name);

	return size < 0 ? 0 : size;
}

static const char *fate_of(off_t size)
{
	return size < 0 ? "missing" : size ? "cut short" : "empty";
}

static void describe_samples(const struct shortfall *shortfall, int dir_fd, struct buf *out)
{
	uint64_t expected = 0, lacking = 0, files = 0;
	AUTO_BUF list = { 0 };

	vec_for_each(entry, &shortfall->files.entries) {
		const struct file_count *count = (const void *)(*entry)->value;
		const char *name = intern_key(&shortfall->files, *entry);

		expected += count->expected;
		if (count->found >= count->expected)
			continue;
		lacking += count->expected - count->found;
		if (files++ < FILES_NAMED)
			buf_printf(&list, "%s%s is %s", list.size ? ", " : "", name,
				   fate_of(size_of(dir_fd, name)));
	}
	if (files > FILES_NAMED)
		buf_printf(&list, ", and %s more", units_count(files - FILES_NAMED).text);
	if (files)
		buf_printf(out, "the files lack %s of the %s samples that were recorded: %s",
			   units_count(lacking).text, units_count(expected).text, buf_text(&list));
}

static void describe_track(const struct shortfall *shortfall, int dir_fd,
			   const struct manifest *manifest, struct buf *out)
{
	off_t size = size_of(dir_fd, RECORDING_TRACK);

	/* An older manifest has no sizes, but a thread that has samples also has a name. */
	if (size < 0 || (uint64_t)size < manifest->sizes.track_bytes ||
	    (!size && manifest->finished && shortfall->has_samples))
		buf_printf(out, RECORDING_TRACK " is %s, " WITHOUT_TRACK, fate_of(size));
}

static void describe_table(int dir_fd, const struct manifest *manifest, struct buf *out)
{
	if (bytes_in(dir_fd, TABLE_PATH) < manifest->sizes.table_bytes)
		buf_printf(out, TABLE_PATH " is %s, so some threads' times and losses are unknown",
			   fate_of(size_of(dir_fd, TABLE_PATH)));
}

void shortfall_explain(const struct shortfall *shortfall, int dir_fd,
		       const struct manifest *manifest, struct warnings *warnings)
{
	struct buf texts[3] = { 0 };

	describe_samples(shortfall, dir_fd, &texts[0]);
	describe_track(shortfall, dir_fd, manifest, &texts[1]);
	describe_table(dir_fd, manifest, &texts[2]);
	for (struct buf *text = texts; text < texts + ARRAY_SIZE(texts); text++) {
		if (text->size && !manifest_has_note(manifest, buf_text(text)))
			warnings_add(warnings, "%s", buf_text(text));
		buf_deinit(text);
	}
}

struct manifest_sizes shortfall_measure(int dir_fd)
{
	struct manifest_sizes sizes = { .track_bytes = bytes_in(dir_fd, RECORDING_TRACK),
					.table_bytes = bytes_in(dir_fd, TABLE_PATH) };
	AUTO_CLOSEDIR DIR *dir = io_open_dir(dir_fd, ".");

	for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
		if (text_starts_with(entry->d_name, RECORDING_DATA_PREFIX))
			sizes.data_bytes += bytes_in(dir_fd, entry->d_name);
	return sizes;
}
