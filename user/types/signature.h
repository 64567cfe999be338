/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a function takes and returns, and where its arguments are as it is entered. */
#pragma once

#include "types/c_type.h"

#define SIGNATURE_MAX_PARAMETERS 16
/* The words that BPF takes from registers, as arg1 to arg6. Later ones are on the stack. */
#define SIGNATURE_REGISTERS 6
#define SIGNATURE_NOWHERE (-1)

struct parameter {
	const char *name; /* may be empty */
	struct c_type type;
	int word; /* its first, from 0; or SIGNATURE_NOWHERE */
};

struct signature {
	struct c_type result;
	struct parameter parameters[SIGNATURE_MAX_PARAMETERS];
	size_t count;
	bool is_variadic; /* or it has more parameters than fit here */
};

/* From a FUNC_PROTO, by this machine's calling convention. */
void signature_init(struct signature *signature, struct c_type prototype);

/* Appends it, as in "int vfs_open(const struct path *path, struct file *file)". */
void signature_declare(const struct signature *signature, const char *name, struct buf *out);
