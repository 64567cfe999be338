// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/packing.h"

#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "perfdata/layout.h"
#include "perfdata/pack_format.h"
#include "symbols/elf_excerpt.h"

#define BLOCK_SIZE (256 * KIB)
#define HOLE_UNIT (4 * KIB)
#define LOWEST_KERNEL_ADDRESS (0xffULL << 56)

/* The generated code that each worker has met: struct code_object, by its address. */
struct sightings {
	struct u64map jits[PARALLEL_MAX_WORKERS];
};

static void sightings_deinit(struct sightings *sightings)
{
	for (size_t i = 0; i < ARRAY_SIZE(sightings->jits); i++)
		u64map_deinit(&sightings->jits[i]);
}

/* Out of memory, it takes the name as new: a reader then refuses the pack, rather than lack a file.
 */
static bool is_new_member(struct packing *packing, const char *name)
{
	size_t known = packing->members.entries.count;

	return !intern_text(&packing->members, name) || packing->members.entries.count > known;
}

static void add_text(struct packing *packing, const char *name, const void *text, size_t size)
{
	pack_writer_begin(packing->writer, name, size, NULL, 0);
	pack_writer_add(packing->writer, text, size);
}

/* Under the code table's lock. */
static void add_binary(struct locate_witness *witness, const char *kept_name,
		       const struct elf_file *file)
{
	struct packing *packing = container_of(witness, struct packing, witness);
	struct perf_file_section holes[ELF_EXCERPT_MAX_GAPS];
	struct elf_excerpt excerpt;
	char name[PATH_MAX];
	size_t hole_count = 0;

	snprintf(name, sizeof(name), RECORDING_BUILDID_DIR "/%s", kept_name);
	if (!is_new_member(packing, name))
		return;
	elf_excerpt_init(&excerpt, file);
	for (const struct elf_gap *gap = excerpt.gaps; gap < excerpt.gaps + excerpt.gap_count;
	     gap++) {
		uint64_t from = ALIGN_UP(gap->offset + 1, HOLE_UNIT);
		uint64_t to = (gap->offset + gap->size - !!gap->size) / HOLE_UNIT * HOLE_UNIT;

		if (from < to)
			holes[hole_count++] = (struct perf_file_section){ from, to - from };
	}
	pack_writer_begin(packing->writer, name, excerpt.size, holes, hole_count);
	for (uint64_t at = 0; at < excerpt.size && !pack_writer_error(packing->writer);
	     at += BLOCK_SIZE) {
		size_t size = MIN(excerpt.size - at, BLOCK_SIZE);

		elf_excerpt_read(&excerpt, at, packing->block, size);
		pack_writer_add(packing->writer, packing->block, size);
	}
	packing->binaries++;
}

int packing_init(struct packing *packing, struct symbol_opts *symbols)
{
	*packing = (struct packing){ .witness.found = add_binary,
				     .lines.value_size = sizeof(struct line_excerpt_draft),
				     .block = malloc(BLOCK_SIZE) };
	symbols->witness = &packing->witness;
	symbols->kernel_excerpt = &packing->kernel;
	symbols->line_excerpts = &packing->lines;
	return packing->block ? 0 : -ENOMEM;
}

void packing_deinit(struct packing *packing)
{
	pack_writer_free(packing->writer);
	kernel_excerpt_deinit(&packing->kernel);
	vec_for_each(entry, &packing->lines.entries)
		line_excerpt_draft_deinit((struct line_excerpt_draft *)(*entry)->value);
	intern_deinit(&packing->lines);
	intern_deinit(&packing->members);
	free(packing->block);
}

/* A file that is still being written is taken up to `limit`, or to where it ends now. */
static int add_open_file(struct packing *packing, const char *name, int fd, uint64_t limit)
{
	struct stat status;
	uint64_t size;

	if (fstat(fd, &status))
		return -errno;
	size = MIN((uint64_t)status.st_size, limit);
	pack_writer_begin(packing->writer, name, size, NULL, 0);
	for (uint64_t at = 0; at < size && !pack_writer_error(packing->writer); at += BLOCK_SIZE) {
		ssize_t wanted = MIN(size - at, BLOCK_SIZE),
			got = io_pread_all(fd, packing->block, wanted, at);

		if (got != wanted)
			return got < 0 ? got : -ESTALE;
		pack_writer_add(packing->writer, packing->block, got);
	}
	return 0;
}

/* Whoever made the recording could have a link lead to any file that this user can read. */
static int add_file(struct packing *packing, const char *name, int dir_fd, const char *path,
		    uint64_t limit)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (fstatat(dir_fd, path, &status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	fd = openat(dir_fd, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -errno : add_open_file(packing, name, fd, limit);
}

static int cannot_pack(const struct recording *recording, const char *name, int code,
		       struct error *err)
{
	int ret;

	if (code != -EINVAL)
		return error_sys(err, code, "cannot pack %s/%s", recording->path, name);
	ret = error_set(err, code, "cannot pack %s/%s: it is not a regular file", recording->path,
			name);
	error_hint(err, "hytrace did not make it, and follows no link; move it away");
	return ret;
}

static int add_records(struct packing *packing, const struct recording *recording,
		       struct error *err)
{
	int ret = recording->dir_fd < 0 ? add_open_file(packing, RECORDING_HEADER,
							recording->input->fd, UINT64_MAX)
					: add_file(packing, RECORDING_HEADER, recording->dir_fd,
						   RECORDING_HEADER, UINT64_MAX);

	if (ret)
		return cannot_pack(recording, RECORDING_HEADER, ret, err);
	vec_for_each(file, &recording->files) {
		const char *name = basename(file->path);

		/* Later samples could need other binaries. */
		if (file->is_by_name)
			ret = add_file(packing, name, file->fd, name,
				       recording->is_hytrace ? file->end : UINT64_MAX);
		if (ret)
			return cannot_pack(recording, name, ret, err);
	}
	return 0;
}

/* name is its path in the recording, and its last part is in dir_fd. */
static int add_tree(struct packing *packing, const struct recording *recording, int dir_fd,
		    const char *name, int depth, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(dir_fd, basename(name));
	int ret = 0;

	if (!dir) {
		ret = add_file(packing, name, dir_fd, basename(name), UINT64_MAX);
		return ret ? cannot_pack(recording, name, ret, err) : 0;
	}
	if (depth == PACK_MAX_DEPTH)
		return cannot_pack(recording, name, -ELOOP, err);
	for (struct dirent *entry; !ret && (entry = io_next_entry(dir));) {
		char below[PATH_MAX];

		snprintf(below, sizeof(below), "%s/%s", name, entry->d_name);
		/* Hidden files are still being written. */
		if (entry->d_name[0] != '.')
			ret = add_tree(packing, recording, dirfd(dir), below, depth + 1, err);
	}
	return ret;
}

/* A tracepoint's fields may point to functions, which are then printed by name. */
static void ask_for_fields(struct resolver *resolver, const struct decoded_record *record)
{
	for (size_t at = 0; at + sizeof(uint64_t) <= record->raw_size; at += sizeof(uint32_t)) {
		uint64_t value;

		memcpy(&value, (const char *)record->raw + at, sizeof(value));
		if (value >= LOWEST_KERNEL_ADDRESS)
			resolver_kernel_frame(resolver, value, record->time);
	}
}

static int sight(void *context, unsigned int worker, struct resolver *resolver,
		 struct trace_event *event)
{
	struct u64map *jits = &((struct sightings *)context)->jits[worker];

	for (size_t i = 0; i < event->depth; i++) {
		const struct code_object *object = event->stack[i].frame->function->object;

		if (object->kind == CODE_JIT && !u64map_get(jits, (uintptr_t)object) &&
		    u64map_put(jits, (uintptr_t)object, (void *)object))
			return -ENOMEM;
	}
	ask_for_fields(resolver, event->record);
	/* With precise sampling, the sampled address need not be the first of the chain. */
	return resolver_leaf(resolver, event);
}

/* hytrace's own recordings have theirs already. One that is missing has been warned of. */
static int add_jit_maps(struct packing *packing, const struct recording *recording,
			const struct u64map *jits, struct error *err)
{
	u64map_for_each(entry, jits) {
		const struct code_object *object = entry->value;
		char name[PATH_MAX];
		int ret;

		snprintf(name, sizeof(name), RECORDING_OWN_DIR "/" RECORDING_JIT_DIR "/%s",
			 object->name);
		if (!text_starts_with(object->path, "/tmp/perf-") || !is_new_member(packing, name))
			continue;
		ret = recording->input->unpacked
			      ? add_file(packing, name, recording->dir_fd, name, UINT64_MAX)
			      : add_file(packing, name, AT_FDCWD, object->path, UINT64_MAX);
		if (ret && ret != -ENOENT && ret != -EACCES)
			return error_sys(err, ret, "cannot pack %s", object->path);
	}
	return 0;
}

static int add_lines(struct packing *packing, struct error *err)
{
	vec_for_each(entry, &packing->lines.entries) {
		AUTO_BUF bytes = { 0 };
		char name[PATH_MAX];

		snprintf(name, sizeof(name), RECORDING_BUILDID_DIR "/%s/" LINE_EXCERPT_LEAF,
			 (const char *)intern_key(&packing->lines, *entry));
		line_excerpt_write((const struct line_excerpt_draft *)(*entry)->value, &bytes);
		if (bytes.failed)
			return error_no_memory(err);
		if (bytes.size > LINE_EXCERPT_MAX_SIZE)
			return error_sys(err, -EFBIG, "cannot pack %s", name);
		add_text(packing, name, bytes.data, bytes.size);
	}
	return 0;
}

static int add_names(struct packing *packing, struct analysis *analysis, struct error *err)
{
	CLEANUP(sightings_deinit) struct sightings sightings = { 0 };
	struct visitor visitor = {
		.resolve = { .inlines = INLINE_ALWAYS, .source_lines = true },
		.shows_progress = true,
		.visit = sight,
		.context = &sightings,
	};
	struct build_id vdso_id = code_table_assumed_vdso(machine_code(analysis->machine));
	int ret = analysis_visit_samples(analysis, &visitor, err);
	AUTO_BUF list = { 0 };

	for (size_t i = 0;
	     !ret && !analysis->recording->is_hytrace && i < ARRAY_SIZE(sightings.jits); i++)
		ret = add_jit_maps(packing, analysis->recording, &sightings.jits[i], err);
	kernel_excerpt_write(&packing->kernel, &list);
	if (ret || list.failed)
		return ret ?: error_no_memory(err);
	if (list.size)
		add_text(packing, RECORDING_KCORE_DIR "/" RECORDING_KALLSYMS, list.data, list.size);
	if (vdso_id.size)
		add_text(packing, RECORDING_BUILDID_DIR "/" RECORDING_VDSO_ID, vdso_id.bytes,
			 vdso_id.size);
	return add_lines(packing, err);
}

int packing_write(struct packing *packing, struct analysis *analysis, int fd, const char *name,
		  struct error *err)
{
	const struct recording *recording = analysis->recording;
	int ret =
		pack_writer_new(fd, &packing->writer, err) ?: add_records(packing, recording, err);

	if (!ret && recording->is_hytrace)
		ret = add_tree(packing, recording, recording->dir_fd, RECORDING_OWN_DIR, 1, err);
	if (!ret && !pack_writer_error(packing->writer))
		ret = add_names(packing, analysis, err);
	if (ret)
		return ret;
	ret = pack_writer_finish(packing->writer);
	if (ret != -EOVERFLOW)
		return ret ? error_sys(err, ret, "cannot write to %s", name) : 0;
	ret = error_set(err, ret, "cannot pack %s: it shrinks more than a reader would believe",
			recording->path);
	error_hint(err, "copy the directory instead, having recorded with --bundle all");
	return ret;
}
