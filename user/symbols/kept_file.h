/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the copies that a recording, a pack or the user's cache has kept, and tells what a pack
 * needs. */
#pragma once

#include <limits.h>

#include "symbols/kept_name.h"
#include "symbols/locate.h"

/* Opens `leaf` in that entry. Returns 0 or a negative errno. */
int kept_file_open(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		   struct elf_file **out);
/* The same, to add all of it to out. */
int kept_file_read(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		   size_t limit, struct buf *out);
/* Says that file is used, and would be that. file may be NULL. */
void kept_file_tell(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		    const struct elf_file *file);

/* What the recording knows a file by, as from kept_stamp(). Empty if it is nothing. */
struct kept_name kept_file_stamp(const struct locate_opts *opts, const struct build_id *id,
				 const char *path, uint64_t inode);

/* The path of its copy in the caller's cache, or in the effective user's. False if there is none.
 */
bool kept_file_in_cache(const char *path, struct kept_name stamp, const char *leaf,
			char out[PATH_MAX]);
