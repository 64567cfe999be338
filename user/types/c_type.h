/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A C type, as BTF describes it. A program's DWARF is turned into BTF first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

struct btf;

/* Borrows btf. Zero-initialized, it is void. */
struct c_type {
	const struct btf *btf;
	uint32_t id;
};

enum c_kind {
	C_VOID, /* or a function, or a type that is only declared */
	C_SIGNED,
	C_UNSIGNED,
	C_POINTER,
	C_FLOAT,
	C_STRUCT, /* or a union */
	C_ARRAY,
};

/* These look through typedefs and qualifiers. */
enum c_kind c_type_kind(struct c_type type);
uint64_t c_type_size(struct c_type type);
/* What a pointer points to, or an array holds. */
struct c_type c_type_target(struct c_type type);
/* Whether it is a pointer to char, or an array of it. */
bool c_type_is_text(struct c_type type);

struct c_member {
	const char *name;
	struct c_type type;
	uint64_t bit_offset;
	unsigned int bits; /* 0 unless it is a bit field */
};

/* Visits a struct's members, and those of its unnamed ones, until visit returns true. */
bool c_type_each_member(struct c_type type, bool (*visit)(const struct c_member *, void *),
			void *context);
bool c_type_member(struct c_type type, const char *name, struct c_member *out);

/* Appends the declaration of `name`, which may be empty, as in "const char *name". */
void c_type_declare(struct c_type type, const char *name, struct buf *out);
