// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/code_step.h"
#include "symbols/dwarf_numbers.h"

#define LENGTH 4
#define NO_REGISTER FRAME_REGISTERS
/* In most instructions, register 31 is zero rather than the stack pointer. */
#define ZERO_REGISTER 31

struct instruction {
	const struct frame_abi *abi;
	struct code_frame *frame;
	uint32_t word;
};

static uint32_t bits(const struct instruction *it, unsigned int first, unsigned int count)
{
	return it->word >> first & ((1U << count) - 1);
}

static int64_t signed_bits(const struct instruction *it, unsigned int first, unsigned int count)
{
	return sign_extend(bits(it, first, count), count);
}

static bool matches(const struct instruction *it, uint32_t mask, uint32_t value)
{
	return (it->word & mask) == value;
}

static void clobber(const struct instruction *it, unsigned int field_at)
{
	if (bits(it, field_at, 5) != ZERO_REGISTER)
		code_frame_clobber(it->frame, it->abi, bits(it, field_at, 5));
}

static void transfer(const struct instruction *it, unsigned int field_at, bool loads, bool is_whole,
		     int64_t offset)
{
	unsigned int number = bits(it, field_at, 5), base = is_whole ? bits(it, 5, 5) : NO_REGISTER;

	if (bits(it, 26, 1) || number == ZERO_REGISTER) /* bit 26 is for vector registers */
		return;
	if (loads)
		code_frame_load(it->frame, it->abi, number, base, offset);
	else
		code_frame_store(it->frame, it->abi, number, base, offset);
}

/* In both forms, indexing 1 moves the base after the access, and 3 before it. */
static void apply_memory(const struct instruction *it)
{
	unsigned int base = bits(it, 5, 5), size = bits(it, 30, 2), indexing = 0;
	int64_t offset = 0;

	if (matches(it, 0x38000000, 0x28000000)) { /* a pair */
		unsigned int width = bits(it, 26, 1) ? 4U << size : size & 2 ? 8 : 4;

		indexing = bits(it, 23, 2);
		offset = signed_bits(it, 15, 7) *
			 (size == 1 && !bits(it, 22, 1) && width == 4 ? 16 : width);
		transfer(it, 0, bits(it, 22, 1), size == 2, indexing == 1 ? 0 : offset);
		transfer(it, 10, bits(it, 22, 1), size == 2, (indexing == 1 ? 0 : offset) + width);
	} else if (matches(it, 0x3b000000, 0x39000000)) { /* one, at a scaled offset */
		transfer(it, 0, bits(it, 22, 2), size == 3, bits(it, 10, 12) << size);
	} else if (matches(it, 0x3b200000, 0x38000000)) { /* one, at a signed offset */
		indexing = bits(it, 10, 2);
		offset = signed_bits(it, 12, 9);
		transfer(it, 0, bits(it, 22, 2), size == 3, indexing == 1 ? 0 : offset);
	} else if (matches(it, 0x3b200c00, 0x38200800)) { /* one, at a register's offset */
		transfer(it, 0, bits(it, 22, 2), false, 0);
	} else if (matches(it, 0xbe800000, 0x0c800000)) { /* vectors, and the base moves */
		code_frame_clobber(it->frame, it->abi, base);
	} else if (!bits(it, 26, 1)) { /* exclusive, atomic or literal */
		clobber(it, 0);
		if (matches(it, 0x3f000000, 0x08000000))
			clobber(it, 16);
	}
	if (indexing % 2)
		code_frame_move(it->frame, it->abi, base, base, offset);
}

static void apply_arithmetic(const struct instruction *it)
{
	int64_t amount = (int64_t)bits(it, 10, 12) << 12 * bits(it, 22, 1);

	if (matches(it, 0xbf800000, 0x91000000)) /* add or sub of a constant, and mov with sp */
		code_frame_move(it->frame, it->abi, bits(it, 0, 5), bits(it, 5, 5),
				bits(it, 30, 1) ? -amount : amount);
	else if (matches(it, 0x3fe00000, 0x0b200000) || matches(it, 0x3f000000, 0x11000000) ||
		 (matches(it, 0x1f800000, 0x12000000) && bits(it, 29, 2) != 3)) /* may write sp */
		code_frame_clobber(it->frame, it->abi, bits(it, 0, 5));
	else if (!matches(it, 0x1fe00000, 0x1a400000)) /* all but ccmp */
		clobber(it, 0);
}

static struct code_step apply_control(const struct instruction *it, uint64_t address)
{
	struct code_step step = { .flow = CODE_BRANCH, .length = LENGTH };

	if (matches(it, 0x7c000000, 0x14000000)) { /* b, bl */
		step.flow = bits(it, 31, 1) ? CODE_CALL : CODE_JUMP;
		step.target = address + LENGTH * signed_bits(it, 0, 26);
	} else if (matches(it, 0xff000000, 0x54000000) || matches(it, 0x7e000000, 0x34000000)) {
		step.target = address + LENGTH * signed_bits(it, 5, 19); /* b.cond, cbz */
	} else if (matches(it, 0x7e000000, 0x36000000)) {
		step.target = address + LENGTH * signed_bits(it, 5, 14);	    /* tbz */
	} else if (it->word == 0xd65f03c0 || matches(it, 0xfffffbff, 0xd65f0bff)) { /* ret, retaa */
		step.flow = CODE_RETURN;
	} else if (matches(it, 0xffdffc1f, 0xd61f0000)) { /* br, blr */
		step.flow = bits(it, 21, 1) ? CODE_CALL : CODE_JUMP;
	} else if (matches(it, 0xffc00000, 0xd5000000) ||
		   it->word == 0xd4000001) { /* system, svc */
		step.flow = CODE_NEXT;
		if (bits(it, 21, 1))
			clobber(it, 0);
	} else {
		step.flow = CODE_STOP;
	}
	if (step.flow == CODE_CALL)
		code_frame_clobber(it->frame, it->abi, it->abi->return_column);
	return step;
}

struct code_step code_step_arm64(const struct frame_abi *abi, struct cursor in, uint64_t address,
				 struct code_frame *frame)
{
	struct instruction it = { .abi = abi, .frame = frame, .word = cursor_u32(&in) };

	/* The classes of the architecture's top-level table. The last holds SVE, which can move sp.
	 */
	if (matches(&it, 0x1c000000, 0x14000000))
		return apply_control(&it, address);
	if (matches(&it, 0x0a000000, 0x08000000))
		apply_memory(&it);
	else if (matches(&it, 0x1c000000, 0x10000000) || matches(&it, 0x0e000000, 0x0a000000))
		apply_arithmetic(&it);
	else if (!matches(&it, 0x0e000000, 0x0e000000))
		return (struct code_step){ .flow = CODE_STOP };
	else if (matches(&it, 0x5f20fc00, 0x1e200000) || matches(&it, 0xbfe0ec00, 0x0e002c00))
		clobber(&it, 0); /* from a floating-point or vector register */
	return (struct code_step){ .flow = CODE_NEXT, .length = LENGTH };
}
