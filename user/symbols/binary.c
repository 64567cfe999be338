// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/macros.h"
#include "symbols/debug_image.h"
#include "symbols/eh_index.h"
#include "symbols/plt.h"

#define MAX_SEGMENTS 256
#define PAGE_SIZE_4K 4096ULL

struct segment {
	uint64_t offset, size, address;
};

struct binary {
	const struct locate_opts *opts;
	struct elf_file *file, *debug_file;    /* one may be NULL */
	struct elf_file *shared_file;	       /* DWARF that dwz moved out of debug_file */
	struct elf_file *image, *shared_image; /* their DWARF, if it had to be unpacked */
	VEC(struct segment) segments;
	struct symtab symbols;
	bool is_stripped, tried_dwarf, tried_unwind;
	Dwarf *dwarf, *shared_dwarf;
	struct eh_index functions;
	struct source_map sources;
	struct arena rules;
};

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	source_map_deinit(&binary->sources);
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	symtab_deinit(&binary->symbols);
	vec_deinit(&binary->segments);
	arena_deinit(&binary->rules);
	elf_file_free(binary->file);
	elf_file_free(binary->debug_file);
	elf_file_free(binary->shared_file);
	elf_file_free(binary->image);
	elf_file_free(binary->shared_image);
	free(binary);
}

static int read_segments(struct binary *binary)
{
	GElf_Phdr header;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(binary->file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD &&
		    vec_push(&binary->segments,
			     (struct segment){ header.p_offset, header.p_filesz, header.p_vaddr }))
			return -ENOMEM;
	return 0;
}

/*
 * A debug file keeps the addresses of segments but not their offsets. If it has one segment of
 * code, and the mapping is just that size, the mapping supplies the offset.
 */
static int infer_segment(struct binary *binary, struct binary_mapping mapping)
{
	struct segment code = { .offset = mapping.offset };
	unsigned int count = 0;
	GElf_Phdr header;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(binary->debug_file->elf, i, &header);
	     i++) {
		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X))
			continue;
		code.address = header.p_vaddr & ~(PAGE_SIZE_4K - 1);
		code.size = ALIGN_UP(header.p_vaddr + header.p_memsz, PAGE_SIZE_4K) - code.address;
		count++;
	}
	return count == 1 && code.size == mapping.size ? vec_push(&binary->segments, code)
						       : -ENOENT;
}

static int read_symbols(struct binary *binary)
{
	struct symtab *table = &binary->symbols;

	if (binary->debug_file && elf_file_add_symbols(binary->debug_file, SHT_SYMTAB, table))
		return -ENOMEM;
	if (!table->symbols.count && binary->file &&
	    elf_file_add_symbols(binary->file, SHT_SYMTAB, table))
		return -ENOMEM;
	binary->is_stripped = !table->symbols.count;
	if (binary->file && (elf_file_add_symbols(binary->file, SHT_DYNSYM, table) ||
			     plt_add_symbols(binary->file, table)))
		return -ENOMEM;
	symtab_sort_and_prune(table);
	return 0;
}

int binary_new(const struct locate_opts *opts, const struct locate_target *target,
	       struct binary_mapping mapping, struct binary **out)
{
	AUTO(binary) *binary = calloc(1, sizeof(*binary));
	int ret;

	if (!binary)
		return -ENOMEM;
	binary->opts = opts;
	ret = locate_binary(opts, target, &binary->file);
	if (ret || !elf_file_section(binary->file, ".debug_info", NULL))
		locate_debug_file(opts, target, binary->file, &binary->debug_file);
	if (ret && (!binary->debug_file || infer_segment(binary, mapping)))
		return ret;
	if ((!ret && read_segments(binary)) || read_symbols(binary))
		return -ENOMEM;
	if (binary->file)
		eh_index_init(&binary->functions, binary->file);
	*out = TAKE(binary);
	return 0;
}

bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *out)
{
	vec_for_each(segment, &binary->segments) {
		if (offset >= segment->offset && offset - segment->offset < segment->size) {
			*out = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

const struct symbol *binary_symbol(const struct binary *binary, uint64_t address)
{
	return symtab_find(&binary->symbols, address);
}

static Dwarf *begin_dwarf(const struct elf_file *file, struct elf_file **image)
{
	*image = debug_image_unpack(file);
	return dwarf_begin_elf(*image ? (*image)->elf : file->elf, DWARF_C_READ, NULL);
}

/* Left to itself, libdw would open whatever path the file names, a FIFO too, and not check it. */
static bool attach_shared_dwarf(struct binary *binary)
{
	struct locate_target target = { 0 };
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &target.path, &id);

	if (size <= 0)
		return !size;
	target.id.size = MIN((size_t)size, sizeof(target.id.bytes));
	memcpy(target.id.bytes, id, target.id.size);
	if (locate_binary(binary->opts, &target, &binary->shared_file) &&
	    locate_debug_file(binary->opts, &target, NULL, &binary->shared_file))
		return false;
	binary->shared_dwarf = begin_dwarf(binary->shared_file, &binary->shared_image);
	if (binary->shared_dwarf)
		dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	return binary->shared_dwarf;
}

static Dwarf *load_dwarf(struct binary *binary)
{
	const struct elf_file *file = binary->debug_file ?: binary->file;

	if (binary->tried_dwarf)
		return binary->dwarf;
	binary->tried_dwarf = true;
	binary->dwarf = begin_dwarf(file, &binary->image);
	if (binary->dwarf && attach_shared_dwarf(binary))
		binary->sources.dwarf = binary->dwarf;
	return binary->dwarf;
}

unsigned int binary_source(struct binary *binary, uint64_t address, bool with_lines,
			   struct source_place out[SOURCE_MAX_DEPTH])
{
	out[0] = (struct source_place){ 0 };
	load_dwarf(binary);
	return binary->sources.dwarf ? source_map_find(&binary->sources, address, with_lines, out)
				     : 1;
}

static struct unwind_info *load_unwind_info(struct binary *binary)
{
	struct elf_file *file = binary->file ?: binary->debug_file;

	if (binary->tried_unwind)
		return file->unwind;
	binary->tried_unwind = true;
	if (!file->unwind && binary->file)
		unwind_info_new(file->elf, &file->unwind);
	else if (!file->unwind)
		unwind_info_new_without_code(file->elf, &file->unwind);
	if (file->unwind && binary->debug_file)
		unwind_info_add_debug_file(file->unwind, binary->debug_file->elf);
	return file->unwind;
}

const struct unwind_rule *binary_unwind_rule(struct binary *binary, uint64_t address)
{
	return unwind_rule_compile(load_unwind_info(binary), address, &binary->rules);
}

bool binary_function_start(const struct binary *binary, uint64_t address, uint64_t *out)
{
	return eh_index_find(&binary->functions, address, out);
}

bool binary_is_stripped(const struct binary *binary)
{
	return binary->is_stripped;
}
