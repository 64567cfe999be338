/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file, mapped; it holds no descriptor. */
#pragma once

#include <gelf.h>

#include "base/cleanup.h"
#include "symbols/build_id.h"
#include "symbols/symtab.h"
#include "symbols/unwind_info.h"

struct elf_file {
	Elf *elf;
	struct build_id id;
	uint64_t inode;
	struct unwind_info *unwind; /* made by elf_file_load(), or by whoever first needs it */
	void *image;		    /* what elf was made from, if not a file */
};

/* Returns -ENOEXEC if it is not ELF, and -EINVAL if it is not a regular file. */
int elf_file_open(const char *path, struct elf_file **out);
/*
 * The same, but it reads at once what naming and unwinding take, so the file may be overwritten
 * afterwards. Code, data and source lines are left out.
 */
int elf_file_load(const char *path, struct elf_file **out);
/* The vDSO of the running kernel. */
int elf_file_open_own_vdso(struct elf_file **out);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file)

/* NULL unless the section is there and has content. header may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Adds the functions of SHT_SYMTAB or SHT_DYNSYM, with names that the file owns. 0 or -ENOMEM. */
int elf_file_add_symbols(const struct elf_file *file, unsigned int section_type,
			 struct symtab *out);

/* The checksum that a .gnu_debuglink section gives for its file. */
uint32_t elf_file_crc(const struct elf_file *file);
