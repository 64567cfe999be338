// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/disk/repair.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "perfdata/layout.h"
#include "perfdata/manifest.h"
#include "perfdata/recount.h"
#include "record/disk/output_path.h"

#define LOCK_PATIENCE_NS (2 * NS_PER_SEC)
#define REPAIRED_NOTE                                                                             \
	"this recording was repaired: its end may be missing and is not counted as lost, and of " \
	"threads whose end is unknown, CPU time and the bridge's share are too low"

struct repair {
	char *path;
	int fd, own_fd;
	struct stat own_status;
	struct manifest manifest;
	struct recount recount;
	bool table_is_ragged;
};

static void repair_deinit(struct repair *repair)
{
	recount_deinit(&repair->recount);
	manifest_deinit(&repair->manifest);
	close_at(&repair->own_fd);
	close_at(&repair->fd);
	free(repair->path);
}

static int refuse_link(const struct repair *repair, const char *below, struct error *err)
{
	int ret = error_set(err, -ELOOP, "cannot repair %s: %s%s is a link", repair->path,
			    repair->path, below);

	error_hint(
		err,
		"repair changes files, so it follows no link; give it the real thing, or a copy");
	return ret;
}

static bool is_symlink(int dir_fd, const char *name)
{
	struct stat status;

	return !fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISLNK(status.st_mode);
}

/* A recorder that has just been killed holds the lock until the kernel has closed its events. */
static bool take_lock(int dir_fd)
{
	uint64_t deadline_ns = clock_now_ns() + LOCK_PATIENCE_NS;

	while (flock(dir_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		if (clock_now_ns() > deadline_ns)
			return false;
		usleep(10000);
	}
	return true;
}

static int open_recording(struct repair *repair, struct error *err)
{
	static const char *const own[] = { "/" RECORDING_OWN_DIR,
					   "/" RECORDING_OWN_DIR "/" RECORDING_MANIFEST,
					   "/" RECORDING_OWN_DIR "/" RECORDING_THREADS };
	const char *path = repair->path;
	struct stat table;
	int ret;

	if (is_symlink(AT_FDCWD, path))
		return refuse_link(repair, "", err);
	repair->fd = output_path_open(AT_FDCWD, path, IO_DIR_FLAGS, 0);
	if (repair->fd < 0 && repair->fd != -ENOTDIR) {
		ret = output_path_explain(repair->fd, "open", path, err);
		if (ret == -ENOENT)
			error_hint(err, HINT_FOR_NO_RECORDING);
		return ret;
	}
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (is_symlink(repair->fd, own[i] + 1))
			return refuse_link(repair, own[i], err);
	repair->own_fd = openat(repair->fd, RECORDING_OWN_DIR, IO_DIR_FLAGS);
	if (repair->own_fd < 0 || fstat(repair->own_fd, &repair->own_status)) {
		if (errno == EACCES)
			return error_sys(err, -errno, "cannot open %s/" RECORDING_OWN_DIR, path);
		ret = error_set(err, -EINVAL, "%s is not a hytrace recording", path);
		error_hint(err, "give a directory from `hytrace record`");
		return ret;
	}
	if (!take_lock(repair->fd)) {
		ret = error_set(err, -EBUSY, "cannot repair %s: another hytrace is writing it",
				path);
		error_hint(err, "stop that one with SIGINT, and it finishes the recording itself");
		return ret;
	}
	repair->table_is_ragged = !fstatat(repair->own_fd, RECORDING_THREADS, &table, 0) &&
				  table.st_size % sizeof(struct thread_row);
	return 0;
}

static int cut_file(const struct repair *repair, const struct ragged_file *file, struct error *err)
{
	AUTO_CLOSE int fd =
		openat(repair->fd, file->name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_BUF below = { 0 };
	struct stat status;

	buf_printf(&below, "/%s", file->name);
	if (fd < 0 || fstat(fd, &status))
		return error_sys(err, -errno, "cannot cut %s/%s", repair->path, file->name);
	/* Its other name may be anything. */
	if (status.st_nlink > 1)
		return refuse_link(repair, buf_text(&below), err);
	if (ftruncate(fd, file->whole_size))
		return error_sys(err, -errno, "cannot cut %s/%s", repair->path, file->name);
	return 0;
}

/* A file that root replaces stays with the recording's owner. */
static int settle(const struct repair *repair, const char *name, int written, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (written) {
		written = error_sys(err, written, "cannot write %s/" RECORDING_OWN_DIR "/%s",
				    repair->path, name);
		error_hint(err, "make room or copy the recording elsewhere, and repair it again");
		return written;
	}
	fd = openat(repair->own_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) || status.st_nlink != 1 ||
	    fchownat(fd, "", repair->own_status.st_uid, repair->own_status.st_gid, AT_EMPTY_PATH))
		log_debug("cannot give '%s' to the recording's owner", name);
	return 0;
}

static int save_manifest(struct repair *repair, bool finished, struct error *err)
{
	repair->manifest.finished = finished;
	return settle(repair, RECORDING_MANIFEST, manifest_write(&repair->manifest, repair->own_fd),
		      err);
}

static int note_lacks(struct manifest *manifest, const struct warnings *lacks)
{
	vec_for_each(lack, lacks)
		if (!manifest_has_note(manifest, *lack) && manifest_add_note(manifest, *lack))
			return -ENOMEM;
	return 0;
}

static int mend(struct repair *repair, struct warnings *lacks, struct error *err)
{
	struct manifest *manifest = &repair->manifest;
	int ret = 0;

	/* First, since the new table and sizes no longer show what is lacking. */
	if (note_lacks(manifest, lacks))
		return error_no_memory(err);
	if (manifest->finished || lacks->count)
		ret = save_manifest(repair, false, err);
	vec_for_each(file, &repair->recount.ragged)
		ret = ret ?: cut_file(repair, file, err);
	/* A cut can leave the track short, or empty. */
	manifest->finished = true;
	shortfall_explain(&repair->recount.shortfall, repair->fd, manifest, lacks);
	if (note_lacks(manifest, lacks))
		return error_no_memory(err);
	ret = ret
		      ?: settle(repair, RECORDING_THREADS,
				thread_table_write(&repair->recount.table, repair->own_fd), err);
	if (ret)
		return ret;
	if (!manifest_has_note(manifest, REPAIRED_NOTE) &&
	    manifest_add_note(manifest, REPAIRED_NOTE))
		return error_no_memory(err);
	manifest->end_ns = manifest->end_ns ?: MAX(manifest->start_ns, repair->recount.last_ns);
	manifest->sizes = shortfall_measure(repair->fd);
	return save_manifest(repair, true, err);
}

int repair_recording(const char *path, struct repair_result *out, struct error *err)
{
	CLEANUP(repair_deinit)
	struct repair repair = { .path = strdup(path), .fd = -1, .own_fd = -1 };
	const struct recount *recount = &repair.recount;
	int ret;

	*out = (struct repair_result){ 0 };
	if (!repair.path)
		return error_no_memory(err);
	/* A final slash would make open() follow a symlink. */
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
		repair.path[length - 1] = '\0';
	ret = open_recording(&repair, err)
		      ?: manifest_read(repair.fd, repair.path, &repair.manifest, err)
		      ?: recount_read(repair.fd, repair.path, RECOUNT_WHOLE, &repair.recount, err);
	if (ret)
		return ret;
	*out = (struct repair_result){
		.was_whole = repair.manifest.finished && !recount->ragged.count &&
			     !recount->table_differs && !repair.table_is_ragged,
		.threads = recount->table.rows.count,
		.lost = repair.manifest.lost_unplaced,
		.cut_files = recount->ragged.count,
	};
	shortfall_explain(&recount->shortfall, repair.fd, &repair.manifest, &out->lacks);
	out->was_whole &= !out->lacks.count;
	vec_for_each(row, &recount->table.rows) {
		out->samples += row->samples;
		out->lost += row->lost;
	}
	vec_for_each(file, &recount->ragged)
		out->cut_bytes += file->size - file->whole_size;
	return out->was_whole ? 0 : mend(&repair, &out->lacks, err);
}
