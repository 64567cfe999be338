// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/text.h"
#include "sys/untrusted_path.h"

#define DESCRIPTORS_SEARCHED 256

bool mapped_file_is_unchanged(const struct mapped_file *file, const struct stat *status)
{
	const struct stat *old = &file->status;

	return old->st_ino == status->st_ino && old->st_dev == status->st_dev &&
	       old->st_size == status->st_size && old->st_mtim.tv_sec == status->st_mtim.tv_sec &&
	       old->st_mtim.tv_nsec == status->st_mtim.tv_nsec;
}

bool mapped_file_is_file(const struct perf_record_mmap2 *record)
{
	return record->path[0] == '/' && record->path[1] != '/';
}

uint64_t mapped_file_key(const struct perf_record_mmap2 *record)
{
	return hash_bytes(&record->major, offsetof(__typeof__(*record), prot) -
						  offsetof(__typeof__(*record), major)) *
		       31 +
	       hash_bytes(record->path, strlen(record->path));
}

struct build_id mapped_file_id(const struct perf_record_mmap2 *record)
{
	struct build_id id = { 0 };

	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		id.size = MIN(record->build_id_size, sizeof(id.bytes));
		memcpy(id.bytes, record->build_id, id.size);
	}
	return id;
}

void mapped_file_set_id(struct perf_record_mmap2 *record, const struct build_id *id)
{
	record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->build_id_size = id->size;
	memset(record->reserved, 0, sizeof(record->reserved));
	memcpy(record->build_id, id->bytes, sizeof(record->build_id));
}

static bool has_inode(int fd, const struct stat *status, const struct perf_record_mmap2 *record)
{
	struct statfs filesystem;

	if (status->st_ino != record->inode)
		return false;
	/* These two give stat(2) another device than they give perf. */
	return status->st_dev == makedev(record->major, record->minor) ||
	       (!fstatfs(fd, &filesystem) && (filesystem.f_type == OVERLAYFS_SUPER_MAGIC ||
					      filesystem.f_type == BTRFS_SUPER_MAGIC));
}

/* Takes fd, which may be an error. */
static bool accept_if_same(int fd, const struct perf_record_mmap2 *record, struct mapped_file *out)
{
	struct build_id wanted = mapped_file_id(record);
	AUTO_CLOSE int candidate = fd;
	int ret;

	if (fd < 0 || fstat(fd, &out->status))
		return false;
	ret = build_id_read_fd(fd, &out->id);
	out->is_elf = !ret || ret == -ENOENT;
	if (ret)
		out->id = (struct build_id){ 0 };
	if (wanted.size ? !build_id_equal(&wanted, &out->id) : !has_inode(fd, &out->status, record))
		return false;
	out->fd = take_fd(&candidate);
	return true;
}

/* Takes root_fd, which may be an error. */
static bool find_in_root(int root_fd, const struct perf_record_mmap2 *record,
			 struct mapped_file *out)
{
	AUTO_CLOSE int root = root_fd;

	return root >= 0 && accept_if_same(untrusted_open(root, record->path), record, out);
}

/* A memfd or a deleted file is often still open in whoever started the process. */
static bool find_among_descriptors(pid_t pid, const struct perf_record_mmap2 *record,
				   struct mapped_file *out)
{
	AUTO_CLOSEDIR DIR *dir = NULL;
	char path[48 + NAME_MAX], target[PATH_MAX];
	struct dirent *entry;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	dir = io_open_dir(AT_FDCWD, path);
	for (int i = 0; dir && i < DESCRIPTORS_SEARCHED && (entry = io_next_entry(dir)); i++) {
		ssize_t length = readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1);

		target[MAX(length, 0)] = '\0';
		snprintf(path, sizeof(path), "/proc/%d/fd/%s", pid, entry->d_name);
		if (!strcmp(target, record->path) &&
		    accept_if_same(untrusted_open_link(path), record, out))
			return true;
	}
	return false;
}

int mapped_file_open_here(const struct perf_record_mmap2 *record, struct mapped_file *out)
{
	return find_in_root(open("/", O_PATH | O_CLOEXEC), record, out) ? 0 : -ENOENT;
}

int mapped_file_open_there(const struct perf_record_mmap2 *record, pid_t parent,
			   const struct roots *roots, struct mapped_file *out)
{
	char mapping[96], program[32];

	snprintf(mapping, sizeof(mapping), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, record->tid,
		 record->start, record->start + record->length);
	snprintf(program, sizeof(program), "/proc/%u/exe", record->tid);
	if (accept_if_same(untrusted_open_link(mapping), record, out) ||
	    find_in_root(untrusted_open_root(record->tid), record, out) ||
	    accept_if_same(untrusted_open_link(program), record, out) ||
	    find_in_root(untrusted_open_root(parent), record, out))
		return 0;
	if (text_ends_with(record->path, " (deleted)")) {
		bool found = find_among_descriptors(record->tid, record, out) ||
			     find_among_descriptors(parent, record, out);

		return found ? 0 : -ENOENT;
	}
	for (size_t i = roots->held.count; i--;)
		if (find_in_root(roots_open(roots->held.items[i].fd), record, out))
			return 0;
	return -ENOENT;
}

int mapped_file_open(const struct perf_record_mmap2 *record, pid_t parent,
		     const struct roots *roots, struct mapped_file *out)
{
	return mapped_file_open_there(record, parent, roots, out)
		       ? mapped_file_open_here(record, out)
		       : 0;
}
