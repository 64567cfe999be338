// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/code_scan.h"

#include <elf.h>
#include <string.h>

#define NO_LOAD (-1)

struct find {
	int64_t jump; /* from the instruction's start */
	int64_t load; /* the offset from a register */
};

/* A signed number of 1 or 4 bytes; 0 if the code ends first. */
static int32_t number_at(const uint8_t *code, size_t size, size_t at, size_t length)
{
	int32_t number;

	if (at + length > size)
		return 0;
	if (length == 1)
		return (int8_t)code[at];
	memcpy(&number, code + at, sizeof(number));
	return number;
}

/* The displacement that goes with the ModRM byte at `at`. */
static int64_t displacement(const uint8_t *code, size_t size, size_t at)
{
	unsigned int mode = code[at] >> 6, base = code[at] & 7;
	bool has_sib = base == 4;

	/* A register, or an address near the code. */
	if (mode == 3 || (!mode && base == 5))
		return NO_LOAD;
	return mode ? number_at(code, size, at + 1 + has_sib, mode == 1 ? 1 : 4) : 0;
}

static struct find find_x86(const uint8_t *code, size_t size)
{
	struct find find = { .load = NO_LOAD };
	unsigned int second = size > 1 ? code[1] : 0, operation = second >> 3 & 7;

	if (code[0] == 0xe8 || code[0] == 0xe9) /* call, jmp */
		find.jump = 5LL + number_at(code, size, 1, 4);
	else if (code[0] == 0x0f && second >> 4 == 8) /* a conditional jump */
		find.jump = 6LL + number_at(code, size, 2, 4);
	else if (code[0] == 0xeb) /* a short jmp */
		find.jump = 2LL + number_at(code, size, 1, 1);
	else if (code[0] >> 3 == 9 && second == 0x8b && size > 2) /* a mov of 64 bits */
		find.load = displacement(code, size, 2);
	else if (code[0] == 0xff && (operation == 2 || operation == 4)) /* call *, jmp * */
		find.load = displacement(code, size, 1);
	return find;
}

static struct find find_arm64(const uint8_t *code, size_t size)
{
	uint32_t word = number_at(code, size, 0, sizeof(word));
	struct find find = { .load = NO_LOAD };

	if ((word & 0x7c000000) == 0x14000000) /* b, bl: 26 signed bits that count instructions */
		find.jump = (int32_t)(word << 6) >> 4;
	else if ((word & 0xffc00000) == 0xf9400000) /* ldr x: 12 bits that count pointers */
		find.load = (word >> 10 & 0xfff) * sizeof(uint64_t);
	return find;
}

int code_scan(struct code_scan *scan, unsigned int machine, const uint8_t *code, size_t size,
	      uint64_t address)
{
	bool is_arm64 = machine == EM_AARCH64;

	scan->targets.count = 0;
	memset(scan->loads, 0, sizeof(scan->loads));
	for (size_t at = 0; at < size; at += is_arm64 ? sizeof(uint32_t) : 1) {
		struct find find = (is_arm64 ? find_arm64 : find_x86)(code + at, size - at);
		uint64_t slot = find.load / sizeof(uint64_t), target = at + find.jump;

		if (slot < CODE_SCAN_SLOTS && !(find.load % sizeof(uint64_t)))
			scan->loads[slot] = true;
		if (target >= size && vec_push(&scan->targets, address + target))
			return -ENOMEM;
	}
	return 0;
}
