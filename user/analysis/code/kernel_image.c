// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/kernel_image.h"

#include <limits.h>
#include <string.h>

#include "analysis/code/map_record.h"
#include "base/io.h"
#include "base/text.h"

#define MAX_WITNESSES 256
/* A kernel's build tree has half as many, and is half as deep. */
#define MAX_ENTRIES 400000
#define MAX_DEPTH 16
#define MAX_LISTED 4

static void kernel_file_deinit(struct kernel_file *file)
{
	debug_info_free(file->dwarf);
	symtab_deinit(&file->functions);
	vec_deinit(&file->shifts);
	elf_file_free(file->elf);
}

void kernel_image_deinit(struct kernel_image *image)
{
	kernel_file_deinit(&image->kernel);
	vec_for_each(entry, &image->modules.entries)
		kernel_file_deinit((struct kernel_file *)(*entry)->value);
	intern_deinit(&image->modules);
	intern_deinit(&image->module_paths);
	arena_deinit(&image->paths);
}

/* Out of memory, it has fewer. Aliases stay, since kallsyms may have chosen any. */
static const struct symtab *functions_of(struct kernel_file *file)
{
	if (!file->functions.symbols.count) {
		elf_file_add_symbols(file->elf, SHT_SYMTAB, &file->functions);
		(file->elf->is_relocatable ? symtab_sort : symtab_sort_and_prune)(&file->functions);
	}
	return &file->functions;
}

/*
 * Whether kallsyms has functions where the file has them, between two of its addresses. Another
 * build all but never does.
 */
static bool has_same_layout(struct kernel_image *image, struct kernel_file *file,
			    const char *object, uint64_t start, uint64_t end, uint64_t shift)
{
	const struct symtab *functions = functions_of(file);
	size_t step = functions->symbols.count / MAX_WITNESSES + 1;
	struct kernel_function listed;

	for (size_t i = 0; i < functions->symbols.count; i += step) {
		const struct symbol *symbol = &functions->symbols.items[i];
		uint64_t address = symbol->start - shift;

		if (symbol->unsized || symbol->start < start || symbol->start >= end)
			continue;
		if (!kernel_names_find(image->names, object, address, &listed) ||
		    listed.start != address)
			return false;
	}
	return true;
}

static const char *release_of(const struct kernel_image *image)
{
	return image->names->recording->header.os_release ?: "";
}

/* Where distributions and `make modules_install` leave it. */
static int find_vmlinux(const struct kernel_image *image, struct elf_file **out)
{
	static const struct {
		const char *before, *after; /* the release */
	} places[] = {
		{ LOCATE_DEBUG_DIR "/boot/vmlinux-", "" },
		{ LOCATE_DEBUG_DIR "/lib/modules/", "/vmlinux" },
		{ LOCATE_DEBUG_DIR "/boot/vmlinux-", ".debug" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const char *const roots[] = { image->locate->symfs, "" };
	const struct build_id *id = &image->names->id;
	struct locate_opts unwitnessed = *image->locate;
	int ret = -ENOENT;

	unwitnessed.witness = NULL;
	for (size_t i = 0; id->size && i < ARRAY_SIZE(roots); i++) {
		for (size_t j = 0; roots[i] && j < ARRAY_SIZE(places); j++) {
			AUTO(elf_file) *file = NULL;
			char path[PATH_MAX];

			snprintf(path, sizeof(path), "%s%s%s%s", roots[i], places[j].before,
				 release_of(image), places[j].after);
			if (elf_file_open(path, &file) || !elf_file_has_dwarf(file))
				continue;
			if (build_id_equal(id, &file->id)) {
				*out = TAKE(file);
				return 0;
			}
			ret = -ESTALE;
		}
	}
	return locate_debug_file(&unwitnessed,
				 &(struct locate_target){ .path = "vmlinux", .id = *id }, NULL, out)
		       ? ret
		       : 0;
}

/* Each boot puts the kernel somewhere else. */
static int place_vmlinux(struct kernel_image *image)
{
	struct kernel_names *names = image->names;
	struct kernel_file *file = &image->kernel;
	bool has_ids = names->id.size && file->elf->id.size,
	     has_list = kernel_names_has_list(names);
	uint64_t recorded = names->recorded_text_at ?: names->symbols.text_at, linked = 0;
	struct elf_image reader;
	uint64_t end;

	if (has_ids && !build_id_equal(&names->id, &file->elf->id))
		return -ESTALE;
	if (!elf_image_init(&reader, file->elf->elf))
		linked = elf_image_symbol(&reader, names->recorded_stext ? "_stext" : "_text");
	if (!linked)
		return -ENODATA;
	if (!recorded)
		return -EADDRNOTAVAIL;
	image->shift = linked - recorded;
	if (has_ids || !has_list)
		return 0;
	end = elf_image_symbol(&reader, "_etext") ?: UINT64_MAX;
	return has_same_layout(image, file, "", linked, end, image->shift) ? 0 : -ESTALE;
}

static bool has_vmlinux(struct kernel_image *image)
{
	struct kernel_file *file = &image->kernel;

	if (!image->tried_kernel) {
		file->error = image->given_path ? elf_file_open(image->given_path, &file->elf)
						: find_vmlinux(image, &file->elf);
		file->error = file->error ?: place_vmlinux(image);
	}
	image->tried_kernel = true;
	return !file->error;
}

bool kernel_image_name(struct kernel_image *image, uint64_t address, struct kernel_function *out)
{
	const struct symbol *symbol = has_vmlinux(image) ? symtab_find(functions_of(&image->kernel),
								       address + image->shift)
							 : NULL;

	if (symbol)
		*out = (struct kernel_function){ symbol->start - image->shift, symbol->name, NULL };
	image->lacked_a_name |= !symbol;
	return symbol;
}

bool kernel_image_code(struct kernel_image *image, uint64_t address, struct function_code *out)
{
	const struct symbol *symbol = has_vmlinux(image) ? symtab_find(functions_of(&image->kernel),
								       address + image->shift)
							 : NULL;

	if (symbol)
		*out = (struct function_code){ .address = symbol->start,
					       .size = symbol->end - symbol->start };
	return symbol && elf_file_find_code(image->kernel.elf, out);
}

/* The first file of each name counts. Out of memory, it knows of fewer. */
static void note_module(struct kernel_image *image, const char *path)
{
	char room[MODULE_NAME_SIZE];
	const char *label = map_record_module(path, room);
	struct intern_entry *entry = intern_add(&image->module_paths, label, strlen(label));
	char **known = entry ? (char **)entry->value : NULL;

	if (known && !*known)
		*known = arena_copy(&image->paths, path, strlen(path));
}

static void list_modules(struct kernel_image *image, const char *directory, unsigned int depth,
			 size_t *entries_left)
{
	AUTO_CLOSEDIR DIR *dir = depth < MAX_DEPTH ? opendir(directory) : NULL;

	for (struct dirent *entry; dir && *entries_left && (entry = io_next_entry(dir));
	     --*entries_left) {
		bool is_module = text_ends_with(entry->d_name, ".ko") ||
				 text_ends_with(entry->d_name, ".ko.debug");
		AUTO_FREE char *path = NULL;

		if ((!is_module && entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
		    asprintf(&path, "%s/%s", directory, entry->d_name) < 0)
			continue;
		if (is_module)
			note_module(image, path);
		else
			list_modules(image, path, depth + 1, entries_left);
		if (!*entries_left)
			return;
	}
}

/* Beside vmlinux as in Debian's package, below it as in a build tree, or where packages put them.
 */
static void find_modules(struct kernel_image *image)
{
	const char *vmlinux = image->kernel.error ? NULL : image->kernel.elf->path;
	AUTO_FREE char *home = vmlinux ? realpath(vmlinux, NULL) : NULL;
	const char *release = strchr(release_of(image), '/') ? "" : release_of(image);
	const char *const places[][3] = {
		{ home, "/../lib/modules/", release },
		{ image->locate->symfs, LOCATE_DEBUG_DIR "/lib/modules/", release },
		{ "", LOCATE_DEBUG_DIR "/lib/modules/", release },
		{ home, "", "/" },
		{ image->locate->symfs, "", "/" },
	};
	size_t entries_left = MAX_ENTRIES;

	image->tried_modules = true;
	image->module_paths.value_size = sizeof(char *);
	image->modules.value_size = sizeof(struct kernel_file);
	if (home)
		*strrchr(home, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char path[PATH_MAX];

		if (!places[i][0] || !*places[i][2])
			continue;
		snprintf(path, sizeof(path), "%s%s%s", places[i][0], places[i][1], places[i][2]);
		list_modules(image, path, 0, &entries_left);
	}
}

/* NULL when out of memory. */
static struct kernel_file *module_named(struct kernel_image *image, const char *label)
{
	struct intern_entry *entry, *listed;
	struct kernel_file *file;
	const char *path;

	if (!image->tried_modules)
		find_modules(image);
	entry = intern_add(&image->modules, label, strlen(label));
	file = entry ? (struct kernel_file *)entry->value : NULL;
	if (!file || file->was_asked)
		return file;
	listed = intern_find(&image->module_paths, label, strlen(label));
	path = listed ? *(const char **)listed->value : NULL;
	file->was_asked = true;
	file->error = path ? elf_file_open(path, &file->elf) : -ENOENT;
	if (!file->error && (!file->elf->is_relocatable || !elf_file_has_dwarf(file->elf)))
		file->error = -ENODATA;
	return file;
}

/* Of the functions of one section of a module. */
static bool section_agrees(struct kernel_image *image, struct kernel_file *file, const char *label,
			   const struct symbol *member, uint64_t shift)
{
	uint64_t size = 1ULL << ELF_FILE_SECTION_SHIFT, start = member->start & -size;

	vec_for_each(known, &file->shifts)
		if (*known == shift)
			return true;
	return has_same_layout(image, file, label, start, start + size, shift) &&
	       !vec_push(&file->shifts, shift);
}

/*
 * The kernel places each section of a module by itself, and a recording has no build id for one. So
 * a function is found by its name, and believed if its whole section then agrees with kallsyms.
 */
static bool place_in_module(struct kernel_image *image, struct kernel_file *file, const char *label,
			    const char *name, uint64_t start, uint64_t *shift)
{
	vec_for_each(symbol, &functions_of(file)->symbols) {
		*shift = symbol->start - start;
		if (!strcmp(symbol->name, name) &&
		    section_agrees(image, file, label, symbol, *shift))
			return true;
	}
	file->was_misplaced = true;
	return false;
}

static unsigned int find_in_file(const struct kernel_image *image, struct kernel_file *file,
				 uint64_t address, bool with_lines,
				 struct source_place out[SOURCE_MAX_DEPTH])
{
	if (!file->dwarf && debug_info_new(image->locate, file->elf->path, file->elf,
					   DEBUG_FOR_LINES, &file->dwarf))
		return 0;
	return debug_info_find(file->dwarf, address, with_lines, out);
}

unsigned int kernel_image_source(struct kernel_image *image, const char *object, uint64_t address,
				 bool with_lines, struct source_place out[SOURCE_MAX_DEPTH])
{
	AUTO_FREE char *label = NULL, *name = NULL;
	bool has_kernel = has_vmlinux(image);
	struct kernel_function function;
	struct kernel_file *file;
	uint64_t shift;

	if (!kernel_names_find(image->names, object, address, &function) || !function.module) {
		image->kernel.was_asked = true;
		return has_kernel ? find_in_file(image, &image->kernel, address + image->shift,
						 with_lines, out)
				  : 0;
	}
	/* kallsyms lists code that the kernel has generated as if it were in modules. */
	if (!strcmp(function.module, "[bpf]") || text_starts_with(function.module, "[__builtin__"))
		return 0;
	label = strdup(function.module);
	name = strdup(function.name);
	file = label && name ? module_named(image, label) : NULL;
	if (!file || file->error ||
	    !place_in_module(image, file, label, name, function.start, &shift))
		return 0;
	return find_in_file(image, file, address + shift, with_lines, out);
}

static const char *why_not_used(int error)
{
	switch (error) {
	case -ESTALE:
		return "is not the kernel that was recorded";
	case -ENOEXEC:
		return "is not an ELF file, as a compressed vmlinuz is not";
	case -ENODATA:
		return "has no symbol table of a kernel";
	case -EADDRNOTAVAIL:
		return "cannot be placed, since the recording does not say where the kernel was loaded";
	default:
		return locate_reason(error);
	}
}

static void explain_kernel(const struct kernel_image *image, bool wants_lines,
			   struct warnings *warnings)
{
	const struct kernel_file *file = &image->kernel;
	const char *release = *release_of(image) ? release_of(image) : "RELEASE";
	const char *path = image->given_path ?: "the vmlinux that was found";
	const char *why = why_not_used(file->error);
	char advice[256];

	snprintf(
		advice, sizeof(advice),
		"install the debug package of that kernel (Debian's is linux-image-%.64s-dbg), or give its vmlinux as --vmlinux",
		release);
	if (file->dwarf)
		debug_info_explain(file->dwarf, warnings);
	wants_lines &= file->was_asked;
	if (!wants_lines && !(image->given_path && file->error))
		return;
	if (!file->error && !elf_file_has_dwarf(file->elf))
		warnings_add(warnings, "kernel code has no lines: %s has no debug information; %s",
			     file->elf->path, advice);
	else if (file->error == -EADDRNOTAVAIL)
		warnings_add(warnings, "kernel code has no lines: %s %s", path, why);
	else if (file->error && (image->given_path || file->error != -ENOENT))
		warnings_add(warnings, "kernel code has no lines: %s %s; %s", path, why, advice);
	else if (file->error && !image->names->id.size)
		warnings_add(
			warnings,
			"kernel code has no lines: the recording has no build id to find its kernel by; give that kernel's debug vmlinux as --vmlinux");
	else if (file->error)
		warnings_add(warnings,
			     "kernel code has no lines: no debug vmlinux of %s was found; %s",
			     release, advice);
}

void kernel_image_explain(const struct kernel_image *image, bool wants_lines,
			  struct warnings *warnings)
{
	AUTO_BUF lacking = { 0 };
	size_t count = 0;

	explain_kernel(image, wants_lines, warnings);
	vec_for_each(entry, &image->modules.entries) {
		const struct kernel_file *file = (const void *)(*entry)->value;
		const char *label = intern_key(&image->modules, *entry);

		if (file->dwarf)
			debug_info_explain(file->dwarf, warnings);
		if (file->was_misplaced)
			warnings_add(warnings, "code of %s has no lines: %s is of another build",
				     label, file->elf->path);
		/* Whoever lacks the kernel's debug package has been told to install it. */
		if (file->error && (!image->kernel.error || !image->kernel.was_asked) &&
		    count++ < MAX_LISTED)
			buf_printf(&lacking, "%s%s", lacking.size ? ", " : "", label);
	}
	if (count && wants_lines)
		warnings_add(
			warnings,
			"no lines for %s%s: no .ko file with debug information was found; put it under a directory given as --symfs",
			buf_text(&lacking), count > MAX_LISTED ? " and others" : "");
}
