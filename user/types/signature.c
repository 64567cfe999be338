// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/signature.h"

#include <bpf/btf.h>

#if defined(__x86_64__)
#define IS_X86 true
#else
#define IS_X86 false
#endif

/* A struct that is larger goes through memory. */
#define LARGEST_IN_REGISTERS 16

struct placing {
	int registers, stack_words; /* taken so far */
	bool is_lost;
};

static bool is_no_integer(const struct c_member *member, UNUSED void *context)
{
	enum c_kind kind = c_type_kind(member->type);

	if (kind == C_STRUCT)
		return c_type_each_member(member->type, is_no_integer, NULL);
	if (kind == C_ARRAY)
		return c_type_size(c_type_target(member->type)) != 1;
	return kind == C_FLOAT || kind == C_VOID;
}

/* What is not plain is not guessed at: neither it nor any later parameter gets a place. */
static int place(struct placing *placing, struct c_type type)
{
	uint64_t size = c_type_size(type);
	int words = ALIGN_UP(size, 8) / 8, word;

	if (c_type_kind(type) == C_FLOAT && size <= 8)
		return SIGNATURE_NOWHERE;
	/* A 128-bit number is aligned, in registers or on the stack. */
	placing->is_lost |= !size ||
			    size > (c_type_kind(type) == C_STRUCT ? LARGEST_IN_REGISTERS : 8) ||
			    is_no_integer(&(struct c_member){ .type = type }, NULL);
	if (placing->is_lost)
		return SIGNATURE_NOWHERE;
	if (placing->registers + words <= SIGNATURE_REGISTERS) {
		word = placing->registers;
		placing->registers += words;
		return word;
	}
	/* arm64 has two more registers, which BPF does not take. */
	placing->is_lost = !IS_X86;
	word = SIGNATURE_REGISTERS + placing->stack_words;
	placing->stack_words += words;
	return placing->is_lost ? SIGNATURE_NOWHERE : word;
}

void signature_init(struct signature *signature, struct c_type prototype)
{
	const struct btf_type *found = btf__type_by_id(prototype.btf, prototype.id);
	struct placing placing = { 0 };

	*signature = (struct signature){ .result = { prototype.btf, found->type } };
	/* The caller passes where a large result goes; on arm64, in a register of its own. */
	if (IS_X86 && c_type_kind(signature->result) == C_STRUCT &&
	    c_type_size(signature->result) > LARGEST_IN_REGISTERS)
		placing.registers++;
	for (int i = 0; i < btf_vlen(found) && !signature->is_variadic; i++) {
		const struct btf_param *parameter = &btf_params(found)[i];
		struct c_type type = { prototype.btf, parameter->type };

		if (!parameter->type || i == SIGNATURE_MAX_PARAMETERS)
			signature->is_variadic = true;
		else
			signature->parameters[signature->count++] = (struct parameter){
				.name = btf__name_by_offset(type.btf, parameter->name_off) ?: "",
				.type = type,
				.word = place(&placing, type),
			};
	}
}

void signature_declare(const struct signature *signature, const char *name, struct buf *out)
{
	c_type_declare(signature->result, name, out);
	buf_add_text(out, "(");
	for (size_t i = 0; i < signature->count; i++) {
		buf_add_text(out, i ? ", " : "");
		c_type_declare(signature->parameters[i].type, signature->parameters[i].name, out);
	}
	buf_add_text(out, signature->is_variadic ? ", ...)" : signature->count ? ")" : "void)");
}
