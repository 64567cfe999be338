/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the DWARF expressions of a rule. */
#pragma once

#include <stddef.h>

#include "symbols/frame_rule.h"

/* Every register is read by DW_OP_bregx, and every constant is a DW_OP_constu. */
struct frame_op {
	uint64_t operand;
	uint8_t code, base; /* base is the register of DW_OP_bregx */
};

/* Returns their number; 0 if there are more than room, or one is not understood. */
size_t frame_expression_decode(const struct frame_abi *abi, const struct frame_value *value,
			       struct frame_op *out, size_t room);
