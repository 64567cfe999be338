// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debug_info.h"

#include <string.h>

#include "symbols/source_map.h"

struct dwarf_file {
	struct debug_sections sections;
	struct debug_view view;
};

struct debug_info {
	const char *path;
	struct dwarf_file own, shared; /* the latter is what dwz moved out */
	struct elf_file *shared_file;
	struct shared_link link;
	int own_error, shared_error;
	struct split_dwarf split;
	struct source_map map;
};

static int dwarf_file_init(struct dwarf_file *dwarf, const struct elf_file *file,
			   enum debug_use use)
{
	return debug_sections_init(&dwarf->sections, file, use)
		       ?: debug_view_init(&dwarf->view, dwarf->sections.parts);
}

static void dwarf_file_deinit(struct dwarf_file *dwarf)
{
	debug_view_deinit(&dwarf->view);
	debug_sections_deinit(&dwarf->sections);
}

static int attach_shared(struct debug_info *info, const struct locate_opts *opts,
			 const struct elf_file *file)
{
	int ret;

	if (!elf_file_shared_link(file, &info->link))
		return 0;
	ret = locate_shared_file(opts, info->path, file, &info->link, &info->shared_file)
		      ?: dwarf_file_init(&info->shared, info->shared_file, DEBUG_FOR_LINES);
	if (!ret)
		dwarf_setalt(info->own.view.dwarf, info->shared.view.dwarf);
	return ret;
}

int debug_info_new(const struct locate_opts *opts, const char *path, const struct elf_file *file,
		   enum debug_use use, struct debug_info **out)
{
	struct debug_info *info = calloc(1, sizeof(*info));

	if (!info)
		return -ENOMEM;
	*out = info;
	info->path = path;
	info->own_error =
		elf_file_has_dwarf(file) ? dwarf_file_init(&info->own, file, use) : -ENOENT;
	if (info->own_error)
		return 0;
	info->shared_error = attach_shared(info, opts, file);
	info->split = (struct split_dwarf){ .program = &info->own.sections,
					    .path = path,
					    .found_path = file->path ?: path,
					    .locate = opts };
	info->map = (struct source_map){ .dwarf = info->own.view.dwarf,
					 .shared = info->shared.view.dwarf,
					 .split = &info->split };
	return 0;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	source_map_deinit(&info->map);
	split_dwarf_deinit(&info->split);
	dwarf_file_deinit(&info->own);
	dwarf_file_deinit(&info->shared);
	elf_file_free(info->shared_file);
	free(info);
}

unsigned int debug_info_find(struct debug_info *info, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH])
{
	return info->own_error ? 0 : source_map_find(&info->map, address, with_lines, out);
}

bool debug_info_lacks_inlines(const struct debug_info *info)
{
	return info->shared_error || info->split.missing_count;
}

bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *out)
{
	return !info->own_error && !info->shared_error &&
	       source_map_function(&info->map, address, out);
}

void debug_info_explain(const struct debug_info *info, struct warnings *warnings)
{
	const struct split_dwarf *split = &info->split;
	const char *name = basename(info->path);

	if (info->own_error && info->own_error != -ENOENT)
		warnings_add(warnings,
			     "no lines or inlined functions for %s: its debug information %s", name,
			     locate_reason(info->own_error));
	if (info->shared_error)
		warnings_add(
			warnings,
			"inlined functions of %s are left out: %s, which has part of its debug information, %s; put the right one at DIR/%s and give --symfs DIR",
			name, info->link.path, locate_reason(info->shared_error),
			basename(info->link.path));
	if (split->missing)
		warnings_add(
			warnings,
			"inlined functions of %s are left out: %s %s%s; put that build's .dwo files, or %s.dwp, in a directory given as --symfs",
			name, split->missing, locate_reason(split->missing_error),
			split->missing_count > 1 ? ", and others are lacking too" : "", name);
}
