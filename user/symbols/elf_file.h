/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file, mapped; it holds no descriptor. */
#pragma once

#include <gelf.h>

#include "base/cleanup.h"
#include "symbols/build_id.h"
#include "symbols/go/names.h"
#include "symbols/symtab.h"
#include "symbols/unwind_info.h"

struct elf_file {
	Elf *elf;
	struct build_id id;
	uint64_t inode;
	char *path; /* where it was found; NULL if it is not a file */
	bool is_relocatable;
	/* Made by elf_file_load(), or by whoever first needs them. */
	struct unwind_info *unwind;
	struct go_names *go;
	void *image; /* what elf was made from, if not a file */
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
/*
 * The file that is packed into another's .gnu_debugdata (MiniDebugInfo). Returns -ENOENT if there
 * is none; else it fails as unpack_xz() does.
 */
int elf_file_open_packed(const struct elf_file *outer, struct elf_file **out);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO(elf_file)

/* NULL unless the section is there and has content. header may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* Its content as it is stored; empty if there is none. */
struct cursor elf_file_bytes(const struct elf_file *file, const char *name, GElf_Shdr *header);

bool elf_file_has_dwarf(const struct elf_file *file);

/* Whether it is a program whose code is as the file has it, which a packed one's is not. */
bool elf_file_is_program(const struct elf_file *file);

/* Whether its linker gave it a build id. A kept copy of one without has an id that is made up. */
bool elf_file_has_own_id(const struct elf_file *file);

/* What to add to the value of a symbol in a section: a kernel module has no addresses of its own.
 */
uint64_t elf_file_section_base(const struct elf_file *file, size_t section);
#define ELF_FILE_SECTION_SHIFT 32

/* From .gnu_debugaltlink or .debug_sup: the file that dwz has moved some of the DWARF into. */
struct shared_link {
	const char *path; /* empty in that file itself */
	struct build_id id;
};

bool elf_file_shared_link(const struct elf_file *file, struct shared_link *out);

/* Adds the functions of SHT_SYMTAB or SHT_DYNSYM, with names that the file owns. 0 or -ENOMEM. */
int elf_file_add_symbols(const struct elf_file *file, unsigned int section_type,
			 struct symtab *out);

/* The same for the variables of both tables. */
int elf_file_add_variables(const struct elf_file *file, struct symtab *out);

struct function_code {
	uint64_t address, size;
	const uint8_t *bytes; /* they live as long as the file */
	unsigned int machine; /* an ELF e_machine */
};

/* Sets the bytes and the machine, given the rest. False unless one section has them all. */
bool elf_file_find_code(const struct elf_file *file, struct function_code *code);

/* The checksum that a .gnu_debuglink section gives for its file. */
uint32_t elf_file_crc(const struct elf_file *file);
