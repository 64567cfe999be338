// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "base/log.h"
#include "symbols/debuginfod.h"

#define DEBUG_DIR "/usr/lib/debug"

/* What a candidate must be, and the first that was. */
struct search {
	struct build_id id;
	char id_path[BUILD_ID_TEXT_SIZE + 16]; /* .build-id/xx/rest */
	bool id_is_optional;		       /* a file without one is taken on trust */
	uint64_t inode;
	bool has_crc;
	uint32_t crc;
	bool needs_debug_data;
	bool is_live;
	struct elf_file *found;
};

static void format_id_path(const struct build_id *id, char out[BUILD_ID_TEXT_SIZE + 16])
{
	char text[BUILD_ID_TEXT_SIZE] = { 0 };

	build_id_format(id, text);
	snprintf(out, BUILD_ID_TEXT_SIZE + 16, ".build-id/%.2s/%s", text, text + 2);
}

static bool fits(const struct search *search, const struct elf_file *file)
{
	if (search->needs_debug_data && !elf_file_section(file, ".symtab", NULL) &&
	    !elf_file_section(file, ".debug_info", NULL))
		return false;
	if (search->id.size)
		return file->id.size ? build_id_equal(&search->id, &file->id)
				     : search->id_is_optional;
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
	search->found = TAKE(file);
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

int locate_binary(const struct locate_opts *opts, const struct locate_target *target,
		  struct elf_file **out)
{
	const char *leaf = strcmp(target->path, "[vdso]") ? "elf" : "vdso";
	struct search search = { .id = target->id, .id_is_optional = true, .is_live = opts->live };
	int ret = -ENOENT;

	format_id_path(&target->id, search.id_path);
	try_cache(&search, opts->kept_dir, "", leaf);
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
		ret = try_path(&search, "%s", target->path);
	else if (!strcmp(leaf, "vdso"))
		try_own_vdso(&search);
	try_cache(&search, DEBUG_DIR, "", leaf);
	try_cache(&search, getenv("HOME"), "/.debug", leaf);
	try_debuginfod(&search, opts, DEBUGINFOD_EXECUTABLE);
	*out = search.found;
	if (search.found)
		return 0;
	return ret == -ESTALE || ret == -EACCES ? ret : -ENOENT;
}

static void try_below_root(struct search *search, const char *root, const char *path,
			   const char *link)
{
	int dir_length = basename(path) - path;

	if (search->id.size)
		try_path(search, "%s" DEBUG_DIR "/%s.debug", root, search->id_path);
	if (path[0] != '/')
		return;
	if (link) {
		try_path(search, "%s%.*s%s", root, dir_length, path, link);
		try_path(search, "%s%.*s.debug/%s", root, dir_length, path, link);
		try_path(search, "%s" DEBUG_DIR "%.*s%s", root, dir_length, path, link);
	}
	try_path(search, "%s" DEBUG_DIR "%s.debug", root, path);
	/* The kept copy may be stripped while the original is not. */
	try_path(search, "%s%s", root, path);
}

int locate_debug_file(const struct locate_opts *opts, const struct locate_target *target,
		      const struct elf_file *binary, struct elf_file **out)
{
	struct search search = { .id = binary ? binary->id : target->id,
				 .needs_debug_data = true,
				 .is_live = opts->live };
	const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &search.crc) : NULL;

	search.has_crc = link;
	if (!search.id.size && !link)
		return -ENOENT;
	format_id_path(&search.id, search.id_path);
	if (opts->kept_dir && search.id.size)
		try_path(&search, "%s/%s/debug", opts->kept_dir, search.id_path);
	if (opts->symfs && search.id.size)
		try_path(&search, "%s/%s.debug", opts->symfs, search.id_path);
	if (opts->symfs && link)
		try_path(&search, "%s/%s", opts->symfs, link);
	if (opts->symfs)
		try_below_root(&search, opts->symfs, target->path, link);
	try_below_root(&search, "", target->path, link);
	try_cache(&search, getenv("HOME"), "/.debug", "debug");
	/* What was found so far may be a file that has names but no DWARF. */
	if (opts->debuginfod && search.found &&
	    !elf_file_section(search.found, ".debug_info", NULL))
		elf_file_free(TAKE(search.found));
	try_debuginfod(&search, opts, DEBUGINFOD_DEBUG_FILE);
	*out = search.found;
	return search.found ? 0 : -ENOENT;
}

bool locate_in_home_cache(const struct build_id *id, const char *leaf, char *out, size_t size)
{
	char id_path[BUILD_ID_TEXT_SIZE + 16];
	const char *home = getenv("HOME");

	format_id_path(id, id_path);
	return home && snprintf(out, size, "%s/.debug/%s/%s", home, id_path, leaf) < (int)size;
}
