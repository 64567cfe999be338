// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debug_sections.h"

#include <endian.h>
#include <string.h>

#include "base/pages.h"
#include "base/parallel.h"
#include "base/text.h"
#include "symbols/unpack.h"

/* The most that deflate can shrink its input. zstd can do more, but does only with small sections.
 */
#define MAX_RATIO 1032
#define MAX_SIZE_AT_ANY_RATIO (16 * MIB)
#define SECTION_ALIGNMENT 8
#define NAME_SIZE 24

/* libdw refuses a file that has only strings, as dwz makes them, unless it has frames too. */
static const char names[DEBUG_PARTS + 1][NAME_SIZE] = {
	[DEBUG_INFO] = ".debug_info",	      [DEBUG_LINE] = ".debug_line",
	[DEBUG_STR] = ".debug_str",	      [DEBUG_ABBREV] = ".debug_abbrev",
	[DEBUG_RANGES] = ".debug_ranges",     [DEBUG_RNGLISTS] = ".debug_rnglists",
	[DEBUG_LINE_STR] = ".debug_line_str", [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[DEBUG_ADDR] = ".debug_addr",	      [DEBUG_TYPES] = ".debug_types",
	[DEBUG_CU_INDEX] = ".debug_cu_index", [DEBUG_LOC] = ".debug_loc",
	[DEBUG_LOCLISTS] = ".debug_loclists", [DEBUG_PARTS] = ".debug_frame",
};

/* A section as the file has it. */
struct stored {
	size_t number; /* 0 if there is none */
	struct cursor bytes;
	uint32_t method; /* ELFCOMPRESS_..., or 0 */
	size_t size;	 /* once unpacked */
	bool needs_room;
	char *room;
};

/* Before ELF had a flag for it, the name said so, and "ZLIB" and the size came first. */
static bool is_old_style(const char *name)
{
	return name[0] == '.' && name[1] == 'z';
}

/* DEBUG_PARTS if it is none of them. */
static enum debug_part part_named(const char *name, bool is_split)
{
	enum debug_part part = 0;

	name += is_old_style(name) ? 2 : !!*name;
	for (; part < DEBUG_PARTS; part++) {
		size_t length = strlen(names[part] + 1);

		if (text_starts_with(name, names[part] + 1) &&
		    !strcmp(name + length, is_split && part != DEBUG_CU_INDEX ? ".dwo" : ""))
			break;
	}
	return part;
}

static int describe(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, const char *name,
		    struct stored *out)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	struct cursor *in = &out->bytes;

	if (!data || !data->d_buf)
		return 0;
	*out = (struct stored){ .number = elf_ndxscn(section),
				.bytes = cursor_over(data->d_buf, data->d_size),
				.size = data->d_size };
	if (header->sh_flags & SHF_COMPRESSED) {
		out->method =
			unpack_header(in, gelf_getclass(elf) == ELFCLASS64 ? 8 : 4, &out->size);
	} else if (is_old_style(name)) {
		out->method = ELFCOMPRESS_ZLIB;
		cursor_bytes(in, strlen("ZLIB"));
		out->size = be64toh(cursor_u64(in));
	} else {
		return 0;
	}
	if (in->failed || (out->size > MAX_SIZE_AT_ANY_RATIO && out->size / MAX_RATIO > in->size))
		return -EBADMSG;
	return unpack_knows(out->method) ? 0 : -ENOTSUP;
}

/* Of several with one name, the last counts: gcc gives each type in a .dwo a section before it. */
static int find_sections(Elf *elf, bool is_split, struct stored out[DEBUG_PARTS])
{
	GElf_Shdr header;
	size_t name_table;
	int ret = 0;

	if (elf_getshdrstrndx(elf, &name_table))
		return 0;
	for (Elf_Scn *section = NULL;
	     !ret && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(elf, name_table, header.sh_name) ?: "";
		enum debug_part part = part_named(name, is_split);

		if (part < DEBUG_PARTS && header.sh_type != SHT_NOBITS)
			ret = describe(elf, section, &header, name, &out[part]);
	}
	return ret;
}

static int fill_room(void *context, UNUSED unsigned int worker, size_t number,
		     UNUSED struct error *err)
{
	const struct stored *stored = (const struct stored *)context + number;

	if (stored->needs_room && stored->method)
		return unpack_section(stored->method, stored->bytes, stored->room, stored->size);
	if (stored->needs_room)
		memcpy(stored->room, stored->bytes.data, stored->size);
	return 0;
}

/* Of what a relocation writes; 0 for the kinds that lines and names do not depend on. */
static size_t relocation_size(unsigned int machine, unsigned int type)
{
	if (machine == EM_X86_64)
		return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
	if (machine == EM_AARCH64)
		return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
	return 0;
}

static void apply_relocations(const struct elf_file *file, unsigned int machine, Elf_Data *list,
			      Elf_Data *symbols, const struct stored *target)
{
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; i < INT32_MAX && gelf_getrela(list, i, &relocation); i++) {
		size_t size = relocation_size(machine, GELF_R_TYPE(relocation.r_info));
		uint64_t value;

		if (size > target->size || relocation.r_offset > target->size - size ||
		    !gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		value = elf_file_section_base(file, symbol.st_shndx) + symbol.st_value +
			relocation.r_addend;
		memcpy(target->room + relocation.r_offset, &value, size);
	}
}

static void relocate(const struct elf_file *file, struct stored stored[DEBUG_PARTS])
{
	GElf_Shdr header;
	GElf_Ehdr top;

	if (!gelf_getehdr(file->elf, &top))
		return;
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
		for (size_t i = 0; header.sh_type == SHT_RELA && i < DEBUG_PARTS; i++) {
			if (!stored[i].number || stored[i].number != header.sh_info)
				continue;
			apply_relocations(file, top.e_machine, elf_getdata(section, NULL),
					  elf_getdata(elf_getscn(file->elf, header.sh_link), NULL),
					  &stored[i]);
			stored[i].number = 0; /* once is enough, whatever the file claims */
		}
	}
}

/* libdw takes it on trust that the last string ends. */
static void end_at_nul(struct cursor *strings)
{
	while (strings->size && strings->data[strings->size - 1])
		strings->size--;
}

int debug_sections_init(struct debug_sections *sections, const struct elf_file *file,
			enum debug_use use)
{
	bool is_split = use == DEBUG_FOR_SPLIT_UNITS;
	bool relocates = file->is_relocatable && !is_split;
	struct stored stored[DEBUG_PARTS] = { 0 };
	int ret = find_sections(file->elf, is_split, stored);
	struct error ignored;
	size_t total = 0;

	*sections = (struct debug_sections){ 0 };
	if (use != DEBUG_FOR_PARAMETERS)
		stored[DEBUG_LOC] = stored[DEBUG_LOCLISTS] = (struct stored){ 0 };
	for (size_t i = 0; !ret && i < DEBUG_PARTS; i++) {
		stored[i].needs_room = stored[i].size && (stored[i].method || relocates);
		total += stored[i].needs_room ? ALIGN_UP(stored[i].size, SECTION_ALIGNMENT) : 0;
	}
	if (ret || (total && !(sections->unpacked = pages_alloc(total))))
		return ret ?: -ENOMEM;
	for (size_t i = 0, at = 0; i < DEBUG_PARTS; i++) {
		if (stored[i].needs_room) {
			stored[i].room = sections->unpacked + at;
			at += ALIGN_UP(stored[i].size, SECTION_ALIGNMENT);
		} else {
			stored[i].number = 0;
		}
		sections->parts[i] =
			cursor_over(stored[i].room ?: stored[i].bytes.data, stored[i].size);
	}
	ret = parallel_run(total > MIB ? parallel_workers() : 1, DEBUG_PARTS, fill_room, stored,
			   &ignored);
	if (ret)
		return ret;
	if (relocates)
		relocate(file, stored);
	end_at_nul(&sections->parts[DEBUG_STR]);
	end_at_nul(&sections->parts[DEBUG_LINE_STR]);
	return 0;
}

void debug_sections_deinit(struct debug_sections *sections)
{
	free(sections->unpacked);
	*sections = (struct debug_sections){ 0 };
}

/* A whole ELF file. Section 0 is empty, as always, and section 1 holds the names. */
struct debug_view_head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + ARRAY_SIZE(names)];
	char names[1 + ARRAY_SIZE(names)][NAME_SIZE];
};

/* Each section is the file's first byte, until it is pointed elsewhere. */
static void write_head(struct debug_view_head *head, const struct cursor parts[DEBUG_PARTS])
{
	*head = (struct debug_view_head){
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
			  .e_version = EV_CURRENT,
			  .e_shoff = offsetof(struct debug_view_head, sections),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = ARRAY_SIZE(head->sections),
			  .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct debug_view_head, names),
				 .sh_size = sizeof(head->names) },
	};
	memcpy(head->names[1], names, sizeof(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (i == DEBUG_PARTS || parts[i].size)
			head->sections[2 + i] = (Elf64_Shdr){ .sh_name = (1 + i) * NAME_SIZE,
							      .sh_type = SHT_PROGBITS,
							      .sh_size = 1 };
}

int debug_view_init(struct debug_view *view, const struct cursor parts[DEBUG_PARTS])
{
	*view = (struct debug_view){ .head = malloc(sizeof(*view->head)) };
	if (!view->head)
		return -ENOMEM;
	write_head(view->head, parts);
	view->elf = elf_memory((char *)view->head, sizeof(*view->head));
	for (size_t i = 0; i < DEBUG_PARTS; i++) {
		Elf_Data *data;

		if (!parts[i].size)
			continue;
		data = elf_getdata(elf_getscn(view->elf, 2 + i), NULL);
		if (!data)
			return -ENOMEM;
		data->d_buf = (void *)parts[i].data;
		data->d_size = parts[i].size;
	}
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return view->dwarf ? 0 : -ENOMEM;
}

void debug_view_deinit(struct debug_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	free(view->head);
	*view = (struct debug_view){ 0 };
}
