// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/macros.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/eh_index.h"
#include "symbols/overloads.h"
#include "symbols/plt.h"

#define MAX_SEGMENTS 256
#define PAGE_SIZE_4K 4096ULL

struct segment {
	uint64_t offset, size, address;
	bool is_code;
};

struct binary {
	const struct locate_opts *opts;
	char *path;
	struct elf_file *file, *debug_file; /* one may be NULL */
	struct elf_file *packed_file;	    /* MiniDebugInfo, if nothing else has names */
	int debug_error, packed_error, go_error;
	VEC(struct segment) segments;
	struct symtab symbols, stubs;
	struct symtab variables;
	bool has_read_variables;
	struct overloads overloads;
	bool is_stripped, asked_dwarf_for_lines, tried_overloads, tried_unwind;
	struct eh_index functions;
	struct debug_info *dwarf;
	struct arena rules;
};

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	debug_info_free(binary->dwarf);
	overloads_deinit(&binary->overloads);
	symtab_deinit(&binary->symbols);
	symtab_deinit(&binary->stubs);
	symtab_deinit(&binary->variables);
	vec_deinit(&binary->segments);
	arena_deinit(&binary->rules);
	elf_file_free(binary->file);
	elf_file_free(binary->debug_file);
	elf_file_free(binary->packed_file);
	free(binary->path);
	free(binary);
}

static int read_segments(struct binary *binary)
{
	GElf_Phdr header;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(binary->file->elf, i, &header); i++)
		if (header.p_type == PT_LOAD &&
		    vec_push(&binary->segments,
			     (struct segment){ .offset = header.p_offset,
					       .size = header.p_filesz,
					       .address = header.p_vaddr,
					       .is_code = header.p_flags & PF_X }))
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

/* The first full symbol table that there is. */
static int read_full_table(struct binary *binary)
{
	struct symtab *table = &binary->symbols;

	if (binary->debug_file && elf_file_add_symbols(binary->debug_file, SHT_SYMTAB, table))
		return -ENOMEM;
	if (table->symbols.count || !binary->file)
		return 0;
	if (elf_file_add_symbols(binary->file, SHT_SYMTAB, table))
		return -ENOMEM;
	if (!table->symbols.count)
		binary->packed_error = elf_file_open_packed(binary->file, &binary->packed_file);
	return binary->packed_file ? elf_file_add_symbols(binary->packed_file, SHT_SYMTAB, table)
				   : 0;
}

static int read_symbols(struct binary *binary)
{
	struct symtab *table = &binary->symbols;
	struct elf_file *file = binary->file;

	if (read_full_table(binary))
		return -ENOMEM;
	binary->is_stripped = !table->symbols.count;
	if (file && !file->go)
		binary->go_error = go_names_new(file->elf, &file->go);
	if (file && file->go && binary->is_stripped && go_names_add_symbols(file->go, table))
		return -ENOMEM;
	if (file && elf_file_add_symbols(file, SHT_DYNSYM, table))
		return -ENOMEM;
	symtab_sort_and_prune(table);
	return file ? plt_list_stubs(file, table, &binary->stubs) : 0;
}

int binary_new(const struct locate_opts *opts, const struct locate_target *target,
	       struct binary_mapping mapping, struct binary **out)
{
	AUTO(binary) *binary = calloc(1, sizeof(*binary));
	int ret;

	if (!binary || !(binary->path = strdup(target->path)))
		return -ENOMEM;
	binary->opts = opts;
	ret = locate_binary(opts, target, &binary->file);
	if (ret || !elf_file_has_dwarf(binary->file))
		binary->debug_error =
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
	return symtab_find(&binary->stubs, address) ?: symtab_find(&binary->symbols, address);
}

const struct symbol *binary_variable(struct binary *binary, uint64_t address)
{
	if (!binary->has_read_variables) {
		binary->has_read_variables = true;
		/* Should memory run out, some have no name. */
		if (binary->file)
			elf_file_add_variables(binary->file, &binary->variables);
		if (binary->debug_file)
			elf_file_add_variables(binary->debug_file, &binary->variables);
		symtab_sort_and_prune(&binary->variables);
	}
	return symtab_find(&binary->variables, address);
}

unsigned int binary_source(struct binary *binary, uint64_t address, bool with_lines,
			   struct source_place out[SOURCE_MAX_DEPTH])
{
	const struct elf_file *file = binary->debug_file ?: binary->file;
	struct go_names *go = binary->file ? binary->file->go : NULL;
	unsigned int count;

	/* Go's own table says the same as its DWARF, and need not be unpacked. */
	if (go && (go_names_has_inlines(go) || !elf_file_has_dwarf(file)) &&
	    (count = go_names_source(go, address, with_lines, out)))
		return count;
	if (!binary->dwarf &&
	    debug_info_new(binary->opts, binary->path, file, DEBUG_FOR_LINES, &binary->dwarf))
		return 0;
	binary->asked_dwarf_for_lines |= with_lines;
	return debug_info_find(binary->dwarf, address, with_lines, out);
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
	if (file->unwind && binary->packed_file)
		unwind_info_add_debug_file(file->unwind, binary->packed_file->elf);
	return file->unwind;
}

const struct unwind_rule *binary_unwind_rule(struct binary *binary, uint64_t address)
{
	return unwind_rule_compile(load_unwind_info(binary), address, &binary->rules);
}

bool binary_function_code(const struct binary *binary, uint64_t address, struct function_code *out)
{
	const struct symbol *symbol = binary_symbol(binary, address);
	uint64_t start;

	if (symbol) {
		*out = (struct function_code){ .address = symbol->start,
					       .size = symbol->end - symbol->start };
	} else if (binary_function_start(binary, address, &start)) {
		*out = (struct function_code){ .address = start, .size = 1 };
		for (uint64_t other; out->size < MIB &&
				     binary_function_start(binary, start + out->size, &other) &&
				     other == start;)
			out->size++;
	} else {
		return false;
	}
	return binary->file && elf_file_find_code(binary->file, out);
}

bool binary_function_start(const struct binary *binary, uint64_t address, uint64_t *out)
{
	return eh_index_find(&binary->functions, address, out);
}

bool binary_has_overloads(struct binary *binary, const char *mangled)
{
	if (!demangle_is_cxx(mangled))
		return false;
	/* Out of memory, it knows of fewer. */
	if (!binary->tried_overloads && !overloads_add(&binary->overloads, &binary->symbols))
		overloads_add(&binary->overloads, &binary->stubs);
	binary->tried_overloads = true;
	return overloads_has(&binary->overloads, mangled);
}

bool binary_program_code(const struct binary *binary, uint64_t offset, struct binary_code *out)
{
	uint64_t base;

	vec_for_each(segment, &binary->segments) {
		uint64_t slack = segment->offset % PAGE_SIZE_4K;

		*out = (struct binary_code){ .offset = segment->offset - slack,
					     .size = ALIGN_UP(slack + segment->size,
							      PAGE_SIZE_4K) };
		out->distance = out->offset - offset;
		if (!segment->is_code || (offset && offset - out->offset >= out->size))
			continue;
		if (!offset && binary_address(binary, 0, &base))
			out->distance = segment->address - slack - base;
		return elf_file_is_program(binary->file);
	}
	return false;
}

static enum binary_lack lack_of_debug_file(const struct binary *binary)
{
	return !binary->file || elf_file_has_own_id(binary->file) ||
			       elf_file_section(binary->file, ".gnu_debuglink", NULL)
		       ? BINARY_LACKS_DEBUG_FILE
		       : BINARY_LACKS_ID;
}

enum binary_lack binary_lack_of_names(const struct binary *binary)
{
	return binary->is_stripped ? lack_of_debug_file(binary) : BINARY_LACKS_NOTHING;
}

enum binary_lack binary_lack_of_lines(const struct binary *binary)
{
	return binary->asked_dwarf_for_lines &&
			       !elf_file_has_dwarf(binary->debug_file ?: binary->file)
		       ? lack_of_debug_file(binary)
		       : BINARY_LACKS_NOTHING;
}

bool binary_lacks_inlines(const struct binary *binary)
{
	return binary->dwarf && debug_info_lacks_inlines(binary->dwarf);
}

void binary_explain(const struct binary *binary, struct warnings *warnings)
{
	const char *name = basename(binary->path);

	if (binary->debug_error == -ESTALE && binary->file)
		warnings_add(warnings,
			     "%s, the debug file of %s, is of another build, and is not used",
			     dwelf_elf_gnu_debuglink(binary->file->elf, &(GElf_Word){ 0 }), name);
	if (binary->packed_error && binary->packed_error != -ENOENT)
		warnings_add(warnings, "the MiniDebugInfo of %s %s, and is not used", name,
			     locate_reason(binary->packed_error));
	if (binary->go_error == -ENOTSUP && binary->is_stripped)
		warnings_add(
			warnings,
			"%s is a Go program, but its table of functions is in a form that is not known",
			name);
	if (binary->dwarf)
		debug_info_explain(binary->dwarf, warnings);
}
