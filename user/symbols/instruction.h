/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the instructions of a function begin, by libcapstone. x86-64, i386 and arm64. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As offsets into the function. */
struct instruction {
	size_t start, end;
};

/*
 * Finds the instruction that has the byte at `offset`. code is the whole function, and machine is
 * an ELF e_machine. On failure, out->start is where the trouble is:
 *
 *   -EILSEQ    what is there cannot be decoded;
 *   -ESPIPE    a jump leads into what is there, so it may be data that looks like code;
 *   -ELIBACC   libcapstone cannot be loaded, or does not know the machine.
 */
int instruction_find(unsigned int machine, const uint8_t *code, size_t size, size_t offset,
		     struct instruction *out);

/*
 * Whether an AVX instruction starts at bytes whose opcode, without the prefix, would be a jump, a
 * return or a nop. Linux 6.1 and 6.12 overlook the prefix when a uprobe is set there, and skip
 * the instruction.
 */
bool instruction_resembles_jump(unsigned int machine, const uint8_t *bytes, size_t size);
