// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code_source.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/pages.h"
#include "perfdata/layout.h"
#include "symbols/jit_map.h"

#define KERNEL_NOTES_LIMIT (64 * KIB)
/* What io_read_fd() may ask for beyond the end of a file. */
#define READ_AHEAD (MIB + 1)
#define RETRY_AFTER_NS (500 * NS_PER_MS)
/* A JIT map that grows is read again, at no more than 10 MB/s. */
#define JIT_REST_NS_PER_BYTE 100
/* Its process has gone, and another may get that pid. */
#define JIT_FORGET_AFTER_NS (2 * NS_PER_SEC)

int code_context_init(struct code_context *context, const struct recording *recording,
		      const struct symbol_opts *opts)
{
	*context = (struct code_context){ .recording = recording, .opts = *opts };
	if (recording && recording->dir_fd >= 0 &&
	    asprintf(&context->kept_dir, "%s/" RECORDING_BUILDID_DIR, recording->path) < 0) {
		context->kept_dir = NULL;
		return -ENOMEM;
	}
	context->locate =
		(struct locate_opts){ opts->live ? opts->live->kept_dir : context->kept_dir,
				      opts->symfs, opts->debuginfod, opts->live };
	return 0;
}

void code_context_deinit(struct code_context *context)
{
	kernel_symbols_deinit(&context->kernel);
	buf_deinit(&context->kernel_text);
	free(context->kept_dir);
}

void code_source_deinit(struct code_source *source)
{
	binary_free(source->binary);
	symtab_deinit(&source->jit_symbols);
	u64map_deinit(&source->places);
	u64map_deinit(&source->functions);
}

/* An empty buffer with room for a file that knows its size; those in /proc do not. */
static struct buf room_for(int fd)
{
	struct stat status;
	struct buf room = { 0 };

	if (!fstat(fd, &status) && (uint64_t)status.st_size <= KERNEL_SYMBOLS_MAX_SIZE)
		room.data = pages_alloc(status.st_size + READ_AHEAD);
	if (room.data)
		room.capacity = status.st_size + READ_AHEAD;
	return room;
}

static bool read_kernel_symbols(struct code_context *context, int dir_fd, const char *path)
{
	AUTO_CLOSE int fd = io_open_regular(dir_fd, path);
	struct buf *text = &context->kernel_text;

	if (fd < 0)
		return false;
	*text = room_for(fd);
	if (!io_read_fd(fd, KERNEL_SYMBOLS_MAX_SIZE, text) &&
	    !kernel_symbols_parse(text->data, text->size, &context->kernel) &&
	    context->kernel.lines.count)
		return true;
	kernel_symbols_deinit(&context->kernel);
	buf_deinit(text);
	return false;
}

static bool is_running_kernel(const struct build_id *recorded)
{
	AUTO_BUF notes = { 0 };
	struct build_id running;

	return !io_read_file(AT_FDCWD, "/sys/kernel/notes", KERNEL_NOTES_LIMIT, &notes) &&
	       !build_id_from_notes(notes.data, notes.size, &running) &&
	       build_id_equal(recorded, &running);
}

/* Returns why there are none, or NULL. */
static const char *find_kernel_symbols(struct code_context *context)
{
	const struct recording *recording = context->recording;
	char cached[PATH_MAX];

	if (context->opts.kallsyms)
		return read_kernel_symbols(context, AT_FDCWD, context->opts.kallsyms)
			       ? NULL
			       : "the file of --kallsyms lists no addresses";
	context->kernel_is_exact =
		!recording || (recording->dir_fd >= 0 &&
			       read_kernel_symbols(context, recording->dir_fd,
						   RECORDING_KCORE_DIR "/" RECORDING_KALLSYMS));
	if (recording && context->kernel_is_exact)
		return NULL;
	if (recording && (!context->kernel_id.size || !context->recorded_text_at))
		return "the recording does not say which kernel it ran on";
	if (recording &&
	    locate_in_home_cache(&context->kernel_id, "kallsyms", cached, sizeof(cached)) &&
	    read_kernel_symbols(context, AT_FDCWD, cached))
		return NULL;
	if (recording && !is_running_kernel(&context->kernel_id))
		return "the running kernel is not the recorded one";
	return read_kernel_symbols(context, AT_FDCWD, "/proc/kallsyms")
		       ? NULL
		       : "/proc/kallsyms hides its addresses from this user";
}

static void load_kernel(struct code_context *context)
{
	uint64_t listed;

	context->kernel_is_loaded = true;
	context->kernel_problem = find_kernel_symbols(context);
	listed = context->recorded_stext ? context->kernel.stext_at : context->kernel.text_at;
	/* Each boot puts the kernel somewhere else. */
	if (listed && context->recorded_text_at)
		context->kernel_shift = listed - context->recorded_text_at;
}

static struct code_name name_in_kernel(struct code_context *context,
				       const struct code_source *source, uint64_t address)
{
	struct kernel_function found;

	if (!context->kernel_is_loaded)
		load_kernel(context);
	address += context->kernel_shift;
	if (!kernel_symbols_find(&context->kernel, address, &found))
		return (struct code_name){ 0 };
	/* Modules move apart from the kernel, so a list from another time must agree on the module.
	 */
	if (found.module && (context->kernel_shift || (!context->kernel_is_exact &&
						       strcmp(found.module, source->object.path))))
		return (struct code_name){ 0 };
	return (struct code_name){ found.name, found.module, address - found.start };
}

static int read_live_jit_map(const struct locate_live *live, struct code_source *source,
			     struct buf *out)
{
	AUTO_CLOSE int fd = live->open_jit_map(live, source->pid);
	int ret = fd < 0 ? fd : io_read_fd(fd, JIT_MAP_MAX_SIZE, out);

	source->jit_size = out->size;
	source->jit_seen_ns = clock_now_ns();
	/* The last line may be half written. */
	while (out->size && out->data[out->size - 1] != '\n')
		out->size--;
	return ret;
}

static int load_jit_map(const struct code_context *context, struct code_source *source)
{
	const struct recording *recording = context->recording;
	bool is_kept = recording && recording->is_hytrace;
	AUTO_BUF text = { 0 };
	char path[64];
	int ret;

	snprintf(path, sizeof(path), "%s/perf-%u.map",
		 is_kept ? RECORDING_OWN_DIR "/" RECORDING_JIT_DIR : "/tmp", source->pid);
	ret = context->opts.live ? read_live_jit_map(context->opts.live, source, &text)
				 : io_read_file(is_kept ? recording->dir_fd : AT_FDCWD, path,
						JIT_MAP_MAX_SIZE, &text);
	ret = ret ?: jit_map_parse(text.data, text.size, &source->jit_symbols);
	if (ret)
		symtab_deinit(&source->jit_symbols);
	return ret;
}

static const struct symbol *find_symbol(struct code_context *context, struct code_source *source,
					uint64_t *address)
{
	if (!source->is_loaded) {
		source->load_error = source->kind == SOURCE_JIT_MAP
					     ? load_jit_map(context, source)
					     : binary_new(&context->locate, &source->target,
							  source->mapping, &source->binary);
		source->loaded_ns = clock_now_ns();
		context->binaries_loaded += !!source->binary;
	}
	source->is_loaded = true;
	if (source->kind == SOURCE_JIT_MAP)
		return symtab_find_latest(&source->jit_symbols, *address);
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

struct code_name code_source_name(struct code_context *context, struct code_source *source,
				  uint64_t offset)
{
	const struct symbol *symbol;
	uint64_t address = offset;

	switch (source->kind) {
	case SOURCE_KSYMBOL:
		return (struct code_name){ source->function_name, NULL, offset };
	case SOURCE_KALLSYMS:
		return name_in_kernel(context, source, offset);
	case SOURCE_FILE:
	case SOURCE_JIT_MAP:
		symbol = find_symbol(context, source, &address);
		if (symbol)
			return (struct code_name){ symbol->name, NULL, address - symbol->start };
		source->lacked_a_name = true;
		return (struct code_name){ .symbol_offset = offset_in_nameless(source, offset) };
	case SOURCE_NONE:
		break;
	}
	return (struct code_name){ 0 };
}

static bool jit_map_has_changed(const struct locate_live *live, struct code_source *source,
				uint64_t now_ns)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (now_ns < source->loaded_ns + source->jit_size * JIT_REST_NS_PER_BYTE)
		return false;
	fd = live->open_jit_map(live, source->pid);
	if (fd < 0 || fstat(fd, &status))
		return now_ns > source->jit_seen_ns + JIT_FORGET_AFTER_NS;
	source->jit_seen_ns = now_ns;
	return (uint64_t)status.st_size != source->jit_size;
}

bool code_source_refresh(const struct code_context *context, struct code_source *source)
{
	uint64_t now_ns;
	bool is_stale;

	if (!source->is_loaded || source->binary)
		return false;
	now_ns = clock_now_ns();
	is_stale = source->load_error ? now_ns > source->loaded_ns + RETRY_AFTER_NS
				      : jit_map_has_changed(context->opts.live, source, now_ns);
	if (is_stale) {
		code_source_deinit(source);
		source->is_loaded = false;
	}
	return is_stale;
}

void code_source_explain(const struct code_source *source, struct warnings *warnings)
{
	const struct code_object *object = &source->object;
	const char *why = source->load_error == -ESTALE	  ? "is not the file that was recorded"
			  : source->load_error == -EACCES ? "may not be read"
			  : source->load_error == -ENOMEM ? "does not fit in memory"
							  : "was not found";

	if (source->kind == SOURCE_JIT_MAP)
		warnings_add(
			warnings,
			"process %u ran generated code but left no perf-%u.map; run node with --perf-basic-prof, and Java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
			source->pid, source->pid);
	else
		warnings_add(
			warnings,
			"%s %s%s%s%s, so its code has no names; supply it under a directory given as --symfs",
			object->path, why, *object->build_id ? " (build id " : "", object->build_id,
			*object->build_id ? ")" : "");
}
