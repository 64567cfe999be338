// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/frame_rule.h"

#include <elf.h>

#include "base/macros.h"

#define X86_REGISTERS .sp = 7, .fp = 6, .base = 3, .return_column = 16, .calls_push = true

static const struct frame_abi abis[] = {
	{ .machine = EM_X86_64, .word_size = 8, X86_REGISTERS },
	{ .machine = EM_386, .word_size = 4, X86_REGISTERS },
	{ .machine = EM_AARCH64,
	  .word_size = 8,
	  .sp = 31,
	  .fp = 29,
	  .base = 19,
	  .return_column = 30 },
};

const struct frame_abi *frame_abi_find(unsigned int machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(abis); i++)
		if (abis[i].machine == machine)
			return &abis[i];
	return NULL;
}

unsigned int frame_abi_register(const struct frame_abi *abi, uint64_t number)
{
	/* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
	static const uint8_t from_i386[] = { 0, 2, 1, 3, 7, 6, 4, 5, 16 };

	if (abi->machine == EM_386)
		return number < ARRAY_SIZE(from_i386) ? from_i386[number] : FRAME_REGISTERS;
	return MIN(number, FRAME_REGISTERS);
}

void frame_rule_init(struct frame_rule *rule, const struct frame_abi *abi)
{
	*rule = (struct frame_rule){ .kind = FRAME_DESCRIBED,
				     .return_column = abi->return_column,
				     .cfa = { .how = FRAME_IS_REGISTER, .base = abi->sp } };
	if (!abi->calls_push)
		return;
	rule->cfa.offset = abi->word_size;
	rule->registers[abi->return_column] =
		(struct frame_value){ .how = FRAME_AT_CFA, .offset = -abi->word_size };
}

void frame_rule_lose_untracked(struct frame_rule *rule, const struct frame_abi *abi)
{
	for (unsigned int i = 0; i < (abi->calls_push ? abi->return_column : FRAME_REGISTERS); i++)
		if (i != abi->sp && i != abi->fp && i != abi->base && i != abi->return_column)
			rule->registers[i].how = FRAME_UNDEFINED;
}
