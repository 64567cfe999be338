// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/plt.h"

#include <inttypes.h>
#include <string.h>

#include "base/macros.h"
#include "base/u64map.h"

struct plt_section {
	const unsigned char *code;
	uint64_t address, size, entry_size;
};

/* Maps the address of each GOT slot that holds a function to the name of its entry. */
static int name_slots(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct arena *names,
		      struct u64map *out)
{
	Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
	GElf_Shdr symbol_header = { 0 };
	GElf_Rela relocation;

	gelf_getshdr(symbol_section, &symbol_header);
	for (int i = 0; data && i < INT32_MAX && gelf_getrela(data, i, &relocation); i++) {
		unsigned int type = GELF_R_TYPE(relocation.r_info);
		const char *target = NULL;
		char name[1024], *copy;
		GElf_Sym symbol;

		if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		     type == R_AARCH64_JUMP_SLOT) &&
		    gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			target = elf_strptr(elf, symbol_header.sh_link, symbol.st_name);
		if (target && *target)
			snprintf(name, sizeof(name), "%.1000s@plt", target);
		else if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
			snprintf(name, sizeof(name), "*ABS*+%#" PRIx64 "@plt", relocation.r_addend);
		else
			continue;
		copy = arena_copy(names, name, strlen(name));
		if (!copy || u64map_put(out, relocation.r_offset, copy))
			return -ENOMEM;
	}
	return 0;
}

/* An entry is an optional endbr64, an optional bnd prefix, and jmp *slot(%rip). */
static uint64_t x86_slot(const struct plt_section *plt, uint64_t at)
{
	int32_t distance;

	if (!memcmp(plt->code + at, "\xf3\x0f\x1e\xfa", 4))
		at += 4;
	at += plt->code[at] == 0xf2;
	if (at + 6 > plt->size || memcmp(plt->code + at, "\xff\x25", 2))
		return 0;
	memcpy(&distance, plt->code + at + 2, sizeof(distance));
	return plt->address + at + 6 + distance;
}

/* An entry starts adrp x16, page; ldr x17, [x16, offset]. */
static uint64_t arm64_slot(const struct plt_section *plt, uint64_t at)
{
	uint32_t code[2];
	int64_t pages;

	memcpy(code, plt->code + at, sizeof(code));
	if ((code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = (code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3);
	pages -= pages & 1 << 20 ? 1 << 21 : 0;
	return ((plt->address + at) & ~4095ULL) + pages * 4096 + (code[1] >> 10 & 0xfff) * 8;
}

static int add_entries(const struct plt_section *plt, bool is_x86, const struct u64map *slots,
		       struct symtab *out)
{
	for (uint64_t at = 0; at + plt->entry_size <= plt->size;
	     at += is_x86 ? plt->entry_size : 4) {
		struct symbol symbol = {
			.start = plt->address + at,
			.end = plt->address + at + plt->entry_size,
			.name = u64map_get(slots, is_x86 ? x86_slot(plt, at) : arm64_slot(plt, at)),
			.binding = SYMBOL_GLOBAL,
		};

		if (symbol.name && symtab_add(out, symbol))
			return -ENOMEM;
	}
	return 0;
}

int plt_add_symbols(const struct elf_file *file, struct symtab *out)
{
	static const char *const relocations[] = { ".rela.plt", ".rela.dyn" };
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got" };
	CLEANUP(u64map_deinit) struct u64map slots = { 0 };
	GElf_Shdr header;
	GElf_Ehdr top;

	if (!gelf_getehdr(file->elf, &top) ||
	    (top.e_machine != EM_X86_64 && top.e_machine != EM_AARCH64))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(relocations); i++) {
		Elf_Scn *section = elf_file_section(file, relocations[i], &header);

		if (section && name_slots(file->elf, section, &header, &out->names, &slots))
			return -ENOMEM;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		Elf_Data *data = elf_rawdata(elf_file_section(file, tables[i], &header), NULL);
		struct plt_section plt;

		if (!data || !data->d_buf)
			continue;
		plt = (struct plt_section){ data->d_buf, header.sh_addr, data->d_size,
					    header.sh_entsize == 8 ? 8 : 16 };
		if (add_entries(&plt, top.e_machine == EM_X86_64, &slots, out))
			return -ENOMEM;
	}
	return 0;
}
