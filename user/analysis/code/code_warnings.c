// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/code_warnings.h"

#define MAX_EXPLAINED 4

/* Files that share a warning. */
struct file_list {
	struct buf names;
	size_t count;
};

/* Each by enum binary_lack. */
struct lacks {
	struct file_list of_names[BINARY_LACKS_ID + 1], of_lines[BINARY_LACKS_ID + 1];
};

static void file_list_add(struct file_list *list, const char *name)
{
	if (list->count++ < MAX_EXPLAINED)
		buf_printf(&list->names, "%s%s", list->names.size ? ", " : "", name);
}

/* Also frees the list. */
static void file_list_tell(struct file_list *list, const char *before, const char *after,
			   struct warnings *warnings)
{
	if (list->count)
		warnings_add(warnings, "%s %s%s; %s", before, buf_text(&list->names),
			     list->count > MAX_EXPLAINED ? " and others" : "", after);
	buf_deinit(&list->names);
}

static void note_lacks(const struct code_context *context, const struct code_source *source,
		       struct lacks *lacks)
{
	enum binary_lack of_names = binary_lack_of_names(source->binary);
	enum binary_lack of_lines = binary_lack_of_lines(source->binary);

	if (of_names && source->lacked_a_name)
		file_list_add(&lacks->of_names[of_names], source->object.name);
	else if (of_lines && context->opts.wants_lines)
		file_list_add(&lacks->of_lines[of_lines], source->object.name);
}

static void tell_lacks(struct lacks *lacks, struct warnings *warnings)
{
	file_list_tell(&lacks->of_names[BINARY_LACKS_DEBUG_FILE], "no symbol table in",
		       "install the debug files, or use --symfs or --debuginfod", warnings);
	file_list_tell(
		&lacks->of_names[BINARY_LACKS_ID], "no symbol table in",
		"without a build id no debug file can be matched, so record an unstripped build",
		warnings);
	file_list_tell(&lacks->of_lines[BINARY_LACKS_DEBUG_FILE], "no source lines in",
		       "build with -g, install the debug files, or use --symfs or --debuginfod",
		       warnings);
	file_list_tell(&lacks->of_lines[BINARY_LACKS_ID], "no source lines in",
		       "record a build with -g", warnings);
}

static void explain_kernel(const struct code_context *context, struct warnings *warnings)
{
	const struct kernel_image *image = &context->kernel_image;
	const char *problem = context->kernel.problem;
	bool has_vmlinux = image->tried_kernel && !image->kernel.error;

	if (*problem && !has_vmlinux)
		warnings_add(
			warnings,
			"kernel code has no names: %s; give a copy of its /proc/kallsyms as --kallsyms",
			problem);
	else if (*problem && image->lacked_a_name)
		warnings_add(
			warnings,
			"kernel code outside vmlinux has no names: %s; give a copy of its /proc/kallsyms as --kallsyms",
			problem);
	if (image->tried_kernel)
		kernel_image_explain(image, context->opts.wants_lines, warnings);
}

static void explain_packed_lines(const struct code_source *source, struct warnings *warnings)
{
	if (source->lines_error && source->lines_error != -ENOENT)
		warnings_add(warnings,
			     "the recording's list of the lines of %s %s, and is not used",
			     source->object.name, locate_reason(source->lines_error));
	if (source->lines.lacks_inlines)
		warnings_add(
			warnings,
			"inlined functions of %s are left out: `hytrace pack` lacked part of its debug information, and said which; pack the original recording again with that under --symfs",
			source->object.name);
}

void code_warnings_add(const struct code_context *context, const struct intern *sources,
		       struct warnings *warnings)
{
	size_t missing = 0, explained = 0;
	struct lacks lacks = { 0 };

	explain_kernel(context, warnings);
	vec_for_each(entry, &sources->entries) {
		const struct code_source *source = (const void *)(*entry)->value;
		bool is_file = source->binary && source->object.path[0] != '[';
		size_t before;

		if (source->lacked_a_name && source->load_error && !source->is_jvm &&
		    missing++ < MAX_EXPLAINED)
			code_source_explain(context, source, warnings);
		if (is_file)
			note_lacks(context, source, &lacks);
		before = warnings->count;
		if (explained < MAX_EXPLAINED)
			explain_packed_lines(source, warnings);
		if (explained < MAX_EXPLAINED && is_file)
			binary_explain(source->binary, warnings);
		explained += warnings->count > before;
	}
	if (missing > MAX_EXPLAINED)
		warnings_add(warnings,
			     "%zu more files are missing; --sort dso lists where the samples fell",
			     missing - MAX_EXPLAINED);
	tell_lacks(&lacks, warnings);
}
