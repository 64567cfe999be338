/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where functions start and end according to .eh_frame_hdr, which stripping leaves in place. */
#pragma once

#include <stdbool.h>

#include "symbols/elf_file.h"

/* Points into the file. Zero-initialized, it is empty. */
struct eh_index {
	const char *table, *frames;
	size_t count, frames_size;
	uint64_t address, frames_address;
};

/* Left empty unless the file has an index in the form that linkers write. */
void eh_index_init(struct eh_index *index, const struct elf_file *file);

/* The start of the function that holds address. False if none does. */
bool eh_index_find(const struct eh_index *index, uint64_t address, uint64_t *start);
