// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf_excerpt.h"

#include <string.h>

#include "base/macros.h"

/* Variables, types and indexes, for debuggers; and code for graphics processors. */
static const char *const unused[] = { ".debug_loc",
				      ".debug_loclists",
				      ".debug_macro",
				      ".debug_macinfo",
				      ".debug_pubnames",
				      ".debug_pubtypes",
				      ".debug_gnu_pubnames",
				      ".debug_gnu_pubtypes",
				      ".debug_names",
				      ".gdb_index",
				      ".nv_fatbin",
				      ".hip_fatbin",
				      NULL };
static const char *const data[] = { ".rodata", ".data", ".lrodata", ".ldata", NULL };

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names))
		names++;
	return *names;
}

/* Go has its tables of inlining among its data, and V8 the size of its built-in code. */
static bool needs_data(const struct elf_excerpt *excerpt, const struct elf_file *file)
{
	static const char v8[] = "v8_Default_embedded_blob_code_size_";

	return elf_file_section(file, ".gopclntab", NULL) ||
	       elf_file_section(file, ".go.buildinfo", NULL) ||
	       memmem(excerpt->bytes, excerpt->size, v8, sizeof(v8));
}

static uint64_t end_of_content(Elf *elf, const GElf_Ehdr *header)
{
	uint64_t end = 0;
	GElf_Shdr section;
	GElf_Phdr segment;
	size_t count;

	if (elf_getshdrnum(elf, &count) || !count)
		return UINT64_MAX;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);)
		if (section.sh_type != SHT_NOBITS)
			end = MAX(end, section.sh_offset + section.sh_size);
	for (int i = 0; i < header->e_phnum && gelf_getphdr(elf, i, &segment); i++)
		end = MAX(end, segment.p_offset + segment.p_filesz);
	end = MAX(end, header->e_phoff + (uint64_t)header->e_phnum * header->e_phentsize);
	return MAX(end, header->e_shoff + count * header->e_shentsize);
}

static void add_gap(struct elf_excerpt *excerpt, struct elf_gap gap)
{
	const struct elf_gap *last =
		excerpt->gap_count ? &excerpt->gaps[excerpt->gap_count - 1] : NULL;

	if (excerpt->gap_count < ELF_EXCERPT_MAX_GAPS && gap.offset <= excerpt->size &&
	    gap.size <= excerpt->size - gap.offset &&
	    (!last || gap.offset >= last->offset + last->size))
		excerpt->gaps[excerpt->gap_count++] = gap;
}

void elf_excerpt_init(struct elf_excerpt *excerpt, const struct elf_file *file)
{
	size_t size = 0, names;
	GElf_Shdr section;
	GElf_Ehdr header;
	bool keeps_data;

	*excerpt = (struct elf_excerpt){ .bytes = elf_rawfile(file->elf, &size) };
	excerpt->size = size;
	if (!size || !gelf_getehdr(file->elf, &header) || elf_getshdrstrndx(file->elf, &names))
		return;
	excerpt->size = MIN(size, end_of_content(file->elf, &header));
	keeps_data = needs_data(excerpt, file);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at)) && gelf_getshdr(at, &section);) {
		const char *name = elf_strptr(file->elf, names, section.sh_name) ?: "";
		/* The type is the second word in either class. */
		uint64_t type_at = header.e_shoff + elf_ndxscn(at) * header.e_shentsize +
				   offsetof(Elf32_Shdr, sh_type);

		if (section.sh_type == SHT_PROGBITS && !(section.sh_flags & SHF_EXECINSTR) &&
		    (is_among(name, unused) || (!keeps_data && is_among(name, data))))
			add_gap(excerpt,
				(struct elf_gap){ section.sh_offset, section.sh_size, type_at });
	}
}

void elf_excerpt_read(const struct elf_excerpt *excerpt, uint64_t offset, char *out, size_t size)
{
	const uint32_t type = SHT_NOBITS;

	memcpy(out, excerpt->bytes + offset, size);
	for (const struct elf_gap *gap = excerpt->gaps; gap < excerpt->gaps + excerpt->gap_count;
	     gap++) {
		uint64_t from = MAX(gap->offset, offset),
			 to = MIN(gap->offset + gap->size, offset + size);

		if (from < to)
			memset(out + (from - offset), 0, to - from);
		for (size_t i = 0; i < sizeof(type); i++)
			if (gap->type_at + i - offset < size)
				out[gap->type_at + i - offset] = ((const char *)&type)[i];
	}
}
