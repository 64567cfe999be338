// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/code_step.h"
#include "symbols/dwarf_numbers.h"

#define MAX_LENGTH 15
#define NO_REGISTER FRAME_REGISTERS
#define SECOND_MAP 0x100 /* added to the opcodes that follow 0x0f */
#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

/*
 * For each opcode, the operand that it writes. With a ModRM byte: n for neither, r for the register
 * field, m for the other, b for both, and capitals if it writes a byte. Without: o for the register
 * in the opcode, and - for none that matters here. A space is an opcode that is not understood.
 */
/* clang-format off */
static const char written[] =
	"MmRr--  MmRr--  " "MmRr--  MmRr--  " "MmRr--  MmRr--  " "MmRr--  nnnn--  " /* 00 */
	"oooooooooooooooo" "----------------" "   r    -r-r    " "----------------" /* 40 */
	"Mm mnnBbMmRr r  " "oooooooo-- -----" "    ------------" "OOOOOOOOoooooooo" /* 80 */
	"Mm -  Mm -  --  " "MmMm    nnnnnnnn" "----    -- -    " "    --Mm--  --Mm" /* c0 */
	"     -     - n  " "nnnnnnnnnnnnnnnn" "        nnnnrrnn" " -              " /* 0f 00 */
	"rrrrrrrrrrrrrrrr" "rnnnnnnnnnnnnnnn" "nnnnnnnnnnnnnnnn" "nnnnnnn-    nnmn" /* 0f 40 */
	"----------------" "MMMMMMMMMMMMMMMM" "  -nmm     mmmnr" "Mm m  rrr mmrrrr" /* 0f 80 */
	"Bbnnnrnmoooooooo" "nnnnnnnrnnnnnnnn" "nnnnnnnnnnnnnnnn" "nnnnnnnnnnnnnnn "; /* 0f c0 */
/* clang-format on */

_Static_assert(sizeof(written) == 2 * SECOND_MAP + 1, "a letter for each opcode");

struct instruction {
	const struct frame_abi *abi;
	unsigned int opcode, rex;
	bool is_short, repeats; /* prefixes 0x66 and 0xf3 */
	unsigned int field;	/* ModRM's register field, which may extend the opcode */
	/* As DWARF numbers. rm is the other operand if a register, and base if it is base + offset.
	 */
	unsigned int reg, rm, base;
	bool is_pc_relative;
	int64_t offset, immediate;
};

static unsigned int to_dwarf(const struct instruction *it, unsigned int bits, unsigned int rex_bit)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	char form = written[it->opcode];

	if (it->rex & rex_bit)
		return 8 + bits;
	/* Without a REX prefix, bytes 4 to 7 are the second bytes of registers 0 to 3. */
	return numbers[form >= 'A' && form <= 'Z' && !it->rex ? bits % 4 : bits];
}

static void read_opcode(struct instruction *it, struct cursor *in)
{
	uint8_t byte = read_unsigned(in, 1);

	for (; byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\xf0\xf2\xf3", byte);
	     byte = read_unsigned(in, 1)) {
		it->is_short |= byte == 0x66;
		it->repeats |= byte == 0xf3;
	}
	if (it->abi->word_size == 8 && byte >> 4 == 4) {
		it->rex = byte;
		byte = read_unsigned(in, 1);
	}
	it->is_short &= !(it->rex & REX_W);
	it->opcode = byte == 0x0f ? SECOND_MAP + read_unsigned(in, 1) : byte;
}

static void read_modrm(struct instruction *it, struct cursor *in)
{
	uint8_t byte = read_unsigned(in, 1), mode = byte >> 6, base = byte & 7;
	bool has_sib = base == 4, has_index = false;

	it->field = byte >> 3 & 7;
	it->reg = to_dwarf(it, it->field, REX_R);
	if (mode == 3) {
		it->rm = to_dwarf(it, base, REX_B);
		return;
	}
	if (has_sib) {
		byte = read_unsigned(in, 1);
		base = byte & 7;
		has_index = (byte >> 3 & 7) != 4 || it->rex & REX_X;
	}
	if (mode || base == 5)
		it->offset = read_signed(in, mode == 1 ? 1 : 4);
	if (!mode && base == 5)
		it->is_pc_relative = !has_sib && it->abi->word_size == 8;
	else if (!has_index)
		it->base = to_dwarf(it, base, REX_B);
}

static unsigned int immediate_size(const struct instruction *it)
{
	unsigned int full = it->is_short ? 2 : 4;

	switch (it->opcode) {
	case 0x00 ... 0x3f:
		return it->opcode % 8 == 4 ? 1 : it->opcode % 8 == 5 ? full : 0;
	case 0x6a:
	case 0x6b:
	case 0x70 ... 0x80:
	case 0x83:
	case 0xa8:
	case 0xb0 ... 0xb7:
	case 0xc0:
	case 0xc1:
	case 0xc6:
	case 0xcd:
	case 0xe0 ... 0xe3:
	case 0xeb:
	case 0x170 ... 0x173:
	case 0x1a4:
	case 0x1ac:
	case 0x1ba:
	case 0x1c2:
	case 0x1c4 ... 0x1c6:
		return 1;
	case 0x68:
	case 0x69:
	case 0x81:
	case 0xa9:
	case 0xc7:
		return full;
	case 0xe8:
	case 0xe9:
	case 0x180 ... 0x18f:
		return 4;
	case 0xb8 ... 0xbf:
		return it->rex & REX_W ? 8 : full;
	case 0xf6:
	case 0xf7: /* only test has one */
		return it->field > 1 ? 0 : it->opcode == 0xf6 ? 1 : full;
	default:
		return 0;
	}
}

static void push(const struct instruction *it, struct code_frame *frame, unsigned int source)
{
	const struct frame_abi *abi = it->abi;

	code_frame_move(frame, abi, abi->sp, it->is_short ? NO_REGISTER : abi->sp, -abi->word_size);
	code_frame_store(frame, abi, source, abi->sp, 0);
}

static void pop(const struct instruction *it, struct code_frame *frame, unsigned int target)
{
	const struct frame_abi *abi = it->abi;

	code_frame_load(frame, abi, target, abi->sp, 0);
	code_frame_move(frame, abi, abi->sp, it->is_short ? NO_REGISTER : abi->sp, abi->word_size);
}

/* Those that can move a whole pointer in a way that is known. */
static bool apply_move(const struct instruction *it, struct code_frame *frame)
{
	const struct frame_abi *abi = it->abi;
	bool is_arithmetic = it->opcode == 0x81 || it->opcode == 0x83;

	if (abi->word_size == 8 ? !(it->rex & REX_W) : it->is_short)
		return false;
	if (is_arithmetic && (it->field == 0 || it->field == 5)) /* add, sub */
		code_frame_move(frame, abi, it->rm, it->rm,
				it->field ? -it->immediate : it->immediate);
	else if (it->opcode == 0x8d) /* lea */
		code_frame_move(frame, abi, it->reg, it->base, it->offset);
	else if (it->opcode == 0x89 && it->rm != NO_REGISTER)
		code_frame_move(frame, abi, it->rm, it->reg, 0);
	else if (it->opcode == 0x8b && it->rm != NO_REGISTER)
		code_frame_move(frame, abi, it->reg, it->rm, 0);
	else if (it->opcode == 0x89)
		code_frame_store(frame, abi, it->reg, it->base, it->offset);
	else if (it->opcode == 0x8b)
		code_frame_load(frame, abi, it->reg, it->base, it->offset);
	else
		return false;
	return true;
}

static bool only_reads(const struct instruction *it)
{
	switch (it->opcode) {
	case 0x80 ... 0x83: /* cmp */
		return it->field == 7;
	case 0xf6:
	case 0xf7: /* all but not and neg */
		return it->field != 2 && it->field != 3;
	case 0x17e: /* movq between vector registers */
		return it->repeats;
	case 0x1ba: /* bt */
		return it->field == 4;
	default:
		return false;
	}
}

static void apply_writes(const struct instruction *it, struct code_frame *frame)
{
	char form = written[it->opcode];

	if (apply_move(it, frame) || only_reads(it))
		return;
	if (strchr("rRbBoO", form))
		code_frame_clobber(frame, it->abi, it->reg);
	if (strchr("mMbB", form))
		code_frame_clobber(frame, it->abi, it->rm);
}

static enum code_flow apply(const struct instruction *it, struct code_frame *frame)
{
	const struct frame_abi *abi = it->abi;

	switch (it->opcode) {
	case 0x50 ... 0x57:
		push(it, frame, to_dwarf(it, it->opcode % 8, REX_B));
		break;
	case 0x58 ... 0x5f:
		pop(it, frame, to_dwarf(it, it->opcode % 8, REX_B));
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(it, frame, NO_REGISTER);
		break;
	case 0x9d:
		pop(it, frame, NO_REGISTER);
		break;
	case 0xc9: /* leave */
		code_frame_move(frame, abi, abi->sp, abi->fp, 0);
		pop(it, frame, abi->fp);
		break;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return CODE_BRANCH;
	case 0xe8:
		if (it->immediate)
			return CODE_CALL;
		push(it, frame, NO_REGISTER); /* how 32-bit code learns its own address */
		break;
	case 0xe9:
	case 0xeb:
		return CODE_JUMP;
	case 0xc3:
		return CODE_RETURN;
	case 0xcc:
	case 0xf4:
	case 0x10b: /* int3, hlt, ud2 */
		return CODE_STOP;
	case 0x1a2: /* cpuid */
		code_frame_clobber(frame, abi, abi->base);
		break;
	case 0xff:
		if (it->field == 6)
			push(it, frame, it->rm);
		else if (it->field > 1)
			return it->field == 2 ? CODE_CALL : it->field == 4 ? CODE_JUMP : CODE_STOP;
		else
			apply_writes(it, frame);
		break;
	default:
		apply_writes(it, frame);
	}
	return CODE_NEXT;
}

struct code_step code_step_x86(const struct frame_abi *abi, struct cursor in, uint64_t address,
			       struct code_frame *frame)
{
	struct instruction it = { .abi = abi, .rm = NO_REGISTER, .base = NO_REGISTER };
	struct code_step step = { .flow = CODE_STOP };
	size_t start = in.at;
	unsigned int size;
	char form;

	in.size = MIN(in.size, start + MAX_LENGTH);
	read_opcode(&it, &in);
	form = written[it.opcode];
	if (form == 'o' || form == 'O')
		it.reg = to_dwarf(&it, it.opcode % 8, REX_B);
	else if (form != '-')
		read_modrm(&it, &in);
	size = immediate_size(&it);
	it.immediate = size ? read_signed(&in, size) : 0;
	if (form == ' ' || in.failed)
		return step;
	step.length = in.at - start;
	step.flow = apply(&it, frame);
	if (step.flow != CODE_NEXT && size)
		step.target = address + step.length + it.immediate;
	else if (it.opcode == 0x8d && it.is_pc_relative)
		step.target = address + step.length + it.offset;
	return step;
}
