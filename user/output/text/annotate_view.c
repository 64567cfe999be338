// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/annotate_view.h"

void annotate_find_source(const struct annotate_view *view, const char *path,
			  struct source_text *out)
{
	uint64_t recorded_ns = view->analysis->recording->manifest.wall_start_ns;
	struct warnings *warnings = &view->analysis->warnings;

	if (source_text_find(view->search, path, out))
		warnings_add(
			warnings,
			"%s %s, so its lines are only numbered; --source DIR looks for it there",
			path, view->search->is_foreign ? "is a container's" : "was not found");
	else if (recorded_ns && out->changed_ns > recorded_ns)
		warnings_add(
			warnings,
			"%s has changed since the recording, so its text may not be what ran on those lines",
			buf_text(&out->path));
}

void annotate_explain(const struct annotate_view *view, const struct annotation *annotation)
{
	const struct code_object *object = annotation->function->object;
	struct warnings *warnings = &view->analysis->warnings;

	if (!annotation->lines.count && object->kind == CODE_USER)
		warnings_add(
			warnings,
			"%s has no source lines: build %s with -g, install its debug package, or give --symfs or --debuginfod",
			annotation->function->name, object->name);
	if (!annotation->code_error || code_kind_is_runtime(object->kind))
		return;
	if (annotation->code_error == -ELIBACC)
		warnings_add(
			warnings,
			"instructions take libcapstone, which is not installed or does not know that processor");
	else if (object->kind == CODE_JIT)
		warnings_add(
			warnings,
			"a recording does not hold generated code, so only addresses are shown");
	else if (object->kind == CODE_KERNEL)
		warnings_add(
			warnings,
			"the kernel's instructions take its vmlinux, from -k or the kernel's -dbg package; a module's are not shown");
	else
		warnings_add(
			warnings,
			"the instructions of %s cannot be had: that takes %s itself, and a symbol with a size",
			annotation->function->name, object->path);
}
