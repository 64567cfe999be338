/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values that a probe's fields can start from, and where each is as the probe fires. */
#pragma once

#include "types/signature.h"

#define PROBE_NAME_SIZE 64
#define USDT_MAX_ARGUMENTS 12

enum origin_kind {
	ORIGIN_NOWHERE,
	ORIGIN_WORD,	 /* `number` is its index in struct hy_probe_record */
	ORIGIN_REGISTER, /* `number` is its offset in struct pt_regs */
	ORIGIN_CONSTANT,
};

struct origin {
	enum origin_kind kind;
	int32_t number;
	bool is_indirect; /* that gives an address, and the value is `displacement` bytes from it */
	int32_t displacement;
};

struct probe_value {
	char name[PROBE_NAME_SIZE];
	struct origin origin;
	struct c_type type; /* void if it has none; then the next two tell what is known */
	unsigned int size;
	bool is_signed;
};

/* Where a function's arguments are. */
enum convention {
	CONVENTION_C,
	CONVENTION_GO,
	CONVENTION_I386,
};

struct probe_scope {
	bool in_kernel, is_return;
	enum convention convention;
	struct probe_value values[SIGNATURE_MAX_PARAMETERS + SIGNATURE_REGISTERS];
	size_t count;
};

/* To a scope with the first three set. signature may be NULL; its types are borrowed. */
void probe_scope_add_function(struct probe_scope *scope, const struct signature *signature);

/* From a USDT note. An argument that it lacks, or that BPF cannot follow, is nowhere. */
void probe_scope_add_usdt(struct probe_scope *scope, const char *arguments, size_t at_least);

const struct probe_value *probe_scope_find(const struct probe_scope *scope, const char *name);

/* How many bytes of text are a C identifier. */
size_t probe_name_length(const char *text);
