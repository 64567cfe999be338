// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kept_file.h"

#include <string.h>

#include "base/caller.h"
#include "base/io.h"

static bool path_of(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		    char out[PATH_MAX])
{
	return opts->kept_dir &&
	       snprintf(out, PATH_MAX, "%s/%s/%s", opts->kept_dir, entry.text, leaf) < PATH_MAX;
}

int kept_file_open(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		   struct elf_file **out)
{
	char path[PATH_MAX];

	return path_of(opts, entry, leaf, path) ? elf_file_open(path, out) : -ENOENT;
}

int kept_file_read(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		   size_t limit, struct buf *out)
{
	char path[PATH_MAX];
	int ret = path_of(opts, entry, leaf, path) ? io_read_file(AT_FDCWD, path, limit, out)
						   : -ENOENT;

	/* In perf's layout, an entry may be the file itself. */
	return ret == -ENOTDIR ? -ENOENT : ret;
}

void kept_file_tell(const struct locate_opts *opts, struct kept_name entry, const char *leaf,
		    const struct elf_file *file)
{
	char name[2 * KEPT_NAME_SIZE];

	snprintf(name, sizeof(name), "%s/%s", entry.text, leaf);
	if (opts->witness && file)
		opts->witness->found(opts->witness, name, file);
}

struct kept_name kept_file_stamp(const struct locate_opts *opts, const struct build_id *id,
				 const char *path, uint64_t inode)
{
	struct kept_name stamp = { "" };
	AUTO_BUF text = { 0 };

	if (id->size)
		return kept_stamp(id, NULL);
	if (!kept_file_read(opts, kept_entry(id, path, inode), KEPT_STAMP, sizeof(stamp.text) - 1,
			    &text))
		memcpy(stamp.text, buf_text(&text), text.size);
	return stamp;
}

static bool is_in(const char *caches, uid_t owner, const char *name, char out[PATH_MAX])
{
	struct stat status;

	return snprintf(out, PATH_MAX, "%s/" KEPT_CACHE_DIR, caches) < PATH_MAX &&
	       !stat(out, &status) && kept_cache_is_private(&status, owner) &&
	       snprintf(out, PATH_MAX, "%s/" KEPT_CACHE_DIR "/%s", caches, name) < PATH_MAX &&
	       !access(out, F_OK);
}

bool kept_file_in_cache(const char *path, struct kept_name stamp, const char *leaf,
			char out[PATH_MAX])
{
	struct kept_name name = kept_in_cache(path, stamp.text, leaf);
	char caches[PATH_MAX];
	uid_t uid;
	gid_t gid;

	if (!stamp.text[0])
		return false;
	if (caller_used_sudo(&uid, &gid) && caller_cache_dir(caches) &&
	    is_in(caches, uid, name.text, out))
		return true;
	return caller_own_cache_dir(caches) && is_in(caches, geteuid(), name.text, out);
}
