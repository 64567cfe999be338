// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/pack_read.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <zstd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "perfdata/layout.h"
#include "perfdata/libarchive.h"
#include "perfdata/pack_format.h"
#include "perfdata/recording_input.h"

#define BLOCK_SIZE (128 * KIB)
/* Far more than any header needs, or the padding at the end. */
#define MAX_BETWEEN_FILES (4 * MIB)

struct unpacking {
	int fd, dir_fd;
	const char *name;
	struct error *err;
	struct archive *archive;
	int failure; /* of the stream below libarchive; err describes it */

	ZSTD_DCtx *zstd;
	ZSTD_inBuffer in;
	bool is_in_frame;
	uint64_t read_to, unpacked, may_unpack;
	uint64_t allowance, cost, holes;
	char top[NAME_MAX + 1];
	char packed[BLOCK_SIZE], tar[BLOCK_SIZE];
};

static void unpacking_free(struct unpacking *unpacking)
{
	if (!unpacking)
		return;
	if (unpacking->archive)
		libarchive.read_free(unpacking->archive);
	ZSTD_freeDCtx(unpacking->zstd);
	free(unpacking);
}
DEFINE_AUTO(unpacking)

bool pack_is_pack(int fd)
{
	uint32_t magic;

	return io_pread_all(fd, &magic, sizeof(magic), 0) == sizeof(magic) &&
	       le32toh(magic) == ZSTD_MAGICNUMBER;
}

static int corrupt(struct unpacking *unpacking, const char *why)
{
	int ret = error_set(unpacking->err, -EBADMSG, "%s is cut, corrupt or no pack: %s",
			    unpacking->name, why);

	error_hint(
		unpacking->err,
		"copy it again, or make it with `hytrace pack`; give any other compressed recording as `zstdcat FILE | hytrace report -i -`");
	return ret;
}

static int archive_failed(struct unpacking *unpacking)
{
	return unpacking->failure
		       ?: corrupt(unpacking,
				  libarchive.error_string(unpacking->archive) ?: "bad tar header");
}

static int refuse(struct unpacking *unpacking, const char *member, const char *why)
{
	int ret = error_set(unpacking->err, -EBADMSG, "%s is refused: its member '%.200s' %s",
			    unpacking->name, member, why);

	error_hint(unpacking->err, "`hytrace pack` makes no such file; do not trust its source");
	return ret;
}

static int cannot_write(struct unpacking *unpacking, int code)
{
	int ret = error_sys(unpacking->err, code, "cannot unpack %s into %s", unpacking->name,
			    io_temporary_dir());

	error_hint(unpacking->err, HINT_FOR_NO_ROOM);
	return ret;
}

/* Returns how many bytes it has put in `tar`; 0 only at a clean end. */
static ssize_t decompress(struct unpacking *unpacking)
{
	ZSTD_outBuffer out = { unpacking->tar, sizeof(unpacking->tar), 0 };

	while (!out.pos) {
		ssize_t got = unpacking->in.size - unpacking->in.pos;
		size_t left;

		if (!got) {
			got = io_pread_all(unpacking->fd, unpacking->packed, BLOCK_SIZE,
					   unpacking->read_to);
			if (got < 0)
				return error_sys(unpacking->err, got, "cannot read %s",
						 unpacking->name);
			unpacking->in = (ZSTD_inBuffer){ unpacking->packed, got, 0 };
			unpacking->read_to += got;
		}
		if (!got && !unpacking->is_in_frame)
			return 0;
		left = ZSTD_decompressStream(unpacking->zstd, &out, &unpacking->in);
		if (ZSTD_isError(left))
			return corrupt(unpacking, ZSTD_getErrorName(left));
		unpacking->is_in_frame = left;
		if (!got && !out.pos && left)
			return corrupt(unpacking, "it ends too soon");
	}
	unpacking->unpacked += out.pos;
	if (unpacking->unpacked > unpacking->may_unpack)
		return corrupt(unpacking, "it has too much that belongs to no file");
	return out.pos;
}

static la_ssize_t give_tar(UNUSED struct archive *archive, void *context, const void **out)
{
	struct unpacking *unpacking = context;
	ssize_t size = unpacking->failure ?: decompress(unpacking);

	*out = unpacking->tar;
	unpacking->failure = MIN(size, 0);
	return size < 0 ? ARCHIVE_FATAL : size;
}

/* Before anything is written for it. */
static int charge(struct unpacking *unpacking, uint64_t size)
{
	struct statvfs disk;
	int ret;

	if (size > unpacking->allowance - unpacking->cost) {
		ret = error_set(unpacking->err, -EFBIG,
				"%s is refused: it would unpack to more than %s", unpacking->name,
				units_size(unpacking->allowance).text);
		error_hint(unpacking->err,
			   "no recording shrinks that much; do not trust its source");
		return ret;
	}
	unpacking->cost += size;
	if (size > MIB && !fstatvfs(unpacking->dir_fd, &disk) && disk.f_blocks &&
	    size > disk.f_bavail * disk.f_frsize)
		return cannot_write(unpacking, -ENOSPC);
	return 0;
}

/* Gives the path below the top directory, or NULL if it could lead elsewhere. */
static const char *path_inside(struct unpacking *unpacking, const char *path)
{
	const char *inside;
	size_t length;

	path += text_starts_with(path, "./") && path[2] && strcmp(unpacking->top, ".") ? 2 : 0;
	length = strcspn(path, "/");
	if (!length || length > NAME_MAX || strlen(path) >= PATH_MAX ||
	    (length == 2 && text_starts_with(path, "..")))
		return NULL;
	if (!unpacking->top[0])
		memcpy(unpacking->top, path, length);
	if (strlen(unpacking->top) != length || strncmp(unpacking->top, path, length))
		return NULL;
	inside = path = path + length + !!path[length];
	for (int depth = 0; *path; path += length + !!path[length]) {
		length = strcspn(path, "/");
		if (++depth > PACK_MAX_DEPTH || length > NAME_MAX ||
		    (length <= 2 && strspn(path, ".") >= length))
			return NULL;
	}
	return inside;
}

/* There is no link below dir_fd, so a path cannot leave it. */
static int make_parents(struct unpacking *unpacking, const char *path)
{
	char parent[PATH_MAX];
	int ret = 0;

	for (const char *end = path; !ret && (end = strchr(end, '/')); end++) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(end - path), path);
		if (!mkdirat(unpacking->dir_fd, parent, 0700))
			ret = charge(unpacking, PACK_MEMBER_COST);
	}
	return ret;
}

static int copy_content(struct unpacking *unpacking, int fd, const char *path, uint64_t size,
			uint64_t stored)
{
	const void *block;
	la_int64_t offset;
	size_t length;
	int result;

	while (!(result = libarchive.read_data_block(unpacking->archive, &block, &length,
						     &offset))) {
		int ret;

		if (length > stored || (uint64_t)offset > size || length > size - offset)
			return refuse(unpacking, path, "is larger than it says");
		/* Each piece takes a block of the disk, however short it is. */
		ret = stored < size ? charge(unpacking, PACK_MEMBER_COST) : 0;
		if (ret)
			return ret;
		ret = io_pwrite_all(fd, block, length, offset);
		if (ret)
			return cannot_write(unpacking, ret);
	}
	if (result != ARCHIVE_EOF)
		return archive_failed(unpacking);
	return stored < size && ftruncate(fd, size) ? cannot_write(unpacking, -errno) : 0;
}

/* Without the holes. */
static uint64_t stored_size(struct archive_entry *entry)
{
	la_int64_t offset, length;
	uint64_t size = 0;

	if (!libarchive.entry_sparse_reset(entry))
		return libarchive.entry_size(entry);
	while (!libarchive.entry_sparse_next(entry, &offset, &length))
		size += length;
	return size;
}

static int unpack_file(struct unpacking *unpacking, struct archive_entry *entry, const char *path)
{
	uint64_t size = libarchive.entry_size(entry), stored = MIN(stored_size(entry), size);
	uint64_t may_be_holes = text_starts_with(path, RECORDING_BUILDID_DIR "/")
					? PACK_MAX_HOLES - unpacking->holes
					: 0;
	AUTO_CLOSE int fd = -1;
	int ret;

	if (size - stored > may_be_holes)
		return refuse(unpacking, path, "has holes past the limit");
	unpacking->holes += size - stored;
	ret = charge(unpacking, stored) ?: make_parents(unpacking, path);
	if (ret)
		return ret;
	unpacking->may_unpack += stored;
	fd = openat(unpacking->dir_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		return copy_content(unpacking, fd, path, size, stored);
	if (errno == EEXIST || errno == ENOTDIR || errno == EISDIR)
		return refuse(unpacking, path, "takes the place of another");
	return cannot_write(unpacking, -errno);
}

static int unpack_member(struct unpacking *unpacking, struct archive_entry *entry)
{
	const char *name = libarchive.entry_pathname(entry) ?: "",
		   *path = path_inside(unpacking, name);
	mode_t type = libarchive.entry_filetype(entry);
	int ret = charge(unpacking, PACK_MEMBER_COST);

	if (ret)
		return ret;
	if (libarchive.entry_hardlink(entry) || libarchive.entry_symlink(entry) ||
	    (type != AE_IFREG && type != AE_IFDIR))
		return refuse(unpacking, name, "is a link, a device or the like");
	if (!path || (type == AE_IFREG && !*path))
		return refuse(unpacking, name, "is not inside the recording's directory");
	return type == AE_IFREG ? unpack_file(unpacking, entry, path) : 0;
}

static int unpack_members(struct unpacking *unpacking)
{
	struct archive_entry *entry;
	ssize_t got;
	int result;

	/* The warning is of a name that this locale cannot show, which is still given. */
	while (!(result = libarchive.read_next_header(unpacking->archive, &entry)) ||
	       result == ARCHIVE_WARN) {
		int ret;

		unpacking->may_unpack =
			MIN(unpacking->unpacked + MAX_BETWEEN_FILES, unpacking->allowance);
		ret = unpack_member(unpacking, entry);
		if (ret)
			return ret;
	}
	if (result != ARCHIVE_EOF || unpacking->failure)
		return archive_failed(unpacking);
	/* The checksum comes last. */
	do
		got = decompress(unpacking);
	while (got > 0);
	return got;
}

int pack_unpack(int fd, const char *name, int dir_fd, struct error *err)
{
	AUTO(unpacking) *unpacking = calloc(1, sizeof(*unpacking));
	struct stat status;

	if (!unpacking)
		return error_no_memory(err);
	if (libarchive_load(err))
		return -ELIBACC;
	if (fstat(fd, &status))
		return error_sys(err, -errno, "cannot read %s", name);
	unpacking->fd = fd;
	unpacking->dir_fd = dir_fd;
	unpacking->name = name;
	unpacking->err = err;
	unpacking->allowance = pack_allowance(status.st_size);
	unpacking->may_unpack = MAX_BETWEEN_FILES;
	unpacking->zstd = ZSTD_createDCtx();
	unpacking->archive = libarchive.read_new();
	if (!unpacking->zstd || !unpacking->archive ||
	    libarchive.read_support_format_tar(unpacking->archive))
		return error_no_memory(err);
	if (libarchive.read_open(unpacking->archive, unpacking, NULL, give_tar, NULL))
		return archive_failed(unpacking);
	return unpack_members(unpacking);
}
