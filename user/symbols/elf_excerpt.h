/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file without the parts that no name or unwinding comes from. The rest stays where it
 * is. */
#pragma once

#include "symbols/elf_file.h"

#define ELF_EXCERPT_MAX_GAPS 32

struct elf_gap {
	uint64_t offset, size;
	uint64_t type_at; /* of its section's type, which becomes SHT_NOBITS */
};

struct elf_excerpt {
	const char *bytes;
	uint64_t size;				   /* without any padding at the end of the file */
	struct elf_gap gaps[ELF_EXCERPT_MAX_GAPS]; /* in order, and apart */
	size_t gap_count;
};

/* Borrows file, which is from elf_file_open(), or the vDSO. */
void elf_excerpt_init(struct elf_excerpt *excerpt, const struct elf_file *file);

/* Gives a part of it, with zeros in the gaps. */
void elf_excerpt_read(const struct elf_excerpt *excerpt, uint64_t offset, char *out, size_t size);
