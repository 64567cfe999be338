// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/function.h"

#include <dwarf.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "base/cursor.h"
#include "symbols/elf_file.h"

#define VERSION_HIDDEN 0x8000

Elf_Scn *function_file_section(const struct function_file *file, const char *name,
			       GElf_Shdr *header)
{
	return elf_file_section(&(struct elf_file){ .elf = file->elf }, name, header);
}

int function_file_init(struct function_file *file, int fd)
{
	elf_version(EV_CURRENT);
	*file = (struct function_file){ .elf = elf_begin(fd, ELF_C_READ, NULL) };
	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
		return -ENOEXEC;
	/* Else libdw has the whole file read, and libelf then forgets the sections it had read. */
	if (!elf_nextscn(file->elf, NULL) || function_file_section(file, ".eh_frame", NULL))
		file->frames = dwarf_getcfi_elf(file->elf);
	return 0;
}

void function_file_deinit(struct function_file *file)
{
	dwarf_cfi_end(file->frames);
	elf_end(file->elf);
}

/* A walk through the defined symbols of both tables. Zero-initialized, it is before the first. */
struct symbol_walk {
	Elf_Scn *section;
	GElf_Shdr table;
	Elf_Data *data;
	int index;
	GElf_Sym symbol;
	const char *name;
};

static bool next_symbol(Elf *elf, struct symbol_walk *walk)
{
	for (;;) {
		while (walk->data && gelf_getsym(walk->data, ++walk->index, &walk->symbol)) {
			walk->name = elf_strptr(elf, walk->table.sh_link, walk->symbol.st_name);
			if (walk->name && walk->symbol.st_shndx != SHN_UNDEF)
				return true;
		}
		walk->section = elf_nextscn(elf, walk->section);
		if (!gelf_getshdr(walk->section, &walk->table))
			return false;
		walk->data = walk->table.sh_type == SHT_SYMTAB || walk->table.sh_type == SHT_DYNSYM
				     ? elf_getdata(walk->section, NULL)
				     : NULL;
		walk->index = 0;
	}
}

static bool is_function(const GElf_Sym *symbol)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC ||
	       GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

static bool is_variable(const GElf_Sym *symbol)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT ||
	       GELF_ST_TYPE(symbol->st_info) == STT_TLS;
}

static Elf_Data *find_versions(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	return NULL;
}

/* Of several functions with the name, a global one of the default version wins. */
static int find_symbol(Elf *elf, const char *name, struct symbol_walk *out)
{
	Elf_Data *versions = find_versions(elf);
	bool has_variable = false;
	int best = 0;

	for (struct symbol_walk walk = { 0 }; next_symbol(elf, &walk);) {
		GElf_Versym version = 0;
		int rank;

		if (strcmp(walk.name, name))
			continue;
		has_variable |= is_variable(&walk.symbol);
		if (walk.table.sh_type == SHT_DYNSYM && versions)
			gelf_getversym(versions, walk.index, &version);
		rank = 1 + (GELF_ST_BIND(walk.symbol.st_info) != STB_LOCAL) +
		       2 * !(version & VERSION_HIDDEN);
		if (is_function(&walk.symbol) && rank > best) {
			best = rank;
			*out = walk;
		}
	}
	return best ? 0 : has_variable ? -EFAULT : -ENOENT;
}

/* The segment with those flags that holds an address, or else a file offset. */
static bool find_segment(Elf *elf, unsigned int flags, uint64_t place, bool is_address,
			 GElf_Phdr *out)
{
	for (int i = 0; gelf_getphdr(elf, i, out); i++)
		if (out->p_type == PT_LOAD && out->p_flags & flags &&
		    place - (is_address ? out->p_vaddr : out->p_offset) < out->p_filesz)
			return true;
	return false;
}

static bool is_signal_frame(const struct function_file *file, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	bool is_signal = false;

	if (!dwarf_cfi_addrframe(file->frames, address, &frame))
		dwarf_frame_info(frame, NULL, NULL, &is_signal);
	return is_signal;
}

static bool has_frame_rule(const struct function_file *file, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;

	return !dwarf_cfi_addrframe(file->frames, address, &frame);
}

/*
 * The range of code that an entry of .eh_frame describes. The section is searched, since a static
 * program may have no index of it. The entry of a signal frame starts a byte early, on purpose.
 */
static bool find_frame(const struct function_file *file, uint64_t address, struct function *out)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(function_file_section(file, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry;

	if (!data || !data->d_buf || !has_frame_rule(file, address) ||
	    is_signal_frame(file, address))
		return false;
	for (Dwarf_Off at = 0;
	     !dwarf_next_cfi(file->header.e_ident, data, true, at, &at, &entry);) {
		struct cursor in;
		uint64_t start, size;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		/* Both have 32 bits, and the start is relative to where it is stored. */
		in = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
		start = header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
		start += (int32_t)cursor_u32(&in);
		size = cursor_u32(&in);
		if (address - start < size && has_frame_rule(file, start)) {
			*out = (struct function){ .address = start, .size = size };
			return true;
		}
	}
	return false;
}

static int place_in_file(const struct function_file *file, struct function *function)
{
	struct function described;
	GElf_Phdr segment;

	if (!find_segment(file->elf, PF_X, function->address, true, &segment))
		return -EFAULT;
	function->file_offset = function->address - segment.p_vaddr + segment.p_offset;
	if (!function->size && find_frame(file, function->address, &described))
		function->size = described.address + described.size - function->address;
	function->size =
		MIN(function->size, segment.p_filesz - (function->address - segment.p_vaddr));
	return 0;
}

static struct function function_of(const struct symbol_walk *walk)
{
	return (struct function){ .name = walk->name,
				  .address = walk->symbol.st_value,
				  .size = walk->symbol.st_size };
}

int function_named(const struct function_file *file, const char *name, struct function *out)
{
	struct symbol_walk found = { 0 };
	int ret = find_symbol(file->elf, name, &found);

	if (ret)
		return ret;
	if (GELF_ST_TYPE(found.symbol.st_info) == STT_GNU_IFUNC)
		return -ENOTSUP;
	*out = function_of(&found);
	return place_in_file(file, out);
}

int function_each(const struct function_file *file, const char *glob,
		  int (*visit)(const struct function *function, bool is_local, void *context),
		  void *context)
{
	int ret = 0;

	for (struct symbol_walk walk = { 0 }; !ret && next_symbol(file->elf, &walk);) {
		struct function function = function_of(&walk);

		if (GELF_ST_TYPE(walk.symbol.st_info) == STT_FUNC && !fnmatch(glob, walk.name, 0) &&
		    function_file_offset(file, function.address, PF_X, &function.file_offset))
			ret = visit(&function, GELF_ST_BIND(walk.symbol.st_info) == STB_LOCAL,
				    context);
	}
	return ret;
}

bool function_file_offset(const struct function_file *file, uint64_t address, unsigned int flags,
			  uint64_t *out)
{
	GElf_Phdr segment;

	if (!find_segment(file->elf, flags, address, true, &segment))
		return false;
	*out = address - segment.p_vaddr + segment.p_offset;
	return true;
}

/* Some linkers put read-only data in the segment of the code. */
static bool is_in_data_section(Elf *elf, uint64_t file_offset)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);)
		if (header.sh_type != SHT_NOBITS && file_offset - header.sh_offset < header.sh_size)
			return !(header.sh_flags & SHF_EXECINSTR);
	return false;
}

/* Assembly may keep a table among its code. Arm starts each run of data with $d, of code with $x.
 */
static bool is_marked_as_data(Elf *elf, uint64_t address)
{
	uint64_t run_start = 0;
	bool is_data = false;

	for (struct symbol_walk walk = { 0 }; next_symbol(elf, &walk);) {
		const GElf_Sym *symbol = &walk.symbol;
		int type = GELF_ST_TYPE(symbol->st_info);
		GElf_Shdr home;

		if (symbol->st_value > address || is_function(symbol) ||
		    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR) || address - home.sh_addr >= home.sh_size)
			continue;
		if (type == STT_OBJECT && address - symbol->st_value < symbol->st_size)
			return true;
		if (type == STT_NOTYPE && walk.name[0] == '$' && symbol->st_value >= run_start) {
			run_start = symbol->st_value;
			is_data = walk.name[1] == 'd';
		}
	}
	return is_data;
}

int function_at(const struct function_file *file, uint64_t file_offset, struct function *out)
{
	GElf_Phdr segment;
	uint64_t address;

	*out = (struct function){ 0 };
	if (!find_segment(file->elf, PF_X, file_offset, false, &segment))
		return -EFAULT;
	address = file_offset - segment.p_offset + segment.p_vaddr;
	if (is_in_data_section(file->elf, file_offset) || is_marked_as_data(file->elf, address))
		return -EFAULT;
	/* Where they nest, the one that starts last. */
	for (struct symbol_walk walk = { 0 }; next_symbol(file->elf, &walk);)
		if (is_function(&walk.symbol) && walk.symbol.st_value <= address &&
		    address - walk.symbol.st_value < MAX(walk.symbol.st_size, 1U) &&
		    (!out->name || walk.symbol.st_value > out->address))
			*out = function_of(&walk);
	if (!out->name && !find_frame(file, address, out))
		return -ENOENT;
	/* A function that starts in another segment is made up. */
	if (place_in_file(file, out) || file_offset - out->file_offset != address - out->address)
		return -ENOENT;
	return 0;
}

const uint8_t *function_code(const struct function_file *file, const struct function *function,
			     size_t size)
{
	Elf_Data *data = elf_getdata_rawchunk(file->elf, function->file_offset, size, ELF_T_BYTE);

	return data && data->d_size == size ? data->d_buf : NULL;
}

/* Whether the frame's base is the stack pointer plus what a call pushes. */
static bool is_fresh_frame(unsigned int machine, Dwarf_Frame *frame)
{
	/* The stack pointer by its DWARF number. */
	unsigned int stack_pointer = machine == EM_AARCH64 ? 31 : machine == EM_386 ? 4 : 7;
	unsigned int pushed = machine == EM_AARCH64 ? 0 : machine == EM_386 ? 4 : 8;
	Dwarf_Op *base;
	size_t count;

	return !dwarf_frame_cfa(frame, &base, &count) && count == 1 && base->atom == DW_OP_bregx &&
	       base->number == stack_pointer && base->number2 == pushed;
}

bool function_is_called(const struct function_file *file, const struct function *function)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;

	/* Some linkers give a library its first function as an entry point. */
	if (function->address == file->header.e_entry &&
	    (file->header.e_type == ET_EXEC || !function->name || strstr(function->name, "start")))
		return false;
	if (!dwarf_cfi_addrframe(file->frames, function->address, &frame))
		return is_fresh_frame(file->header.e_machine, frame);
	return !function->name || !strstr(function->name, ".cold");
}

bool function_is_go(const struct function_file *file, const struct function *function)
{
	/* Go writes no .eh_frame. */
	return function_file_section(file, ".go.buildinfo", NULL) &&
	       !has_frame_rule(file, function->address);
}
