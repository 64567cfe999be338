// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf_excerpt.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "symbols/go/table.h"
#include "symbols/unwind_info.h"

/* An index for debuggers, code for graphics processors, and data. */
static const char *const unused[] = { ".gdb_index", ".nv_fatbin", ".hip_fatbin",
				      ".rodata",    ".lrodata",	  ".ldata" };

static bool is_left_out(const char *name, bool is_go)
{
	if (text_starts_with(name, ".debug_") || text_starts_with(name, ".zdebug_"))
		return !text_ends_with(name, "debug_frame");
	for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
		if (!strcmp(name, unused[i]))
			return true;
	/* Go's may tell where its code starts. */
	return !is_go && !strcmp(name, ".data");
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

/* If the word at that distance is inside gap, adds what is before it, and leaves what is after. */
static void spare_word(struct elf_excerpt *excerpt, struct elf_gap *gap, uint64_t distance)
{
	struct elf_gap before = *gap;

	if (distance > gap->size || gap->size - distance < sizeof(uint32_t))
		return;
	before.size = distance;
	add_gap(excerpt, before);
	gap->offset += distance + sizeof(uint32_t);
	gap->size -= distance + sizeof(uint32_t);
}

void elf_excerpt_init(struct elf_excerpt *excerpt, const struct elf_file *file)
{
	size_t size = 0, names;
	GElf_Shdr section;
	GElf_Ehdr header;
	struct elf_image image;
	uint64_t v8_word = 0;
	bool is_go = false;

	*excerpt = (struct elf_excerpt){ .bytes = elf_rawfile(file->elf, &size) };
	excerpt->size = size;
	if (!size || !gelf_getehdr(file->elf, &header) || elf_getshdrstrndx(file->elf, &names))
		return;
	excerpt->size = MIN(size, end_of_content(file->elf, &header));
	if (!elf_image_init(&image, file->elf)) {
		is_go = go_built(&image);
		v8_word = elf_image_symbol(&image, V8_BUILTINS_SIZE_SYMBOL);
	}
	for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at)) && gelf_getshdr(at, &section);) {
		const char *name = elf_strptr(file->elf, names, section.sh_name) ?: "";
		/* The type is the second word in either class. */
		uint64_t type_at = header.e_shoff + elf_ndxscn(at) * header.e_shentsize +
				   offsetof(Elf32_Shdr, sh_type);
		struct elf_gap gap = { .offset = section.sh_offset,
				       .size = section.sh_size,
				       .type_at = type_at };

		if (section.sh_type != SHT_PROGBITS || section.sh_flags & SHF_EXECINSTR ||
		    !is_left_out(name, is_go))
			continue;
		if (v8_word && section.sh_flags & SHF_ALLOC)
			spare_word(excerpt, &gap, v8_word - section.sh_addr);
		add_gap(excerpt, gap);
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
