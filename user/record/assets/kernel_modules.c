// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/kernel_modules.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"

void kernel_modules_read(struct kernel_modules *out)
{
	AUTO_BUF text = { 0 };

	io_read_file(AT_FDCWD, "/proc/modules", 16 * MIB, &text);
	for (char *rest = text.data; rest;) {
		struct kernel_module module;
		char name[64];

		if (sscanf(strsep(&rest, "\n"), "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name,
			   &module.size, &module.start) != 3 ||
		    !module.start)
			continue;
		snprintf(module.label, sizeof(module.label), "[%s]", name);
		if (vec_push(&out->list, module))
			return;
	}
}

void kernel_modules_deinit(struct kernel_modules *modules)
{
	vec_deinit(&modules->list);
}

static const struct kernel_module *find(const struct kernel_modules *modules, const char *label,
					size_t length)
{
	vec_for_each(module, &modules->list)
		if (strlen(module->label) == length && !memcmp(module->label, label, length))
			return module;
	return NULL;
}

void kernel_modules_read_new(const struct kernel_modules *before, struct kernel_modules *out)
{
	size_t kept = 0;

	kernel_modules_read(out);
	vec_for_each(module, &out->list) {
		const struct kernel_module *old =
			find(before, module->label, strlen(module->label));

		if (!old || old->start != module->start || old->size != module->size)
			out->list.items[kept++] = *module;
	}
	out->list.count = kept;
}

/*
 * Since Linux 6.4 a module's size counts data that lies elsewhere, so only one that has gone can
 * be said to overlap another.
 */
static bool was_replaced(const struct kernel_module *old, const struct kernel_module *module,
			 const struct kernel_modules *now)
{
	const struct kernel_module *same = find(now, old->label, strlen(old->label));

	if (same && same->start == old->start && same->size == old->size)
		return false;
	return MAX(old->start, module->start) <
	       MIN(old->start + old->size, module->start + module->size);
}

enum line_kind {
	LINE_KERNEL,
	LINE_LISTED, /* of a module in the list */
	LINE_UNLISTED,
};

static void copy_lines(const struct buf *symbols, const struct kernel_modules *modules,
		       enum line_kind wanted, struct buf *out)
{
	for (const char *line = buf_text(symbols), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		const char *tab = memchr(line, '\t', end - line);
		enum line_kind kind = LINE_KERNEL;

		if (tab)
			kind = find(modules, tab + 1, end - tab - 1) ? LINE_LISTED : LINE_UNLISTED;
		if (kind == wanted)
			buf_add(out, line, end + 1 - line);
	}
}

void kernel_modules_pick_symbols(const struct buf *symbols, struct buf *out)
{
	copy_lines(symbols, &(struct kernel_modules){ 0 }, LINE_UNLISTED, out);
}

void kernel_modules_merge_symbols(const struct kernel_modules *before, const struct buf *first,
				  const struct kernel_modules *added, const struct buf *last,
				  struct buf *out)
{
	CLEANUP(kernel_modules_deinit) struct kernel_modules now = { 0 };
	CLEANUP(kernel_modules_deinit) struct kernel_modules stale = { 0 };
	CLEANUP(kernel_modules_deinit) struct kernel_modules fresh = { 0 };

	kernel_modules_read(&now);
	vec_for_each(module, &added->list) {
		bool is_ambiguous = false;

		vec_for_each(old, &before->list) {
			if (!was_replaced(old, module, &now))
				continue;
			is_ambiguous = true;
			out->failed |= !!vec_push(&stale.list, *old);
		}
		if (!is_ambiguous)
			out->failed |= !!vec_push(&fresh.list, *module);
	}
	copy_lines(last, &fresh, LINE_KERNEL, out);
	copy_lines(first, &stale, LINE_UNLISTED, out);
	copy_lines(last, &fresh, LINE_LISTED, out);
}
