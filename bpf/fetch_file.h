/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The path of a descriptor, as its task sees it. bpf_d_path() is not open to tracepoints. */
#pragma once

#include "fetch_room.h"

#define AT_FDCWD (-100)
#define NAME_SIZE 256
#define PATH_SIZE 4096

/*
 * Offsets in the kernel's structs. libbpf relocates every global function at every start, at a
 * millisecond for each type, so a program that is loaded only on demand looks these up.
 */
struct {
	__u32 task_files, task_fs, files_table, table_size, table_files, fs_root, fs_cwd;
	__u32 file_path, path_mount, path_dentry;
	__u32 dentry_parent, dentry_name, dentry_hashed, dentry_inode, dentry_sb, dentry_ops;
	__u32 ops_name, inode_number, sb_magic;
	__u32 mount_public, mount_root, mount_parent, mount_point;
} layout;

#define OFFSET_OF(type, field) bpf_core_field_offset(((struct type *)0)->field)

SEC("raw_tp")
int hytrace_file_layout(void *ctx)
{
	layout.task_files = OFFSET_OF(task_struct, files);
	layout.task_fs = OFFSET_OF(task_struct, fs);
	layout.files_table = OFFSET_OF(files_struct, fdt);
	layout.table_size = OFFSET_OF(fdtable, max_fds);
	layout.table_files = OFFSET_OF(fdtable, fd);
	layout.fs_root = OFFSET_OF(fs_struct, root);
	layout.fs_cwd = OFFSET_OF(fs_struct, pwd);
	layout.file_path = OFFSET_OF(file, f_path);
	layout.path_mount = OFFSET_OF(path, mnt);
	layout.path_dentry = OFFSET_OF(path, dentry);
	layout.dentry_parent = OFFSET_OF(dentry, d_parent);
	layout.dentry_name = OFFSET_OF(dentry, d_name.name);
	layout.dentry_hashed = OFFSET_OF(dentry, d_hash.pprev);
	layout.dentry_inode = OFFSET_OF(dentry, d_inode);
	layout.dentry_sb = OFFSET_OF(dentry, d_sb);
	layout.dentry_ops = OFFSET_OF(dentry, d_op);
	layout.ops_name = OFFSET_OF(dentry_operations, d_dname);
	layout.inode_number = OFFSET_OF(inode, i_ino);
	layout.sb_magic = OFFSET_OF(super_block, s_magic);
	layout.mount_public = OFFSET_OF(mount, mnt);
	layout.mount_root = OFFSET_OF(mount, mnt.mnt_root);
	layout.mount_parent = OFFSET_OF(mount, mnt_parent);
	layout.mount_point = OFFSET_OF(mount, mnt_mountpoint);
	return 0;
}

/* 0 if it cannot be read. */
static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 mount_in(__u64 path)
{
	return kernel_word(path + layout.path_mount) - layout.mount_public;
}

/* The address of its struct path, or 0. */
static __always_inline __u64 path_of_descriptor(__u64 task, int fd)
{
	__u64 table, file;

	if (fd == AT_FDCWD)
		return kernel_word(task + layout.task_fs) + layout.fs_cwd;
	table = kernel_word(kernel_word(task + layout.task_files) + layout.files_table);
	if ((__u32)fd >= (__u32)kernel_word(table + layout.table_size))
		return 0;
	file = kernel_word(kernel_word(table + layout.table_files) + 8ULL * (__u32)fd);
	return file ? file + layout.file_path : 0;
}

/* The next piece's size counts what it has so far. */
static __always_inline bool add_name(struct fetch_room *room, __u64 dentry)
{
	struct hy_piece *piece = next_piece(room);
	__u64 size = piece->size;
	long length;

	if (size > sizeof(struct hy_path) + PATH_SIZE || (__s64)size + NAME_SIZE > room_left(room))
		return false;
	length = bpf_probe_read_kernel_str((char *)(piece + 1) + at_most(size, 2 * PATH_SIZE),
					   NAME_SIZE,
					   (void *)kernel_word(dentry + layout.dentry_name));
	piece->size = size + length;
	return length > 0;
}

/* One turn on the way from walk.at up to the root. */
static __always_inline enum walk_state climb_path(struct fetch_room *room)
{
	__u64 dentry = room->walk.at, mount = room->walk.mount, parent;

	if (dentry == room->walk.root && mount == room->walk.root_mount)
		return WALK_ENDED;
	if (dentry == kernel_word(mount + layout.mount_root)) {
		room->walk.at = kernel_word(mount + layout.mount_point);
		room->walk.mount = kernel_word(mount + layout.mount_parent);
		return room->walk.mount == mount ? WALK_ENDED : WALK_GOES_ON;
	}
	parent = kernel_word(dentry + layout.dentry_parent);
	room->walk.at = parent;
	return parent != dentry && add_name(room, dentry) ? WALK_GOES_ON : WALK_FAILED;
}

/* Starts the piece. If the walk goes on, climb_path() adds the names. */
static __always_inline enum walk_state begin_file(struct fetch_room *room, int fd)
{
	__u64 path = path_of_descriptor(room->task, fd), dentry, root;
	struct hy_piece *piece = next_piece(room);
	struct hy_path *file = (struct hy_path *)(piece + 1);

	if (!path || room_left(room) < (__s64)sizeof(*file))
		return WALK_FAILED;
	room->walk.at = dentry = kernel_word(path + layout.path_dentry);
	room->walk.mount = mount_in(path);
	piece->size = sizeof(*file);
	file->inode = kernel_word(kernel_word(dentry + layout.dentry_inode) + layout.inode_number);
	file->magic = kernel_word(kernel_word(dentry + layout.dentry_sb) + layout.sb_magic);
	file->flags = 0;
	if (kernel_word(kernel_word(dentry + layout.dentry_ops) + layout.ops_name) &&
	    dentry != kernel_word(room->walk.mount + layout.mount_root)) {
		file->flags = HY_PATH_PATHLESS;
		return add_name(room, dentry) ? WALK_ENDED : WALK_FAILED;
	}
	if (!kernel_word(dentry + layout.dentry_hashed) &&
	    dentry != kernel_word(dentry + layout.dentry_parent))
		file->flags = HY_PATH_DELETED;
	root = kernel_word(room->task + layout.task_fs) + layout.fs_root;
	room->walk.root = kernel_word(root + layout.path_dentry);
	room->walk.root_mount = mount_in(root);
	return WALK_GOES_ON;
}
