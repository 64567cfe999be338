// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/eh_index.h"

#include <dwarf.h>

#include "base/cursor.h"

/* Both are relative to the start of the index. */
struct entry {
	int32_t start, frame;
};

void eh_index_init(struct eh_index *index, const struct elf_file *file)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Shdr of_frames = { 0 }, own = { 0 };
	struct cursor frames = elf_file_bytes(file, ".eh_frame", &of_frames);
	struct cursor in = elf_file_bytes(file, ".eh_frame_hdr", &own);
	const void *form = cursor_bytes(&in, sizeof(usual));
	uint32_t count;

	cursor_u32(&in); /* the address of .eh_frame */
	count = cursor_u32(&in);
	index->table = cursor_array(&in, count, sizeof(struct entry));
	index->address = own.sh_addr;
	index->frames_address = of_frames.sh_addr;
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
	size_t low = PARTITION_POINT(index->count, i,
				     index->address + entry_at(index, i).start <= address);
	uint64_t stated_start;
	struct entry entry;

	if (!low || !in.size)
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
