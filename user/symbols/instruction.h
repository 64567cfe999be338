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

struct instruction_text {
	size_t start, end;
	const char *text; /* in AT&T's syntax on x86; "(not decoded)" where libcapstone fails */
	uint64_t target;  /* of a direct jump or call; otherwise 0 */
};

/*
 * Visits the instructions of code, which lies at address. `restart` gives the next offset past `at`
 * that is known to start one, or size. Returns 0, -ELIBACC, or what visit has failed with.
 */
int instruction_list(unsigned int machine, const uint8_t *code, size_t size, uint64_t address,
		     size_t (*restart)(void *context, size_t at),
		     int (*visit)(void *context, const struct instruction_text *instruction),
		     void *context);

/*
 * Whether an AVX instruction starts at bytes whose opcode, without the prefix, would be a jump, a
 * return or a nop. Linux 6.1 and 6.12 overlook the prefix when a uprobe is set there, and skip
 * the instruction.
 */
bool instruction_resembles_jump(unsigned int machine, const uint8_t *bytes, size_t size);
