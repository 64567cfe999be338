// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/recording.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "perfdata/header_records.h"
#include "perfdata/layout.h"

int recording_file_open(const struct recording_file *file)
{
	int fd;

	if (file->is_by_name)
		return io_open_regular(file->fd, basename(file->path));
	fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	vec_for_each(file, &recording->files)
		free(file->path);
	vec_deinit(&recording->files);
	header_info_deinit(&recording->header);
	manifest_deinit(&recording->manifest);
	close_at(&recording->header_fd);
	close_at(&recording->first_fd);
	close_at(&recording->replacement_fd);
	recording_input_free(recording->own_input);
	free(recording);
}

/* A NULL name means the recording itself. */
static char *path_of(const struct recording *recording, const char *name)
{
	char *path;

	if (!name)
		return strdup(recording->path);
	return asprintf(&path, "%s/%s", recording->path, name) < 0 ? NULL : path;
}

static int add_file(struct recording *recording, const char *name, struct recording_file file)
{
	file.path = path_of(recording, name);
	if (!file.path || vec_push(&recording->files, file)) {
		free(file.path);
		return -ENOMEM;
	}
	recording->record_bytes += file.end - file.start;
	return 0;
}

int recording_replace_records(struct recording *recording, int fd, uint64_t size)
{
	vec_for_each(file, &recording->files)
		file->end = file->start;
	recording->record_bytes = 0;
	recording->replacement_fd = fd;
	return add_file(recording, NULL, (struct recording_file){ .end = size, .fd = fd });
}

static int compare_files(const void *left, const void *right)
{
	const char *a = ((const struct recording_file *)left)->path;
	const char *b = ((const struct recording_file *)right)->path;

	return text_ends_with(b, "/" RECORDING_TRACK) - text_ends_with(a, "/" RECORDING_TRACK)
		       ?: strverscmp(a, b);
}

static int list_files(struct recording *recording, struct warnings *warnings, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(recording->dir_fd, ".");
	struct dirent *entry;
	size_t unusable = 0;

	if (!dir)
		return error_sys(err, -errno, "cannot list %s", recording->path);
	while ((entry = io_next_entry(dir))) {
		struct stat status;

		if (!text_starts_with(entry->d_name, RECORDING_DATA_PREFIX))
			continue;
		if (recording->files.count >= RECORDING_MAX_FILES)
			return error_set(err, -E2BIG, "%s has more than %llu data files",
					 recording->path, RECORDING_MAX_FILES);
		if (fstatat(dirfd(dir), entry->d_name, &status, 0) || !S_ISREG(status.st_mode)) {
			if (!unusable++)
				warnings_add(warnings,
					     "%s/%s is not a regular file, and was skipped",
					     recording->path, entry->d_name);
		} else if (status.st_size &&
			   add_file(recording, entry->d_name,
				    (struct recording_file){ .end = status.st_size,
							     .fd = recording->dir_fd,
							     .is_by_name = true })) {
			return error_no_memory(err);
		}
	}
	qsort(recording->files.items + 1, recording->files.count - 1,
	      sizeof(*recording->files.items), compare_files);
	return 0;
}

static int read_manifest(struct recording *recording, struct warnings *warnings, struct error *err)
{
	const struct manifest *manifest = &recording->manifest;
	int ret = manifest_read(recording->dir_fd, recording->path, &recording->manifest, err);

	if (ret == -EPROTO || ret == -ENOMEM)
		return ret;
	recording->is_hytrace = ret != -ENOENT && ret != -ENOTDIR;
	if (ret && recording->is_hytrace)
		warnings_add(warnings, "%s; whether the recording is complete is unknown",
			     err->message);
	if (ret)
		return 0;
	if (!manifest->finished)
		warnings_add(
			warnings,
			"%s is unfinished: its recorder is still running, or did not end in good order (see `hytrace repair`)",
			recording->path);
	if (manifest->lost_track)
		warnings_add(
			warnings,
			"%s records of maps and names were lost, so some code may lack its name; " REMEDY_FOR_TRACK,
			units_count(manifest->lost_track).text);
	if (manifest->lost_notices)
		warnings_add(warnings,
			     "%s notices of births, execs and exits were lost; " REMEDY_FOR_NOTICES,
			     units_count(manifest->lost_notices).text);
	if (manifest->missed_threads)
		warnings_add(warnings, "%s threads were missed; %s",
			     units_count(manifest->missed_threads).text,
			     remedy_for_missed_threads(manifest->without_bpf));
	vec_for_each(note, &manifest->notes)
		warnings_add(warnings, "%s", *note);
	return 0;
}

/* The file that has the header, and records too. */
static int open_first_file(struct recording *recording, struct error *err)
{
	const char *name = recording->dir_fd < 0 ? NULL : RECORDING_HEADER;
	struct recording_file file = { .fd = recording->input->fd };
	int ret;

	if (name)
		file.fd = recording->first_fd = io_open_regular(recording->dir_fd, name);
	if (add_file(recording, name, file))
		return error_no_memory(err);
	if (file.fd != -ENOENT)
		return file.fd < 0 ? recording_input_explain(recording->files.items[0].path,
							     file.fd, err)
				   : 0;
	ret = error_set(err, file.fd,
			"%s is not a recording: it has no file named " RECORDING_HEADER,
			recording->path);
	error_hint(err, "give a directory from `hytrace record`, or a file from `perf record`");
	return ret;
}

static int read_piped_header(struct recording *recording, struct recording_file *file,
			     struct warnings *warnings, struct error *err)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return error_sys(err, -errno, "cannot read %s", file->path);
	file->start = PERF_PIPE_HEADER_SIZE;
	file->end = MAX(status.st_size, PERF_PIPE_HEADER_SIZE);
	recording->header_fd = header_records_of_pipe(file, err);
	if (recording->header_fd < 0)
		return recording->header_fd;
	return header_info_read(recording->header_fd, file->path, &recording->header, warnings,
				err);
}

static int read_file_header(struct recording *recording, struct recording_file *file,
			    struct warnings *warnings, struct error *err)
{
	struct header_info *header = &recording->header;
	int ret;

	recording->header_fd = recording_file_open(file);
	if (recording->header_fd < 0)
		return error_sys(err, recording->header_fd, "cannot open %s", file->path);
	ret = header_info_read(file->fd, file->path, header, warnings, err);
	file->start = header->data.offset;
	file->end = file->start + header->data.size;
	if (!ret && header->is_simpleperf && header->events.entries.count > 1)
		ret = header_records_add_late_ids(file, &header->events, err);
	return ret;
}

static int read_header(struct recording *recording, struct warnings *warnings, struct error *err)
{
	int ret = open_first_file(recording, err);
	struct recording_file *file = recording->files.items;

	if (ret)
		return ret;
	ret = header_records_is_pipe(file->fd) ? read_piped_header(recording, file, warnings, err)
					       : read_file_header(recording, file, warnings, err);
	recording->record_bytes = file->end - file->start;
	return ret;
}

static int open_directory(struct recording *recording, struct warnings *warnings, struct error *err)
{
	int ret = read_manifest(recording, warnings, err) ?: read_header(recording, warnings, err);

	return ret ?: list_files(recording, warnings, err);
}

static int open_lone_file(struct recording *recording, struct warnings *warnings, struct error *err)
{
	int ret = read_header(recording, warnings, err);

	if (ret || !recording->header.is_directory)
		return ret;
	ret = error_set(err, -EINVAL, "%s is only the header of a recording", recording->path);
	error_hint(err, "give the directory that holds it");
	return ret;
}

int recording_open_input(const struct recording_input *input, struct warnings *warnings,
			 struct recording **out, struct error *err)
{
	AUTO(recording) *recording = malloc(sizeof(*recording));
	int ret;

	if (!recording)
		return error_no_memory(err);
	*recording = (struct recording){ .input = input,
					 .path = input->name,
					 .dir_fd = input->dir_fd,
					 .header_fd = -1,
					 .first_fd = -1,
					 .replacement_fd = -1 };
	ret = recording->dir_fd < 0 ? open_lone_file(recording, warnings, err)
				    : open_directory(recording, warnings, err);
	if (!ret)
		*out = TAKE(recording);
	return ret;
}

int recording_open(const char *path, struct warnings *warnings, struct recording **out,
		   struct error *err)
{
	AUTO(recording_input) *input = NULL;
	int ret = recording_input_new(path, &input, err)
			  ?: recording_open_input(input, warnings, out, err);

	if (!ret)
		(*out)->own_input = TAKE(input);
	return ret;
}
