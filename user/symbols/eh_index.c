// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/eh_index.h"

#include <dwarf.h>

#include "base/cursor.h"

/* Both are relative to the start of the index. */
struct entry {
	int32_t start, frame;
};

static struct cursor section_bytes(const struct elf_file *file, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return (struct cursor){ .failed = true };
	*address = header.sh_addr;
	return cursor_over(data->d_buf, data->d_size);
}

void eh_index_init(struct eh_index *index, const struct elf_file *file)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct cursor frames = section_bytes(file, ".eh_frame", &index->frames_address);
	struct cursor in = section_bytes(file, ".eh_frame_hdr", &index->address);
	const void *form = cursor_bytes(&in, sizeof(usual));
	uint32_t count;

	cursor_u32(&in); /* the address of .eh_frame */
	count = cursor_u32(&in);
	index->table = cursor_array(&in, count, sizeof(struct entry));
	index->frames = frames.data;
	index->frames_size = frames.size;
	index->count = index->table && form && !memcmp(form, usual, sizeof(usual)) ? count : 0;
}

static struct entry entry_at(const struct eh_index *index, size_t number)
{
	struct entry entry;

	memcpy(&entry, index->table + number * sizeof(entry), sizeof(entry));
	return entry;
}

bool eh_index_find(const struct eh_index *index, uint64_t address, uint64_t *start)
{
	struct cursor in = cursor_over(index->frames, index->frames_size);
	size_t low = 0, high = index->count;
	uint64_t stated_start;
	struct entry entry;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->address + entry_at(index, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || !in.data)
		return false;
	entry = entry_at(index, low - 1);
	*start = index->address + entry.start;
	/* A frame description has a length and a link, then the start and size of its code. */
	cursor_bytes(&in, index->address + entry.frame - index->frames_address);
	cursor_u64(&in);
	stated_start = index->frames_address + in.at;
	stated_start += (int32_t)cursor_u32(&in);
	return stated_start == *start && address - *start < cursor_u32(&in);
}
