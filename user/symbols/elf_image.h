/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads parts of a hostile program or library, by address or by section, within a budget. What it
 * returns lives as long as the Elf; a part that cannot be read is a failed cursor.
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "symbols/frame_rule.h"

#define ELF_IMAGE_SEGMENTS 32

struct elf_image {
	Elf *elf;
	const struct frame_abi *abi;
	uint64_t entry;
	GElf_Phdr segments[ELF_IMAGE_SEGMENTS]; /* those that are loaded, in order of address */
	size_t segment_count;
	GElf_Phdr eh_frame_header; /* zeros if there is none */
	bool is_program;	   /* false also for a loader, and a static PIE */
	struct cursor section_names;
	size_t budget;
	bool is_over_budget;
};

/*
 * Opens a file without mapping it. Returns -ENOEXEC if it is not ELF for this machine, and -EFBIG
 * if it has too many sections. The caller calls elf_end().
 */
int elf_image_begin(int fd, Elf **out);

/* Borrows elf. Returns -ENOEXEC unless it is for x86-64, i386 or arm64. */
int elf_image_init(struct elf_image *image, Elf *elf);

/* The segment of code that holds address, or NULL. */
const GElf_Phdr *elf_image_code_segment(const struct elf_image *image, uint64_t address);

/* Up to size bytes: fewer where the segment ends. */
struct cursor elf_image_read(struct elf_image *image, uint64_t address, uint64_t size);

/* The value of a symbol in the full table. 0 if there is none. */
uint64_t elf_image_symbol(struct elf_image *image, const char *name);

/* Finds what the file defines for others to use. One that it lacks is left as zeros. */
void elf_image_find_exports(struct elf_image *image, const char *const *wanted, size_t count,
			    GElf_Sym *out);

/* NULL unless it is there and has content. */
Elf_Scn *elf_image_section(const struct elf_image *image, const char *name, GElf_Shdr *header);
bool elf_image_section_is_named(const struct elf_image *image, const GElf_Shdr *header,
				const char *name);
/* As it is in the file, even if compressed. section may be NULL. */
struct cursor elf_image_read_section(struct elf_image *image, Elf_Scn *section);
/* Uncompresses it if need be, into *unpacked, which the caller frees. */
struct cursor elf_image_unpack_section(struct elf_image *image, Elf_Scn *section, void **unpacked);
