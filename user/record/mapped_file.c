// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "sys/untrusted_path.h"

bool mapped_file_is_file(const struct perf_record_mmap2 *record)
{
	return record->path[0] == '/' && record->path[1] != '/';
}

void mapped_file_set_id(struct perf_record_mmap2 *record, const struct build_id *id)
{
	record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->build_id_size = id->size;
	memset(record->reserved, 0, sizeof(record->reserved));
	memcpy(record->build_id, id->bytes, sizeof(record->build_id));
}

/* Takes fd, which may be an error. Devices are not compared: overlayfs and btrfs report two. */
static bool accept_if_same(int fd, const struct perf_record_mmap2 *record, struct mapped_file *out)
{
	AUTO_CLOSE int candidate = fd;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return false;
	if (build_id_read_fd(fd, &out->id))
		out->id = (struct build_id){ 0 };
	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID
		    ? out->id.size != record->build_id_size ||
			      memcmp(out->id.bytes, record->build_id, out->id.size)
		    : status.st_ino != record->inode)
		return false;
	out->fd = take_fd(&candidate);
	return true;
}

static int open_mapping(const struct perf_record_mmap2 *record)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, record->tid,
		 record->start, record->start + record->length);
	return untrusted_open_link(path);
}

static int open_in_root_of(pid_t tid, const char *path)
{
	AUTO_CLOSE int root_fd = untrusted_open_root(tid);

	return root_fd < 0 ? root_fd : untrusted_open(root_fd, path);
}

int mapped_file_open(const struct perf_record_mmap2 *record, struct mapped_file *out)
{
	if (accept_if_same(open_mapping(record), record, out) ||
	    accept_if_same(open_in_root_of(record->tid, record->path), record, out) ||
	    accept_if_same(open_in_root_of(getpid(), record->path), record, out))
		return 0;
	return -ENOENT;
}
