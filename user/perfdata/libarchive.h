/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libarchive, loaded on first use: it brings libxml2 and ICU with it, whose relocation would slow
 * the start of every command. Its functions are members here, without their "archive_".
 */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
	X(entry_copy_pathname) X(entry_filetype) X(entry_free) \
	X(entry_hardlink) X(entry_new) X(entry_pathname) \
	X(entry_set_mode) X(entry_set_mtime) X(entry_set_size) \
	X(entry_size) X(entry_sparse_add_entry) X(entry_sparse_next) \
	X(entry_sparse_reset) X(entry_symlink) X(error_string) \
	X(read_data_block) X(read_free) X(read_new) \
	X(read_next_header) X(read_open) X(read_support_format_tar) \
	X(write_close) X(write_data) X(write_free) \
	X(write_header) X(write_new) X(write_open) \
	X(write_set_format_pax_restricted)
/* clang-format on */

#define LIBARCHIVE_MEMBER(name) \
	__typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */

struct libarchive {
	LIBARCHIVE_FUNCTIONS(LIBARCHIVE_MEMBER)
};

/* A static binary has a definition of its own, which is filled in already. */
extern struct libarchive libarchive;

/* Before any of them is called, while no other thread does. */
int libarchive_load(struct error *err);
