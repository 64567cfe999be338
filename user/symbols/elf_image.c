// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf_image.h"

#include <errno.h>
#include <stdlib.h>

#include "base/io.h"
#include "hytrace/unwind_table.h"
#include "symbols/unpack.h"

#define BUDGET (256 * MIB)
/* What a read costs beside its bytes: a system call, and libelf's note of it. */
#define READ_COST (4 * KIB)
#define MAX_PROGRAM_HEADERS 256

static const struct cursor unread = { .failed = true };

static bool spend(struct elf_image *image, uint64_t size)
{
	if (size > image->budget || image->budget - size < READ_COST) {
		image->is_over_budget = true;
		return false;
	}
	image->budget -= size + READ_COST;
	return true;
}

static struct cursor read_at(struct elf_image *image, uint64_t offset, uint64_t size)
{
	Elf_Data *data;

	if (!size || offset > INT64_MAX || !spend(image, size))
		return unread;
	data = elf_getdata_rawchunk(image->elf, (int64_t)offset, size, ELF_T_BYTE);
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : unread;
}

static void add_segment(struct elf_image *image, const GElf_Phdr *segment)
{
	const GElf_Phdr *last =
		image->segment_count ? &image->segments[image->segment_count - 1] : NULL;

	if (image->segment_count < ELF_IMAGE_SEGMENTS && segment->p_filesz <= segment->p_memsz &&
	    (segment->p_vaddr | segment->p_offset | segment->p_memsz) < 1ULL << 62 &&
	    (!last || segment->p_vaddr >= last->p_vaddr + last->p_memsz))
		image->segments[image->segment_count++] = *segment;
}

/* libelf makes room for any number of headers that a file claims in ELF's extended form. */
#define HAS_EXTENDED_COUNTS(header) \
	((header).e_phnum == PN_XNUM || ((header).e_shoff && !(header).e_shnum))

static int check_header(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	ssize_t size = io_pread_all(fd, &header, sizeof(header), 0);
	const struct frame_abi *abi;

	if (size != sizeof(header))
		return size < 0 ? (int)size : -ENOEXEC;
	abi = frame_abi_find(header.wide.e_machine);
	if (memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 || !abi || abi->sp != HY_REGISTER_SP)
		return -ENOEXEC;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
		return HAS_EXTENDED_COUNTS(header.wide) ? -EFBIG : 0;
	return HAS_EXTENDED_COUNTS(header.narrow) ? -EFBIG : 0;
}

int elf_image_begin(int fd, Elf **out)
{
	int ret = check_header(fd);

	if (ret)
		return ret;
	elf_version(EV_CURRENT);
	*out = elf_begin(fd, ELF_C_READ, NULL);
	return *out ? 0 : -ENOEXEC;
}

int elf_image_init(struct elf_image *image, Elf *elf)
{
	GElf_Phdr segment;
	GElf_Ehdr top;
	size_t number;

	*image = (struct elf_image){ .elf = elf, .budget = BUDGET, .section_names = unread };
	if (!gelf_getehdr(elf, &top) || top.e_ident[EI_DATA] != ELFDATA2LSB)
		return -ENOEXEC;
	image->abi = frame_abi_find(top.e_machine);
	if (!image->abi || (image->abi->word_size == 8) != (top.e_ident[EI_CLASS] == ELFCLASS64))
		return -ENOEXEC;
	image->entry = top.e_entry;
	image->is_program = top.e_type == ET_EXEC;
	for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			add_segment(image, &segment);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			image->eh_frame_header = segment;
		image->is_program |= segment.p_type == PT_INTERP;
	}
	if (!elf_getshdrstrndx(elf, &number))
		image->section_names = elf_image_read_section(image, elf_getscn(elf, number));
	return 0;
}

const GElf_Phdr *elf_image_code_segment(const struct elf_image *image, uint64_t address)
{
	for (const GElf_Phdr *at = image->segments; at < image->segments + image->segment_count;
	     at++)
		if (at->p_flags & PF_X && address >= at->p_vaddr &&
		    address - at->p_vaddr < at->p_memsz)
			return at;
	return NULL;
}

struct cursor elf_image_read(struct elf_image *image, uint64_t address, uint64_t size)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		uint64_t at = address - segment->p_vaddr;

		if (address >= segment->p_vaddr && at < segment->p_filesz)
			return read_at(image, segment->p_offset + at,
				       MIN(size, segment->p_filesz - at));
	}
	return unread;
}

static bool has_name(struct cursor names, uint32_t at, const char *name)
{
	size_t size = strlen(name) + 1;
	const char *found;

	cursor_bytes(&names, at);
	found = cursor_bytes(&names, size);
	return found && !memcmp(found, name, size);
}

bool elf_image_section_is_named(const struct elf_image *image, const GElf_Shdr *header,
				const char *name)
{
	return has_name(image->section_names, header->sh_name, name);
}

Elf_Scn *elf_image_section(const struct elf_image *image, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, header);)
		if (header->sh_type != SHT_NOBITS && header->sh_size &&
		    elf_image_section_is_named(image, header, name))
			return section;
	return NULL;
}

uint64_t elf_image_symbol(struct elf_image *image, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_image_section(image, ".symtab", &header);
	struct cursor symbols, names;
	Elf64_Sym symbol;

	if (!section || image->abi->word_size != 8)
		return 0;
	symbols = elf_image_read_section(image, section);
	names = elf_image_read_section(image, elf_getscn(image->elf, header.sh_link));
	while (cursor_left(&symbols)) {
		cursor_copy(&symbols, &symbol, sizeof(symbol));
		if (has_name(names, symbol.st_name, name))
			return symbol.st_value;
	}
	return 0;
}

void elf_image_find_exports(struct elf_image *image, const char *const *wanted, size_t count,
			    GElf_Sym *out)
{
	GElf_Shdr header;
	/* A static program has only the full table. */
	Elf_Scn *section = elf_image_section(image, ".dynsym", &header);
	struct cursor names;
	Elf_Data *symbols;
	GElf_Sym symbol;

	if (!section || header.sh_size <= sizeof(symbol))
		section = elf_image_section(image, ".symtab", &header);
	memset(out, 0, count * sizeof(*out));
	if (!section || !spend(image, header.sh_size) || !(symbols = elf_getdata(section, NULL)))
		return;
	names = elf_image_read_section(image, elf_getscn(image->elf, header.sh_link));
	for (int index = 0; gelf_getsym(symbols, index, &symbol); index++) {
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= cursor_left(&names))
			continue;
		for (size_t i = 0; i < count; i++)
			if (names.data[symbol.st_name] == wanted[i][0] &&
			    has_name(names, symbol.st_name, wanted[i]))
				out[i] = symbol;
	}
}

struct cursor elf_image_read_section(struct elf_image *image, Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) || !spend(image, header.sh_size))
		return unread;
	data = elf_rawdata(section, NULL);
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : unread;
}

/* Not by elf_compress(), which takes any size on trust and changes the Elf for its other users. */
struct cursor elf_image_unpack_section(struct elf_image *image, Elf_Scn *section, void **unpacked)
{
	struct cursor in = elf_image_read_section(image, section);
	GElf_Shdr header;
	uint32_t method;
	size_t size;

	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
		return in;
	method = unpack_header(&in, image->abi->word_size, &size);
	*unpacked = !in.failed && size && spend(image, size) ? malloc(size) : NULL;
	return *unpacked && !unpack_section(method, in, *unpacked, size)
		       ? cursor_over(*unpacked, size)
		       : unread;
}
