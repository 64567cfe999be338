// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/plt.h"

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/u64map.h"
#include "symbols/dwarf_numbers.h"

#define LONGEST_STUB 32 /* with a retpoline */
#define MAX_NAMES_SIZE (64 * MIB)

struct reader;

struct machine {
	uint16_t number;
	uint32_t jump_slot, global_data, indirect; /* the types of relocation that fill a slot */
	unsigned int alignment;			   /* of a stub */
	/* Steps over the start of a stub, and returns its slot. 0 if none starts there. */
	uint64_t (*read_slot)(const struct reader *reader, struct cursor *in, uint64_t section);
};

struct reader {
	const struct elf_file *file;
	const struct machine *machine;
	const struct symtab *functions;
	uint64_t got;
	struct u64map slots;
	struct buf name;
	size_t names_size;
	struct symtab *out;
};

static void reader_deinit(struct reader *reader)
{
	u64map_deinit(&reader->slots);
	buf_deinit(&reader->name);
}

static uint64_t x86_64_slot(UNUSED const struct reader *reader, struct cursor *in, uint64_t section)
{
	int64_t distance;

	cursor_skip(in, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (cursor_skip(in, "\x41\xbb"))     /* mold's mov $number, %r11d */
		cursor_u32(in);
	cursor_skip(in, "\xf2"); /* bnd */
	/* jmp *slot(%rip), or a retpoline's mov slot(%rip), %r11 */
	if (!cursor_skip(in, "\xff\x25") && !cursor_skip(in, "\x4c\x8b\x1d"))
		return 0;
	distance = read_signed(in, 4);
	return section + in->at + distance;
}

static uint64_t i386_slot(const struct reader *reader, struct cursor *in, UNUSED uint64_t section)
{
	cursor_skip(in, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	if (cursor_skip(in, "\xb9"))	     /* mold's mov $number, %ecx */
		cursor_u32(in);
	if (cursor_skip(in, "\xff\x25")) /* jmp *slot */
		return cursor_u32(in);
	if (cursor_skip(in, "\xff\xa3")) /* jmp *offset(%ebx) */
		return (uint32_t)(reader->got + cursor_u32(in));
	return 0;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(UNUSED const struct reader *reader, struct cursor *in, uint64_t section)
{
	uint64_t own_page, pages;
	uint32_t adrp, ldr;

	cursor_skip(in, "\x5f\x24\x03\xd5"); /* bti c */
	own_page = (section + in->at) & ~4095ULL;
	adrp = cursor_u32(in);
	ldr = cursor_u32(in);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
	return own_page + pages * 4096 + (ldr >> 10 & 0xfff) * 8ULL;
}

static const struct machine machines[] = {
	{ EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, 8, x86_64_slot },
	{ EM_386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE, 8, i386_slot },
	{ EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE, 4, arm64_slot },
};

/* i386 keeps the addend of a relocation in the slot itself. */
static uint32_t stored_addend(const struct reader *reader, uint64_t slot)
{
	static const char *const tables[] = { ".got.plt", ".got" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct cursor in = elf_file_bytes(reader->file, tables[i], &header);

		if (in.size && cursor_bytes(&in, slot - header.sh_addr) && cursor_left(&in))
			return cursor_u32(&in);
	}
	return 0;
}

/* The slot of an indirect function gets what the code at `chooser` returns. */
static void name_indirect(struct reader *reader, uint64_t chooser)
{
	const struct symbol *symbol = symtab_find(reader->functions, chooser);

	if (symbol && symbol->start == chooser)
		buf_add(&reader->name, symbol->name, strcspn(symbol->name, "@"));
	else
		buf_printf(&reader->name, "*ABS*+%#" PRIx64, chooser);
}

static int name_slot(struct reader *reader, uint64_t slot)
{
	char *copy;

	buf_add_text(&reader->name, "@plt");
	reader->names_size += reader->name.size;
	copy = reader->name.failed
		       ? NULL
		       : arena_copy(&reader->out->names, reader->name.data, reader->name.size);
	return copy ? u64map_put(&reader->slots, slot, copy) : -ENOMEM;
}

static bool read_relocation(Elf_Data *data, bool is_64_bit, int number, GElf_Rela *out)
{
	GElf_Rel plain;

	/* A large library has hundreds of thousands, and libelf takes a lock for each. */
	if (data->d_type == ELF_T_RELA && is_64_bit) {
		if (!data->d_buf || (size_t)number >= data->d_size / sizeof(*out))
			return false;
		memcpy(out, (const char *)data->d_buf + number * sizeof(*out), sizeof(*out));
		return true;
	}
	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, number, out);
	if (!gelf_getrel(data, number, &plain))
		return false;
	*out = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* Names the slots that one section of relocations fills with functions. */
static int name_slots(struct reader *reader, Elf_Scn *section, const GElf_Shdr *header)
{
	const struct machine *machine = reader->machine;
	Elf *elf = reader->file->elf;
	Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
	bool is_64_bit = gelf_getclass(elf) == ELFCLASS64;
	GElf_Shdr symbol_header = { 0 };
	GElf_Rela entry;

	gelf_getshdr(symbol_section, &symbol_header);
	for (int i = 0; data && i < INT32_MAX && reader->names_size < MAX_NAMES_SIZE &&
			read_relocation(data, is_64_bit, i, &entry);
	     i++) {
		unsigned int type = GELF_R_TYPE(entry.r_info);
		GElf_Sym symbol;

		reader->name.size = 0;
		if (type == machine->indirect)
			name_indirect(reader,
				      entry.r_addend ?: stored_addend(reader, entry.r_offset));
		else if ((type == machine->jump_slot || type == machine->global_data) &&
			 gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol) &&
			 GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
			buf_add_text(&reader->name,
				     elf_strptr(elf, symbol_header.sh_link, symbol.st_name) ?: "");
		if (reader->name.size && name_slot(reader, entry.r_offset))
			return -ENOMEM;
	}
	return 0;
}

/* From a stub, or the start of the section, up to the next stub. stub may be NULL. */
static int add_stretch(struct reader *reader, const char *stub, const char *section, uint64_t start,
		       uint64_t end)
{
	uint64_t rest = stub ? MIN(end, start + LONGEST_STUB) : start;

	return symtab_add(reader->out, (struct symbol){ .start = start, .end = rest, .name = stub })
		       ?: symtab_add(reader->out,
				     (struct symbol){ .start = rest, .end = end, .name = section });
}

/* Linkers differ in the size of a stub, and do not all state it. */
static int add_section(struct reader *reader, const char *name)
{
	const struct machine *machine = reader->machine;
	GElf_Shdr header;
	struct cursor code = elf_file_bytes(reader->file, name, &header);
	const char *stub = NULL;
	uint64_t start = 0;

	for (uint64_t at = 0; at < code.size; at += machine->alignment) {
		struct cursor in = { .data = code.data, .size = code.size, .at = at };
		uint64_t slot = machine->read_slot(reader, &in, header.sh_addr);

		if (!slot || in.failed)
			continue;
		if (add_stretch(reader, stub, name, header.sh_addr + start, header.sh_addr + at))
			return -ENOMEM;
		stub = u64map_get(&reader->slots, slot);
		start = at;
		at = ALIGN_UP(in.at, machine->alignment) - machine->alignment;
	}
	return code.size ? add_stretch(reader, stub, name, header.sh_addr + start,
				       header.sh_addr + code.size)
			 : 0;
}

/* What i386 code has in %ebx. mold, whose shared code starts with push %ecx, has a choice of its
 * own. */
static uint64_t find_got(const struct elf_file *file)
{
	struct cursor code = elf_file_bytes(file, ".plt", NULL);
	GElf_Shdr header;

	if (!cursor_skip(&code, "\xf3\x0f\x1e\xfb\x51") &&
	    elf_file_section(file, ".got.plt", &header))
		return header.sh_addr;
	return elf_file_section(file, ".got", &header) ? header.sh_addr : 0;
}

int plt_list_stubs(const struct elf_file *file, const struct symtab *functions, struct symtab *out)
{
	static const char *const relocations[] = { ".rela.plt", ".rela.dyn", ".rela.iplt",
						   ".rel.plt",	".rel.dyn",  ".rel.iplt" };
	static const char *const tables[] = { ".plt", ".plt.got", ".plt.sec", ".plt.bnd", ".iplt" };
	CLEANUP(reader_deinit)
	struct reader reader = { .file = file, .functions = functions, .out = out };
	GElf_Shdr header;
	GElf_Ehdr top;

	for (size_t i = 0; i < ARRAY_SIZE(machines) && gelf_getehdr(file->elf, &top); i++)
		if (machines[i].number == top.e_machine)
			reader.machine = &machines[i];
	if (!reader.machine)
		return 0;
	reader.got = find_got(file);
	for (size_t i = 0; i < ARRAY_SIZE(relocations); i++) {
		Elf_Scn *section = elf_file_section(file, relocations[i], &header);

		if (section && name_slots(&reader, section, &header))
			return -ENOMEM;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (add_section(&reader, tables[i]))
			return -ENOMEM;
	symtab_sort(out);
	return 0;
}
