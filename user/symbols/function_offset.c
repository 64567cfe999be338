// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/function_offset.h"

#include <errno.h>
#include <gelf.h>
#include <stdbool.h>
#include <string.h>

#define VERSION_HIDDEN 0x8000

static Elf_Data *find_versions(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	return NULL;
}

/*
 * Of several with the name, a global one of the default version wins. Returns whether there is any.
 */
static bool find_symbol(Elf *elf, const char *name, GElf_Sym *out)
{
	Elf_Data *versions = find_versions(elf);
	GElf_Shdr header;
	int best = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		bool is_table = gelf_getshdr(section, &header) &&
				(header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
		Elf_Data *data = is_table ? elf_getdata(section, NULL) : NULL;
		GElf_Sym symbol;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			int type = GELF_ST_TYPE(symbol.st_info), rank;
			GElf_Versym version = 0;
			const char *found;

			if ((type != STT_FUNC && type != STT_GNU_IFUNC) ||
			    symbol.st_shndx == SHN_UNDEF ||
			    !(found = elf_strptr(elf, header.sh_link, symbol.st_name)) ||
			    strcmp(found, name))
				continue;
			if (header.sh_type == SHT_DYNSYM && versions)
				gelf_getversym(versions, i, &version);
			rank = 1 + (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) +
			       2 * !(version & VERSION_HIDDEN);
			if (rank > best) {
				best = rank;
				*out = symbol;
			}
		}
	}
	return best;
}

static int locate(Elf *elf, const char *name, uint64_t *out)
{
	GElf_Sym symbol = { 0 };
	GElf_Phdr segment;

	if (elf_kind(elf) != ELF_K_ELF)
		return -ENOEXEC;
	if (!find_symbol(elf, name, &symbol))
		return -ENOENT;
	if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
		return -ENOTSUP;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    symbol.st_value - segment.p_vaddr < segment.p_filesz) {
			*out = symbol.st_value - segment.p_vaddr + segment.p_offset;
			return 0;
		}
	}
	return -ENOENT;
}

int function_offset(int fd, const char *name, uint64_t *out)
{
	Elf *elf;
	int ret;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	ret = locate(elf, name, out);
	elf_end(elf);
	return ret;
}
