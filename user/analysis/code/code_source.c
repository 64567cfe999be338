// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/code_source.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "perfdata/layout.h"
#include "symbols/kept_file.h"

#define RETRY_AFTER_NS (500 * NS_PER_MS)
/* A JIT map that grows is read again, at no more than 10 MB/s. */
#define JIT_REST_NS_PER_BYTE 100

int code_context_init(struct code_context *context, const struct recording *recording,
		      const struct symbol_opts *opts)
{
	*context = (struct code_context){ .recording = recording, .opts = *opts };
	context->kernel = (struct kernel_names){ .recording = recording,
						 .kallsyms = opts->kallsyms,
						 .excerpt = opts->kernel_excerpt };
	if (recording && recording->dir_fd >= 0 &&
	    asprintf(&context->kept_dir, "%s/" RECORDING_BUILDID_DIR,
		     recording_input_dir(recording->input)) < 0) {
		context->kept_dir = NULL;
		return -ENOMEM;
	}
	context->locate =
		(struct locate_opts){ opts->live ? opts->live->kept_dir : context->kept_dir,
				      opts->symfs, opts->debuginfod, opts->live, opts->witness };
	context->kernel_image = (struct kernel_image){ .locate = &context->locate,
						       .names = &context->kernel,
						       .given_path = opts->vmlinux };
	return 0;
}

void code_context_deinit(struct code_context *context)
{
	kernel_image_deinit(&context->kernel_image);
	kernel_names_deinit(&context->kernel);
	free(context->kept_dir);
}

void code_source_deinit(struct code_source *source)
{
	binary_free(source->binary);
	line_excerpt_deinit(&source->lines);
	jit_map_deinit(&source->jit_map);
	u64map_deinit(&source->places);
	u64map_deinit(&source->functions);
}

static int load_live_jit_map(const struct locate_live *live, struct code_source *source)
{
	const struct buf *text = live->jit_map(live, source->pid);

	source->jit_size = text ? text->size : 0;
	return text ? jit_map_parse(text->data, text->size, true, &source->jit_map) : -ENOENT;
}

static int load_jit_map(const struct recording *recording, struct code_source *source)
{
	bool is_kept = recording && recording->is_hytrace;
	/* A pack of perf's recording has the map as it was in /tmp. */
	bool is_inside = is_kept || (recording && recording->input->unpacked);
	AUTO_BUF text = { 0 };
	char path[64];
	int ret;

	snprintf(path, sizeof(path), "%s/perf-%u.map",
		 is_inside ? RECORDING_OWN_DIR "/" RECORDING_JIT_DIR : "/tmp", source->pid);
	ret = io_read_file(is_inside ? recording->dir_fd : AT_FDCWD, path, JIT_MAP_MAX_SIZE, &text);
	/* A kept copy has all its newlines, unless it was cut. */
	if (!ret && !is_kept && jit_map_ends_whole(text.size))
		buf_add_text(&text, "\n");
	return ret ?: jit_map_parse(text.data, text.size, is_kept, &source->jit_map);
}

struct jit_answer code_source_jit_name(const struct code_context *context,
				       struct code_source *source, struct jit_question question)
{
	struct jit_answer answer;

	if (!source->is_loaded) {
		source->load_error = context->opts.live
					     ? load_live_jit_map(context->opts.live, source)
					     : load_jit_map(context->recording, source);
		if (source->load_error)
			jit_map_deinit(&source->jit_map);
		source->loaded_ns = clock_now_ns();
		source->is_loaded = true;
	}
	answer = jit_map_find(&source->jit_map, question);
	source->lacked_a_name |= !answer.symbol;
	return answer;
}

static const struct symbol *find_symbol(struct code_context *context, struct code_source *source,
					uint64_t *address)
{
	if (!source->is_loaded) {
		source->load_error = binary_new(&context->locate, &source->target, source->mapping,
						&source->binary);
		source->loaded_ns = clock_now_ns();
		context->binaries_loaded += !!source->binary;
	}
	source->is_loaded = true;
	if (!source->binary || !binary_address(source->binary, *address, address))
		return NULL;
	return binary_symbol(source->binary, *address);
}

/* How far offset is into a function that has no name; 0 if that is unknown. */
static uint64_t offset_in_nameless(const struct code_source *source, uint64_t offset)
{
	uint64_t address, start;

	if (!source->binary || !binary_address(source->binary, offset, &address) ||
	    !binary_function_start(source->binary, address, &start) || address - start > offset)
		return 0;
	return address - start;
}

static bool find_kernel_function(struct code_context *context, const struct code_source *source,
				 uint64_t address, struct kernel_function *out)
{
	if (kernel_names_has_list(&context->kernel))
		return kernel_names_find(&context->kernel, source->object.path, address, out);
	if (!context->recording || !kernel_image_name(&context->kernel_image, address, out))
		return false;
	if (context->opts.kernel_excerpt)
		kernel_excerpt_add(context->opts.kernel_excerpt, address, out);
	return true;
}

struct code_name code_source_name(struct code_context *context, struct code_source *source,
				  uint64_t offset)
{
	const struct symbol *symbol;
	struct kernel_function found;
	uint64_t address = offset;

	switch (source->kind) {
	case SOURCE_KSYMBOL:
		return (struct code_name){ source->function_name, NULL, offset };
	case SOURCE_KALLSYMS:
		if (!find_kernel_function(context, source, offset, &found))
			break;
		return (struct code_name){ found.name, found.module, offset - found.start };
	case SOURCE_FILE:
		symbol = find_symbol(context, source, &address);
		if (symbol)
			return (struct code_name){ symbol->name, NULL, address - symbol->start };
		source->lacked_a_name = true;
		return (struct code_name){ .symbol_offset = offset_in_nameless(source, offset) };
	case SOURCE_JIT_MAP:
	case SOURCE_NONE:
		break;
	}
	return (struct code_name){ 0 };
}

static struct kept_name entry_of(const struct code_source *source)
{
	const struct locate_target *target = &source->target;

	return source->kind == SOURCE_FILE ? kept_entry(&target->id, target->path, target->inode)
					   : kept_entry_named(source->object.path);
}

static const struct line_excerpt *packed_lines(const struct code_context *context,
					       struct code_source *source)
{
	if (context->kept_dir && !source->tried_lines) {
		source->lines_error =
			kept_file_read(&context->locate, entry_of(source), LINE_EXCERPT_LEAF,
				       LINE_EXCERPT_MAX_SIZE, &source->lines.bytes)
				?: line_excerpt_parse(&source->lines);
		source->tried_lines = true;
	}
	return &source->lines;
}

static unsigned int read_details(struct code_context *context, struct code_source *source,
				 uint64_t offset, bool with_lines,
				 struct source_place out[SOURCE_MAX_DEPTH])
{
	uint64_t address;

	if (source->kind == SOURCE_KALLSYMS)
		return kernel_image_source(&context->kernel_image, source->object.path, offset,
					   with_lines, out);
	if (!source->binary || !binary_address(source->binary, offset, &address))
		return 0;
	return binary_source(source->binary, address, with_lines, out);
}

/* Out of memory it is left out, and a reader says that the file has no lines. */
static void pack_details(struct intern *excerpts, const struct code_source *source, uint64_t offset,
			 const struct source_place *places, unsigned int count)
{
	struct kept_name name = entry_of(source);
	struct intern_entry *entry = intern_add(excerpts, name.text, strlen(name.text));
	struct line_excerpt_draft *draft = entry ? (void *)entry->value : NULL;

	if (!draft)
		return;
	line_excerpt_add(draft, offset, places, count);
	draft->lacks_inlines |= source->lines.lacks_inlines ||
				(source->binary && binary_lacks_inlines(source->binary));
}

unsigned int code_source_details(struct code_context *context, struct code_source *source,
				 uint64_t offset, bool with_lines,
				 struct source_place out[SOURCE_MAX_DEPTH])
{
	const struct symbol_opts *opts = &context->opts;
	bool wants_kernel = context->recording && (opts->vmlinux || opts->wants_inlines ||
						   opts->wants_lines || opts->line_excerpts);
	unsigned int count;

	if (source->kind != SOURCE_FILE && (source->kind != SOURCE_KALLSYMS || !wants_kernel))
		return 0;
	count = line_excerpt_find(packed_lines(context, source), offset, with_lines, out)
			?: read_details(context, source, offset, with_lines, out);
	if (count && with_lines && opts->line_excerpts)
		pack_details(opts->line_excerpts, source, offset, out, count);
	return count;
}

bool code_source_program_code(struct code_context *context, struct code_source *source,
			      uint64_t offset, struct binary_code *out)
{
	if (source->kind != SOURCE_FILE)
		return false;
	find_symbol(context, source, &(uint64_t){ offset });
	return source->binary && binary_program_code(source->binary, offset, out);
}

struct code_name code_source_variable(struct code_context *context, struct code_source *source,
				      uint64_t offset, uint64_t distance)
{
	const struct symbol *symbol;
	uint64_t address;

	if (source->kind != SOURCE_FILE)
		return (struct code_name){ 0 };
	find_symbol(context, source, &(uint64_t){ offset });
	if (!source->binary || !binary_address(source->binary, offset, &address) ||
	    !(symbol = binary_variable(source->binary, address + distance)))
		return (struct code_name){ 0 };
	return (struct code_name){ .name = symbol->name,
				   .symbol_offset = address + distance - symbol->start };
}

bool code_source_function_code(struct code_context *context, const struct code_source *source,
			       uint64_t offset, struct function_code *out)
{
	uint64_t address;

	if (source->kind == SOURCE_KALLSYMS)
		return context->recording && kernel_image_code(&context->kernel_image, offset, out);
	return source->binary && binary_address(source->binary, offset, &address) &&
	       binary_function_code(source->binary, address, out);
}

static bool jit_map_has_changed(const struct locate_live *live, const struct code_source *source,
				uint64_t now_ns)
{
	const struct buf *text = live->jit_map(live, source->pid);

	return (text ? text->size : 0) != source->jit_size &&
	       now_ns >= source->loaded_ns + source->jit_size * JIT_REST_NS_PER_BYTE;
}

bool code_source_refresh(const struct code_context *context, struct code_source *source)
{
	uint64_t now_ns;
	bool is_stale;

	if (!source->is_loaded || source->binary)
		return false;
	now_ns = clock_now_ns();
	is_stale = source->kind == SOURCE_JIT_MAP
			   ? jit_map_has_changed(context->opts.live, source, now_ns)
			   : now_ns > source->loaded_ns + RETRY_AFTER_NS;
	if (is_stale) {
		code_source_deinit(source);
		source->is_loaded = false;
	}
	return is_stale;
}

static void explain_file(const struct code_source *source, struct warnings *warnings)
{
	const struct code_object *object = &source->object;
	int error = source->load_error;
	const char *why =
		error == -ESTALE ? "is not the file that was recorded" : locate_reason(error);

	if (error == -ENOEXEC || error == -EINVAL || error == -ENOMEM)
		warnings_add(warnings, "%s %s, so its code has no names", object->path, why);
	else if (*object->build_id)
		warnings_add(
			warnings,
			"%s %s (build id %s), so its code has no names; put the right one at DIR/%s and give --symfs DIR",
			object->path, why, object->build_id, object->name);
	else if (object->path[0] == '/')
		warnings_add(
			warnings,
			"%s %s, so its code has no names; put the right one at DIR%s and give --symfs DIR",
			object->path, why, object->path);
	else
		warnings_add(warnings,
			     "%s has no build id in the recording, so its code has no names",
			     object->path);
}

static void explain_jit_map(const struct code_context *context, const struct code_source *source,
			    struct warnings *warnings)
{
	bool is_kept = context->recording &&
		       (context->recording->is_hytrace || context->recording->input->unpacked);

	if (source->load_error == -EFBIG)
		warnings_add(warnings, "perf-%u.map is over %llu GiB, so its code has no names",
			     source->pid, JIT_MAP_MAX_SIZE / GIB);
	else if (source->load_error != -ENOENT)
		warnings_add(warnings, "cannot read perf-%u.map, so its code has no names: %s",
			     source->pid, strerrordesc_np(-source->load_error));
	else
		warnings_add(
			warnings,
			"process %u ran generated code, but %s; if it wrote none, start node with --perf-basic-prof. Java 17, 21 and 25 need none with hytrace's --call-graph auto; otherwise, from Java 16 on, `jcmd %u Compiler.perfmap` writes one",
			source->pid,
			is_kept ? "the recording has no map of its names"
				: "no map of its names is in /tmp",
			source->pid);
}

void code_source_explain(const struct code_context *context, const struct code_source *source,
			 struct warnings *warnings)
{
	if (source->kind == SOURCE_JIT_MAP)
		explain_jit_map(context, source, warnings);
	else
		explain_file(source, warnings);
}
