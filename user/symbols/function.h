/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions of an ELF file, as a probe needs them: where each lies, and how it is entered. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>

struct function_file {
	Elf *elf;
	GElf_Ehdr header;
	Dwarf_CFI *frames; /* .eh_frame; may be NULL */
};

struct function {
	const char *name; /* owned by the file; NULL if only .eh_frame tells of it */
	uint64_t address, file_offset;
	uint64_t size; /* 0 if unknown */
};

/* Borrows fd. Returns -ENOEXEC if it is no ELF file; deinitialize it even then. */
int function_file_init(struct function_file *file, int fd);
void function_file_deinit(struct function_file *file);
/* As elf_file_section(). */
Elf_Scn *function_file_section(const struct function_file *file, const char *name,
			       GElf_Shdr *header);

/*
 * Returns -ENOENT if nothing has that name, -EFAULT if data has, and -ENOTSUP for an indirect
 * function, whose symbol is only the code that picks the real one.
 */
int function_named(const struct function_file *file, const char *name, struct function *out);

/*
 * Visits the functions whose names match, until visit returns other than 0, and returns that. One
 * that is in both symbol tables comes twice. is_local tells a static one.
 */
int function_each(const struct function_file *file, const char *glob,
		  int (*visit)(const struct function *function, bool is_local, void *context),
		  void *context);

/* Where an address is in the file, if a segment with these PF_ flags holds it. */
bool function_file_offset(const struct function_file *file, uint64_t address, unsigned int flags,
			  uint64_t *out);

/*
 * The function that holds that byte, by the symbols or else by .eh_frame. Returns -EFAULT if the
 * byte is known not to be code, and -ENOENT if no function is known there.
 */
int function_at(const struct function_file *file, uint64_t file_offset, struct function *out);

/* Its first `size` bytes, which the file owns. NULL if they cannot be read. */
const uint8_t *function_code(const struct function_file *file, const struct function *function,
			     size_t size);

/*
 * False if it does not start with a return address where a call would have left one: the start of
 * a program, the return from a signal, or a part that the compiler split off a function.
 */
bool function_is_called(const struct function_file *file, const struct function *function);

/* Whether Go's compiler made it, rather than a C compiler for the same program. */
bool function_is_go(const struct function_file *file, const struct function *function);
