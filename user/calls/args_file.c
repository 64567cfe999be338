// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <inttypes.h>
#include <linux/close_range.h>
#include <linux/fadvise.h>
#include <linux/falloc.h>
#include <linux/fcntl.h> /* the C library's has O_LARGEFILE as 0 */
#include <linux/fs.h>
#include <linux/inotify.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

/* The kernel sets it, and no header has it. */
#define ST_VALID 0x20

static const struct constant access_kinds[] = {
	NAMED(O_RDONLY), NAMED(O_WRONLY), NAMED(O_RDWR), NAMED(O_ACCMODE), { 0 }
};

/* One that includes another comes before it. */
const struct constant open_flags[] = { NAMED(O_CREAT),	   NAMED(O_EXCL),     NAMED(O_NOCTTY),
				       NAMED(O_TRUNC),	   NAMED(O_APPEND),   NAMED(O_NONBLOCK),
				       NAMED(O_SYNC),	   NAMED(O_DSYNC),    NAMED(O_DIRECT),
				       NAMED(O_LARGEFILE), NAMED(O_NOFOLLOW), NAMED(O_NOATIME),
				       NAMED(O_CLOEXEC),   NAMED(O_PATH),     NAMED(O_TMPFILE),
				       NAMED(O_DIRECTORY), NAMED(FASYNC),     { 0 } };

const struct constant descriptor_flags[] = { NAMED(FD_CLOEXEC), { 0 } };
const struct constant access_modes[] = {
	NAMED(F_OK), NAMED(R_OK), NAMED(W_OK), NAMED(X_OK), { 0 }
};
const struct constant access_flags[] = {
	NAMED(AT_SYMLINK_NOFOLLOW), NAMED(AT_EACCESS), NAMED(AT_EMPTY_PATH), { 0 }
};
const struct constant at_flags[] = { NAMED(AT_SYMLINK_NOFOLLOW), NAMED(AT_SYMLINK_FOLLOW),
				     NAMED(AT_NO_AUTOMOUNT),	 NAMED(AT_EMPTY_PATH),
				     NAMED(AT_RECURSIVE),	 { 0 } };
const struct constant unlink_flags[] = { NAMED(AT_REMOVEDIR), { 0 } };
const struct constant seek_origins[] = { NAMED(SEEK_SET),  NAMED(SEEK_CUR),  NAMED(SEEK_END),
					 NAMED(SEEK_DATA), NAMED(SEEK_HOLE), { 0 } };
const struct constant rename_flags[] = {
	NAMED(RENAME_NOREPLACE), NAMED(RENAME_EXCHANGE), NAMED(RENAME_WHITEOUT), { 0 }
};
const struct constant statx_fields[] = {
	NAMED(STATX_ALL),    NAMED(STATX_BASIC_STATS), NAMED(STATX_TYPE),   NAMED(STATX_MODE),
	NAMED(STATX_NLINK),  NAMED(STATX_UID),	       NAMED(STATX_GID),    NAMED(STATX_ATIME),
	NAMED(STATX_MTIME),  NAMED(STATX_CTIME),       NAMED(STATX_INO),    NAMED(STATX_SIZE),
	NAMED(STATX_BLOCKS), NAMED(STATX_BTIME),       NAMED(STATX_MNT_ID), { 0 }
};
const struct constant file_advice[] = { NAMED(POSIX_FADV_NORMAL),
					NAMED(POSIX_FADV_RANDOM),
					NAMED(POSIX_FADV_SEQUENTIAL),
					NAMED(POSIX_FADV_WILLNEED),
					NAMED(POSIX_FADV_DONTNEED),
					NAMED(POSIX_FADV_NOREUSE),
					{ 0 } };
const struct constant lock_operations[] = {
	NAMED(LOCK_SH), NAMED(LOCK_EX), NAMED(LOCK_NB), NAMED(LOCK_UN), { 0 }
};
const struct constant fallocate_modes[] = { NAMED(FALLOC_FL_KEEP_SIZE),
					    NAMED(FALLOC_FL_PUNCH_HOLE),
					    NAMED(FALLOC_FL_COLLAPSE_RANGE),
					    NAMED(FALLOC_FL_ZERO_RANGE),
					    NAMED(FALLOC_FL_INSERT_RANGE),
					    NAMED(FALLOC_FL_UNSHARE_RANGE),
					    { 0 } };
const struct constant xattr_flags[] = { NAMED(XATTR_CREATE), NAMED(XATTR_REPLACE), { 0 } };
const struct constant mount_flags[] = { NAMED(MS_RDONLY),
					NAMED(MS_NOSUID),
					NAMED(MS_NODEV),
					NAMED(MS_NOEXEC),
					NAMED(MS_SYNCHRONOUS),
					NAMED(MS_REMOUNT),
					NAMED(MS_MANDLOCK),
					NAMED(MS_DIRSYNC),
					NAMED(MS_NOSYMFOLLOW),
					NAMED(MS_NOATIME),
					NAMED(MS_NODIRATIME),
					NAMED(MS_BIND),
					NAMED(MS_MOVE),
					NAMED(MS_REC),
					NAMED(MS_SILENT),
					NAMED(MS_UNBINDABLE),
					NAMED(MS_PRIVATE),
					NAMED(MS_SLAVE),
					NAMED(MS_SHARED),
					NAMED(MS_RELATIME),
					NAMED(MS_STRICTATIME),
					NAMED(MS_LAZYTIME),
					{ 0 } };
const struct constant transfer_flags[] = { NAMED(RWF_HIPRI),  NAMED(RWF_DSYNC),	 NAMED(RWF_SYNC),
					   NAMED(RWF_NOWAIT), NAMED(RWF_APPEND), { 0 } };
const struct constant close_range_flags[] = { NAMED(CLOSE_RANGE_UNSHARE),
					      NAMED(CLOSE_RANGE_CLOEXEC),
					      { 0 } };
const struct constant inotify_events[] = { NAMED(IN_ACCESS),
					   NAMED(IN_MODIFY),
					   NAMED(IN_ATTRIB),
					   NAMED(IN_CLOSE_WRITE),
					   NAMED(IN_CLOSE_NOWRITE),
					   NAMED(IN_OPEN),
					   NAMED(IN_MOVED_FROM),
					   NAMED(IN_MOVED_TO),
					   NAMED(IN_CREATE),
					   NAMED(IN_DELETE),
					   NAMED(IN_DELETE_SELF),
					   NAMED(IN_MOVE_SELF),
					   NAMED(IN_ONLYDIR),
					   NAMED(IN_DONT_FOLLOW),
					   NAMED(IN_EXCL_UNLINK),
					   NAMED(IN_MASK_CREATE),
					   NAMED(IN_MASK_ADD),
					   NAMED(IN_ONESHOT),
					   { 0 } };

/* What /proc/PID/fd shows for a file that has no path. Returns whether it counts as deleted. */
static bool put_pathless(const struct arg *arg, const struct hy_path *file, struct piece name)
{
	size_t length = strnlen(name.data, name.size);

	if (file->magic == SOCKFS_MAGIC || file->magic == PIPEFS_MAGIC) {
		buf_printf(arg->out, "%s:[%llu]", file->magic == SOCKFS_MAGIC ? "socket" : "pipe",
			   file->inode);
	} else if (file->magic == ANON_INODE_FS_MAGIC) {
		put_text(arg, "anon_inode:");
		put_escaped(arg, name.data, length, "<>");
	} else if (length == 1 && *name.data == '/') {
		buf_printf(arg->out, "%s:[%llu]", file->magic == NSFS_MAGIC ? "namespace" : "inode",
			   file->inode);
	} else {
		put_text(arg, "/");
		put_escaped(arg, name.data, length, "<>");
		return true;
	}
	return false;
}

static void put_path(const struct arg *arg, struct piece names)
{
	if (!names.size)
		put_text(arg, "/");
	for (size_t end = names.size; end;) {
		const char *before = memrchr(names.data, '\0', end - 1);
		size_t start = before ? before + 1 - names.data : 0;

		put_text(arg, "/");
		put_escaped(arg, names.data + start, end - 1 - start, "<>");
		end = start;
	}
}

/* Under -y. */
static void put_file(const struct arg *arg, int fd)
{
	struct piece piece = call_piece(arg->call, HY_PIECE_FILE, arg->tag, (uint32_t)fd), names;
	struct hy_path file;

	if (piece.size < sizeof(file))
		return;
	memcpy(&file, piece.data, sizeof(file));
	names = piece_part(piece, sizeof(file), piece.size - sizeof(file));
	put_text(arg, "<");
	if (file.flags & HY_PATH_PATHLESS)
		file.flags = put_pathless(arg, &file, names) ? HY_PATH_DELETED : 0;
	else
		put_path(arg, names);
	put_text(arg, file.flags & HY_PATH_DELETED ? ">(deleted)" : ">");
}

void put_descriptor(const struct arg *arg, int fd)
{
	put_signed(arg, fd);
	if (fd >= 0)
		put_file(arg, fd);
}

void print_descriptor(const struct arg *arg)
{
	put_descriptor(arg, arg->value);
}

void print_directory(const struct arg *arg)
{
	if ((int)arg->value != AT_FDCWD) {
		print_descriptor(arg);
		return;
	}
	put_text(arg, "AT_FDCWD");
	put_file(arg, AT_FDCWD);
}

static void print_pointed_descriptor(const struct arg *arg)
{
	put_descriptor(arg, piece_signed(arg->data, 0, sizeof(int)));
}

void print_descriptor_pair(const struct arg *arg)
{
	put_array(arg, 2, sizeof(int), print_pointed_descriptor);
}

void put_open_flags(const struct arg *arg, uint32_t flags)
{
	put_choice(arg, access_kinds, flags & O_ACCMODE);
	put_more_flags(arg, open_flags, flags & ~O_ACCMODE);
}

void print_open_flags(const struct arg *arg)
{
	put_open_flags(arg, arg->value);
}

bool follows_creating_flags(const struct arg *arg)
{
	return arg->call->values[arg->index - 1] & (O_CREAT | __O_TMPFILE);
}

static void put_mode(const struct arg *arg, uint16_t mode)
{
	static const struct constant kinds[] = { NAMED(S_IFREG),  NAMED(S_IFDIR), NAMED(S_IFLNK),
						 NAMED(S_IFCHR),  NAMED(S_IFBLK), NAMED(S_IFIFO),
						 NAMED(S_IFSOCK), { 0 } };
	static const struct constant bits[] = {
		NAMED(S_ISUID), NAMED(S_ISGID), NAMED(S_ISVTX), { 0 }
	};
	const char *kind = constant_name(kinds, mode & S_IFMT);

	if (kind) {
		put_text(arg, kind);
		put_more_flags(arg, bits, mode & ALLPERMS & ~ACCESSPERMS);
	}
	buf_printf(arg->out, "%s%#03o", kind ? "|" : "", kind ? mode & ACCESSPERMS : mode);
}

void print_mode(const struct arg *arg)
{
	put_mode(arg, arg->value);
}

void print_open_how(const struct arg *arg)
{
	static const struct constant rules[] = { NAMED(RESOLVE_NO_XDEV),
						 NAMED(RESOLVE_NO_MAGICLINKS),
						 NAMED(RESOLVE_NO_SYMLINKS),
						 NAMED(RESOLVE_BENEATH),
						 NAMED(RESOLVE_IN_ROOT),
						 NAMED(RESOLVE_CACHED),
						 { 0 } };
	struct open_how how;

	memcpy(&how, arg->data.data, sizeof(how));
	put_text(arg, "{flags=");
	put_open_flags(arg, how.flags);
	if (how.mode || how.flags & (O_CREAT | __O_TMPFILE)) {
		put_text(arg, ", mode=");
		put_mode(arg, how.mode);
	}
	put_text(arg, ", resolve=");
	put_flags(arg, rules, how.resolve);
	put_text(arg, "}");
}

bool follows_device_mode(const struct arg *arg)
{
	mode_t mode = arg->call->values[arg->index - 1];

	return S_ISCHR(mode) || S_ISBLK(mode);
}

static void put_device(const struct arg *arg, dev_t device)
{
	buf_printf(arg->out, "makedev(%#x, %#x)", major(device), minor(device));
}

void print_device(const struct arg *arg)
{
	put_device(arg, (uint32_t)arg->value);
}

_Static_assert(sizeof(struct stat) == STAT_SIZE, "as the table says");

void print_stat(const struct arg *arg)
{
	struct stat status = { 0 };

	if (arg->word == 4) {
		/* i386's struct stat64. */
		status.st_mode = piece_unsigned(arg->data, 16, 4);
		status.st_rdev = piece_unsigned(arg->data, 32, 8);
		status.st_size = piece_unsigned(arg->data, 44, 8);
	} else {
		memcpy(&status, arg->data.data, sizeof(status));
	}
	put_text(arg, "{st_mode=");
	put_mode(arg, status.st_mode);
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		put_text(arg, ", st_rdev=");
		put_device(arg, status.st_rdev);
	} else {
		put_text(arg, ", st_size=");
		put_unsigned(arg, status.st_size);
	}
	put_text(arg, ", ...}");
}

void print_statx(const struct arg *arg)
{
	static const struct constant attributes[] = {
		NAMED(STATX_ATTR_COMPRESSED), NAMED(STATX_ATTR_IMMUTABLE),
		NAMED(STATX_ATTR_APPEND),     NAMED(STATX_ATTR_NODUMP),
		NAMED(STATX_ATTR_ENCRYPTED),  NAMED(STATX_ATTR_AUTOMOUNT),
		NAMED(STATX_ATTR_MOUNT_ROOT), NAMED(STATX_ATTR_VERITY),
		NAMED(STATX_ATTR_DAX),	      { 0 }
	};
	struct statx status = { 0 };

	if (arg->data.size)
		memcpy(&status, arg->data.data, MIN(arg->data.size, sizeof(status)));
	put_text(arg, "{stx_mask=");
	put_flags(arg, statx_fields, status.stx_mask);
	put_text(arg, ", stx_attributes=");
	put_flags(arg, attributes, status.stx_attributes);
	if (status.stx_mask & (STATX_TYPE | STATX_MODE)) {
		put_text(arg, ", stx_mode=");
		put_mode(arg, status.stx_mode);
	}
	if (status.stx_mask & STATX_SIZE) {
		put_text(arg, ", stx_size=");
		put_unsigned(arg, status.stx_size);
	}
	put_text(arg, ", ...}");
}

void print_statx_flags(const struct arg *arg)
{
	static const struct constant kinds[] = { NAMED(AT_STATX_SYNC_AS_STAT),
						 NAMED(AT_STATX_FORCE_SYNC),
						 NAMED(AT_STATX_DONT_SYNC),
						 { 0 } };

	put_choice(arg, kinds, arg->value & AT_STATX_SYNC_TYPE);
	put_more_flags(arg, at_flags, (uint32_t)arg->value & ~AT_STATX_SYNC_TYPE);
}

void print_statfs(const struct arg *arg)
{
	static const struct constant systems[] = { NAMED(EXT2_SUPER_MAGIC),
						   NAMED(XFS_SUPER_MAGIC),
						   NAMED(BTRFS_SUPER_MAGIC),
						   NAMED(TMPFS_MAGIC),
						   NAMED(OVERLAYFS_SUPER_MAGIC),
						   NAMED(PROC_SUPER_MAGIC),
						   NAMED(SYSFS_MAGIC),
						   NAMED(CGROUP_SUPER_MAGIC),
						   NAMED(CGROUP2_SUPER_MAGIC),
						   NAMED(DEVPTS_SUPER_MAGIC),
						   NAMED(NFS_SUPER_MAGIC),
						   NAMED(SQUASHFS_MAGIC),
						   NAMED(FUSE_SUPER_MAGIC),
						   NAMED(SELINUX_MAGIC),
						   NAMED(RAMFS_MAGIC),
						   NAMED(TRACEFS_MAGIC),
						   NAMED(DEBUGFS_MAGIC),
						   NAMED(BPF_FS_MAGIC),
						   NAMED(PIPEFS_MAGIC),
						   NAMED(NSFS_MAGIC),
						   { 0 } };
	static const struct constant flags[] = { NAMED(ST_VALID),
						 NAMED(ST_RDONLY),
						 NAMED(ST_NOSUID),
						 NAMED(ST_NODEV),
						 NAMED(ST_NOEXEC),
						 NAMED(ST_SYNCHRONOUS),
						 NAMED(ST_MANDLOCK),
						 NAMED(ST_NOATIME),
						 NAMED(ST_NODIRATIME),
						 NAMED(ST_RELATIME),
						 { 0 } };
	static const char *const counts[] = { "f_blocks", "f_bfree", "f_bavail", "f_files",
					      "f_ffree" };
	/* Two longs, the counts, the id, three more longs, and four spare ones. */
	size_t id_at = arg_type_size(arg->type, arg->word) - 7 * arg->word - sizeof(fsid_t);
	size_t count_size = (id_at - 2 * arg->word) / ARRAY_SIZE(counts);
	size_t rest = (id_at + sizeof(fsid_t)) / arg->word;

	put_text(arg, "{f_type=");
	put_choice(arg, systems, arg_word_at(arg, 0));
	buf_printf(arg->out, ", f_bsize=%" PRIu64, arg_word_at(arg, 1));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		buf_printf(arg->out, ", %s=%" PRIu64, counts[i],
			   piece_unsigned(arg->data, 2 * arg->word + i * count_size, count_size));
	buf_printf(arg->out,
		   ", f_fsid={val=[%#" PRIx64 ", %#" PRIx64 "]}, f_namelen=%" PRIu64
		   ", f_frsize=%" PRIu64 ", f_flags=",
		   piece_unsigned(arg->data, id_at, 4), piece_unsigned(arg->data, id_at + 4, 4),
		   arg_word_at(arg, rest), arg_word_at(arg, rest + 1));
	put_flags(arg, flags, arg_word_at(arg, rest + 2));
	put_text(arg, "}");
}

/* With a size of 0, the call only asks how large it is. */
void print_attribute(const struct arg *arg)
{
	if (arg->call->values[arg->index + 1])
		print_buffer(arg);
	else
		print_address(arg);
}

void print_entry_count(const struct arg *arg)
{
	put_address(arg, arg->value);
	buf_printf(arg->out, " /* %" PRIu64 " entries */", piece_unsigned(arg->data, 0, 8));
}

/* _llseek() takes the upper half first. */
void print_split_offset(const struct arg *arg)
{
	put_signed(arg, arg->value << 32 | arg->value >> 32);
}
