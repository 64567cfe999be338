// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/recording.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "perfdata/layout.h"

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	vec_for_each(file, &recording->files)
		free(file->path);
	vec_deinit(&recording->files);
	header_info_deinit(&recording->header);
	manifest_deinit(&recording->manifest);
	close_at(&recording->dir_fd);
	free(recording->path);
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

static int add_file(struct recording *recording, const char *name, uint64_t start, uint64_t size,
		    struct error *err)
{
	struct recording_file file = { path_of(recording, name), start, start + size };

	if (!file.path || vec_push(&recording->files, file)) {
		free(file.path);
		return error_no_memory(err);
	}
	recording->record_bytes += size;
	return 0;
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
			   add_file(recording, entry->d_name, 0, status.st_size, err)) {
			return -ENOMEM;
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

static int fail_to_open(const char *path, int code, struct error *err)
{
	int ret = code == -EINVAL ? error_set(err, code,
					      "%s is neither a regular file nor a directory", path)
				  : error_sys(err, code, "cannot open %s", path);

	if (code == -EACCES)
		error_hint(err, "a recording is private to its owner; read it as that user");
	else
		error_hint(err, HINT_FOR_NO_RECORDING);
	return ret;
}

static int read_header(struct recording *recording, struct warnings *warnings, struct error *err)
{
	const char *name = recording->dir_fd < 0 ? NULL : RECORDING_HEADER;
	AUTO_FREE char *path = path_of(recording, name);
	AUTO_CLOSE int fd = path ? io_open_regular(AT_FDCWD, path) : -ENOMEM;
	const struct perf_file_section *data = &recording->header.data;

	if (fd == -ENOENT && name) {
		int ret = error_set(err, fd, "%s is not a recording: it has no file named %s",
				    recording->path, name);

		error_hint(err,
			   "give a directory from `hytrace record`, or a file from `perf record`");
		return ret;
	}
	if (fd < 0)
		return fail_to_open(path ?: recording->path, fd, err);
	return header_info_read(fd, path, &recording->header, warnings, err)
		       ?: add_file(recording, name, data->offset, data->size, err);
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

int recording_open(const char *path, struct warnings *warnings, struct recording **out,
		   struct error *err)
{
	AUTO(recording) *recording = calloc(1, sizeof(*recording));
	int ret;

	if (!recording)
		return error_no_memory(err);
	recording->dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (recording->dir_fd < 0 && errno != ENOTDIR)
		return fail_to_open(path, -errno, err);
	recording->path = strdup(path);
	if (!recording->path)
		return error_no_memory(err);
	ret = recording->dir_fd < 0 ? open_lone_file(recording, warnings, err)
				    : open_directory(recording, warnings, err);
	if (!ret)
		*out = TAKE(recording);
	return ret;
}
