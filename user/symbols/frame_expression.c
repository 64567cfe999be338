// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/frame_expression.h"

#include <dwarf.h>

#include "symbols/dwarf_numbers.h"

static struct frame_op constant(uint64_t value)
{
	return (struct frame_op){ .code = DW_OP_constu, .operand = value };
}

static struct frame_op decode_register(const struct frame_abi *abi, uint64_t number,
				       struct cursor *in)
{
	return (struct frame_op){ .code = DW_OP_bregx,
				  .base = frame_abi_register(abi, number),
				  .operand = read_sleb(in) };
}

static struct frame_op decode(const struct frame_abi *abi, struct cursor *in)
{
	uint8_t code = read_unsigned(in, 1);

	switch (code) {
	case DW_OP_breg0 ... DW_OP_breg31:
		return decode_register(abi, code - DW_OP_breg0, in);
	case DW_OP_bregx:
		return decode_register(abi, read_uleb(in), in);
	case DW_OP_lit0 ... DW_OP_lit31:
		return constant(code - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_const8s: {
		/* They come in pairs, unsigned and signed, of 1, 2, 4 and 8 bytes. */
		unsigned int number = code - DW_OP_const1u, size = 1U << number / 2;

		return constant(number % 2 ? (uint64_t)read_signed(in, size)
					   : read_unsigned(in, size));
	}
	case DW_OP_constu:
	case DW_OP_consts:
		return constant(read_leb(in, code == DW_OP_consts));
	case DW_OP_plus_uconst:
		return (struct frame_op){ .code = code, .operand = read_uleb(in) };
	case DW_OP_deref:
	case DW_OP_drop:
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_mul:
	case DW_OP_and:
	case DW_OP_or:
	case DW_OP_shl:
	case DW_OP_ge:
		return (struct frame_op){ .code = code };
	default:
		in->failed = true;
		return constant(0);
	}
}

size_t frame_expression_decode(const struct frame_abi *abi, const struct frame_value *value,
			       struct frame_op *out, size_t room)
{
	struct cursor in = cursor_over(value->expression, value->expression_size);
	size_t count = 0;

	while (cursor_left(&in) && count < room)
		out[count++] = decode(abi, &in);
	return in.failed || cursor_left(&in) ? 0 : count;
}
