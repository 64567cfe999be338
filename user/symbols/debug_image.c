// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debug_image.h"

#include <string.h>
#include <zlib.h>

#include "base/pages.h"
#include "base/parallel.h"

/* The most that deflate can shrink its input. */
#define MAX_RATIO 1032
#define SECTION_ALIGNMENT 8
#define NAME_SIZE 24

/* The largest first, since they are unpacked in this order. */
static const char wanted[][NAME_SIZE] = {
	".debug_info",	 ".debug_line",	      ".debug_str",	 ".debug_abbrev",
	".debug_ranges", ".debug_rnglists",   ".debug_line_str", ".debug_str_offsets",
	".debug_addr",	 ".gnu_debugaltlink", ".debug_types",
};

#define WANTED_COUNT ARRAY_SIZE(wanted)

/* The start of an image. Section 0 is empty, as always, and section 1 holds the names. */
struct image_head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + WANTED_COUNT];
	char names[1 + WANTED_COUNT][NAME_SIZE];
};

struct part {
	const char *name, *bytes;
	size_t size, unpacked_size, offset;
	bool is_packed;
};

struct plan {
	struct part parts[WANTED_COUNT];
	size_t count, image_size;
	bool has_packed;
	char *image;
};

static bool add_part(struct plan *plan, const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	struct part part = { .name = name, .offset = plan->image_size };
	Elf64_Chdr packing;

	if (!data || !data->d_buf)
		return true;
	part.bytes = data->d_buf;
	part.size = part.unpacked_size = data->d_size;
	part.is_packed = header.sh_flags & SHF_COMPRESSED;
	if (part.is_packed) {
		if (part.size < sizeof(packing))
			return false;
		memcpy(&packing, part.bytes, sizeof(packing));
		part.bytes += sizeof(packing);
		part.size -= sizeof(packing);
		part.unpacked_size = packing.ch_size;
		if (packing.ch_type != ELFCOMPRESS_ZLIB || packing.ch_size / MAX_RATIO > part.size)
			return false;
	}
	plan->has_packed |= part.is_packed;
	plan->image_size += ALIGN_UP(part.unpacked_size, SECTION_ALIGNMENT);
	plan->parts[plan->count++] = part;
	return true;
}

static void write_head(const struct plan *plan, const Elf64_Ehdr *original)
{
	struct image_head head = {
		.file = { .e_type = original->e_type,
			  .e_machine = original->e_machine,
			  .e_version = EV_CURRENT,
			  .e_shoff = offsetof(struct image_head, sections),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = 2 + plan->count,
			  .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct image_head, names),
				 .sh_size = sizeof(head.names) },
	};

	memcpy(head.file.e_ident, original->e_ident, EI_NIDENT);
	for (size_t i = 0; i < plan->count; i++) {
		memcpy(head.names[1 + i], plan->parts[i].name, NAME_SIZE);
		head.sections[2 + i] = (Elf64_Shdr){ .sh_name = (1 + i) * NAME_SIZE,
						     .sh_type = SHT_PROGBITS,
						     .sh_offset = plan->parts[i].offset,
						     .sh_size = plan->parts[i].unpacked_size };
	}
	memcpy(plan->image, &head, sizeof(head));
}

static int fill_part(void *context, UNUSED unsigned int worker, size_t number,
		     UNUSED struct error *err)
{
	const struct plan *plan = context;
	const struct part *part = &plan->parts[number];
	uLongf size = part->unpacked_size;

	if (!part->is_packed) {
		memcpy(plan->image + part->offset, part->bytes, part->size);
		return 0;
	}
	if (uncompress((Bytef *)plan->image + part->offset, &size, (const Bytef *)part->bytes,
		       part->size) != Z_OK)
		return -EBADMSG;
	return size == part->unpacked_size ? 0 : -EBADMSG;
}

struct elf_file *debug_image_unpack(const struct elf_file *file)
{
	const int own_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
	struct plan plan = { .image_size = sizeof(struct image_head) };
	const Elf64_Ehdr *original = elf64_getehdr(file->elf);
	AUTO(elf_file) *unpacked = NULL;
	struct error ignored;

	if (!original || original->e_ident[EI_DATA] != own_order)
		return NULL;
	for (size_t i = 0; i < WANTED_COUNT; i++)
		if (!add_part(&plan, file, wanted[i]))
			return NULL;
	unpacked = plan.has_packed ? calloc(1, sizeof(*unpacked)) : NULL;
	if (!unpacked)
		return NULL;
	unpacked->image = plan.image = pages_alloc(plan.image_size);
	if (!plan.image || parallel_run(parallel_workers(), plan.count, fill_part, &plan, &ignored))
		return NULL;
	write_head(&plan, original);
	unpacked->elf = elf_memory(plan.image, plan.image_size);
	return unpacked->elf ? TAKE(unpacked) : NULL;
}
