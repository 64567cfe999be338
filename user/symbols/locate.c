// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "symbols/debuginfod.h"
#include "symbols/kept_file.h"

/* What a candidate must be, and the first that was. */
struct search {
	struct build_id id;
	char id_path[BUILD_ID_TEXT_SIZE + 16]; /* .build-id/xx/rest */
	bool id_is_optional;		       /* a file without one is taken on trust */
	uint64_t inode;
	bool has_crc;
	uint32_t crc;
	bool needs_debug_data;
	bool is_shared; /* it may have its id in a link of its own */
	bool is_live;
	struct elf_file *found;
	struct elf_file *names_only; /* a debug file without DWARF, in case no better one comes */
};

static void format_id_path(const struct build_id *id, char out[BUILD_ID_TEXT_SIZE + 16])
{
	char text[BUILD_ID_TEXT_SIZE] = { 0 };

	build_id_format(id, text);
	snprintf(out, BUILD_ID_TEXT_SIZE + 16, ".build-id/%.2s/%s", text, text + 2);
}

static bool fits(const struct search *search, const struct elf_file *file)
{
	struct shared_link own;

	if (search->needs_debug_data && !elf_file_section(file, ".symtab", NULL) &&
	    !elf_file_has_dwarf(file))
		return false;
	if (search->id.size && file->id.size)
		return build_id_equal(&search->id, &file->id);
	if (search->is_shared)
		return elf_file_shared_link(file, &own) && !*own.path &&
		       build_id_equal(&search->id, &own.id);
	if (search->id.size && !search->has_crc)
		return search->id_is_optional;
	if (search->has_crc)
		return elf_file_crc(file) == search->crc;
	return !search->inode || search->inode == file->inode;
}

PRINTF_LIKE(2) static int try_path(struct search *search, const char *format, ...)
{
	AUTO(elf_file) *file = NULL;
	char path[PATH_MAX];
	va_list args;
	int ret;

	if (search->found)
		return 0;
	va_start(args, format);
	ret = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (ret >= (int)sizeof(path))
		return -ENAMETOOLONG;
	ret = search->is_live ? elf_file_load(path, &file) : elf_file_open(path, &file);
	if (ret)
		return ret;
	if (!fits(search, file)) {
		log_debug("%s is not the file that is wanted", path);
		return -ESTALE;
	}
	log_debug("using %s", path);
	if (!search->needs_debug_data || elf_file_has_dwarf(file))
		search->found = TAKE(file);
	else if (!search->names_only)
		search->names_only = TAKE(file);
	return 0;
}

/* An entry of perf's cache is the file itself, or a directory that holds it. */
static void try_cache(struct search *search, const char *root, const char *below, const char *leaf)
{
	if (!root || !search->id.size)
		return;
	try_path(search, "%s%s/%s/%s", root, below, search->id_path, leaf);
	try_path(search, "%s%s/%s", root, below, search->id_path);
}

static void try_debuginfod(struct search *search, const struct locate_opts *opts,
			   enum debuginfod_kind kind)
{
	AUTO_FREE char *path = NULL;

	if (opts->debuginfod && !search->found && search->id.size &&
	    !debuginfod_fetch(&search->id, kind, &path))
		try_path(search, "%s", path);
}

static void try_own_vdso(struct search *search)
{
	AUTO(elf_file) *file = NULL;

	if (!search->found && search->id.size && !elf_file_open_own_vdso(&file) &&
	    fits(search, file))
		search->found = TAKE(file);
}

static void try_live(struct search *search, const struct locate_live *live,
		     const struct locate_target *target)
{
	AUTO_CLOSE int fd = search->found ? -1 : live->open_binary(live, target);

	if (fd >= 0)
		try_path(search, "/proc/self/fd/%d", fd);
}

/* A rebuild may leave a file its inode. */
static int try_recorded_path(struct search *search, const struct locate_target *target,
			     struct kept_name stamp)
{
	struct stat status;

	if (!target->id.size && stamp.text[0] && !stat(target->path, &status) &&
	    strcmp(stamp.text, kept_stamp(&target->id, &status).text))
		return -ESTALE;
	return try_path(search, "%s", target->path);
}

static void try_user_cache(struct search *search, const char *path, struct kept_name stamp,
			   const char *leaf)
{
	char copy[PATH_MAX];

	search->inode = 0;
	if (!search->found && kept_file_in_cache(path, stamp, leaf, copy))
		try_path(search, "%s", copy);
}

int locate_binary(const struct locate_opts *opts, const struct locate_target *target,
		  struct elf_file **out)
{
	const char *leaf = strcmp(target->path, "[vdso]") ? "elf" : "vdso";
	struct search search = { .id = target->id, .id_is_optional = true, .is_live = opts->live };
	struct kept_name entry = kept_entry(&target->id, target->path, target->inode);
	struct kept_name stamp = kept_file_stamp(opts, &target->id, target->path, target->inode);
	int ret = -ENOENT;

	format_id_path(&target->id, search.id_path);
	try_cache(&search, opts->kept_dir, "", leaf);
	if (!target->id.size)
		kept_file_open(opts, entry, leaf, &search.found);
	search.id_is_optional = false;
	if (opts->symfs && target->path[0] == '/')
		try_path(&search, "%s%s", opts->symfs, target->path);
	/* In a flat directory only a build id can tell that it is the same file. */
	if (opts->symfs && target->id.size)
		try_path(&search, "%s/%s", opts->symfs, basename(target->path));
	try_cache(&search, opts->symfs, "/.debug", leaf);
	search.inode = target->inode;
	if (target->path[0] == '/' && opts->live)
		try_live(&search, opts->live, target);
	else if (target->path[0] == '/')
		ret = try_recorded_path(&search, target, stamp);
	else if (!strcmp(leaf, "vdso"))
		try_own_vdso(&search);
	try_user_cache(&search, target->path, stamp, leaf);
	try_cache(&search, LOCATE_DEBUG_DIR, "", leaf);
	try_cache(&search, getenv("HOME"), "/.debug", leaf);
	try_debuginfod(&search, opts, DEBUGINFOD_EXECUTABLE);
	kept_file_tell(opts, entry, leaf, search.found);
	*out = search.found;
	if (search.found)
		return 0;
	/* Only an ELF file has a build id. */
	if (target->id.size && (ret == -ENOEXEC || ret == -EINVAL))
		return -ESTALE;
	return ret == -ESTALE || ret == -EACCES || ret == -ENOEXEC || ret == -EINVAL ? ret
										     : -ENOENT;
}

/* Returns whether a file with the name of the link is of another build. */
static bool try_below_root(struct search *search, const char *root, const char *path,
			   const char *link)
{
	int dir_length = basename(path) - path, usr = strlen("/usr");
	bool is_stale = false;

	if (search->id.size)
		try_path(search, "%s" LOCATE_DEBUG_DIR "/%s.debug", root, search->id_path);
	if (path[0] != '/')
		return false;
	/* A link may have the name of the stripped file itself. */
	if (link && strcmp(link, basename(path)))
		is_stale = try_path(search, "%s%.*s%s", root, dir_length, path, link) == -ESTALE;
	if (link) {
		is_stale |= try_path(search, "%s%.*s.debug/%s", root, dir_length, path, link) ==
			    -ESTALE;
		is_stale |= try_path(search, "%s" LOCATE_DEBUG_DIR "%.*s%s", root, dir_length, path,
				     link) == -ESTALE;
	}
	/* What a package installs in /lib or /bin is now mapped from below /usr. */
	if (link && text_starts_with(path, "/usr/"))
		try_path(search, "%s" LOCATE_DEBUG_DIR "%.*s%s", root, dir_length - usr, path + usr,
			 link);
	try_path(search, "%s" LOCATE_DEBUG_DIR "%s.debug", root, path);
	/* The kept copy may be stripped while the original is not. */
	try_path(search, "%s%s", root, path);
	return is_stale;
}

/* A pack has only part of it, so the checksum of a link cannot fit. */
static void try_kept_debug_file(struct search *search, const struct locate_opts *opts,
				struct kept_name entry)
{
	struct search kept = { .id = search->id,
			       .id_is_optional = true,
			       .needs_debug_data = true,
			       .is_live = search->is_live };

	if (opts->kept_dir)
		try_path(&kept, "%s/%s/debug", opts->kept_dir, entry.text);
	search->found = kept.found;
	search->names_only = kept.names_only;
}

int locate_debug_file(const struct locate_opts *opts, const struct locate_target *target,
		      const struct elf_file *binary, struct elf_file **out)
{
	struct search search = { .id = binary ? binary->id : target->id,
				 .needs_debug_data = true,
				 .is_live = opts->live };
	const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &search.crc) : NULL;
	struct kept_name entry = kept_entry(&search.id, target->path, target->inode);
	bool is_stale = false;

	search.has_crc = link;
	if (!search.id.size && !link)
		return -ENOENT;
	format_id_path(&search.id, search.id_path);
	try_kept_debug_file(&search, opts, entry);
	if (opts->symfs && search.id.size)
		try_path(&search, "%s/%s.debug", opts->symfs, search.id_path);
	if (opts->symfs && link)
		try_path(&search, "%s/%s", opts->symfs, link);
	if (opts->symfs) {
		try_path(&search, "%s/%s.debug", opts->symfs, basename(target->path));
		try_path(&search, "%s/%s", opts->symfs, basename(target->path));
		is_stale = try_below_root(&search, opts->symfs, target->path, link);
	}
	is_stale |= try_below_root(&search, "", target->path, link);
	if (search.id.size)
		try_user_cache(&search, target->path, kept_stamp(&search.id, NULL), "debug");
	try_cache(&search, getenv("HOME"), "/.debug", "debug");
	try_debuginfod(&search, opts, DEBUGINFOD_DEBUG_FILE);
	/* Names alone add nothing to a file that has its own. */
	if (search.found || !binary || !elf_file_section(binary, ".symtab", NULL))
		kept_file_tell(opts, entry, "debug", search.found ?: search.names_only);
	*out = search.found ?: TAKE(search.names_only);
	elf_file_free(search.names_only);
	if (is_stale && !search.found)
		return -ESTALE;
	return *out ? 0 : -ENOENT;
}

static int try_beside(struct search *search, const char *neighbour, const char *name)
{
	return try_path(search, "%.*s%s", (int)(basename(neighbour) - neighbour), neighbour, name);
}

int locate_shared_file(const struct locate_opts *opts, const char *path,
		       const struct elf_file *user, const struct shared_link *link,
		       struct elf_file **out)
{
	struct search search = { .id = link->id, .is_shared = true, .is_live = opts->live };
	/* A relative link counts from the file itself, not from its symlink in .build-id. */
	AUTO_FREE char *real = user->path ? realpath(user->path, NULL) : NULL;
	bool is_stale;

	format_id_path(&link->id, search.id_path);
	if (opts->kept_dir)
		try_path(&search, "%s/%s/debug", opts->kept_dir, search.id_path);
	if (opts->symfs) {
		try_path(&search, "%s/%s", opts->symfs, link->path);
		try_path(&search, "%s/%s", opts->symfs, basename(link->path));
		try_path(&search, "%s/%s.debug", opts->symfs, search.id_path);
		try_below_root(&search, opts->symfs, "", NULL);
	}
	if (link->path[0] == '/') {
		is_stale = try_path(&search, "%s", link->path) == -ESTALE;
	} else {
		is_stale = try_beside(&search, real ?: path, link->path) == -ESTALE;
		is_stale |= try_beside(&search, path, link->path) == -ESTALE;
	}
	try_below_root(&search, "", "", NULL);
	try_debuginfod(&search, opts, DEBUGINFOD_DEBUG_FILE);
	*out = search.found;
	return search.found ? 0 : is_stale ? -ESTALE : -ENOENT;
}

const char *locate_reason(int error)
{
	switch (error) {
	case -ESTALE:
		return "is of another build";
	case -EACCES:
		return "may not be read";
	case -ENOEXEC:
		return "is not an ELF file";
	case -EINVAL:
		return "is not a regular file";
	case -EBADMSG:
		return "is damaged";
	case -ENOTSUP:
		return "is compressed in an unknown way";
	case -EFBIG:
		return "is too large";
	case -ENOMEM:
		return "does not fit in memory";
	default:
		return "was not found";
	}
}

bool locate_in_home_cache(const struct build_id *id, const char *leaf, char *out, size_t size)
{
	char id_path[BUILD_ID_TEXT_SIZE + 16];
	const char *home = getenv("HOME");

	format_id_path(id, id_path);
	return home && snprintf(out, size, "%s/.debug/%s/%s", home, id_path, leaf) < (int)size;
}
