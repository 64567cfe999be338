/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The BTF of the running kernel and its modules, read when it is first needed. */
#pragma once

#include "base/intern.h"
#include "types/signature.h"

/* Zero-initialized, it has read nothing. */
struct kernel_types {
	VEC(struct kernel_btf) parts; /* the kernel's, then modules' */
};

void kernel_types_deinit(struct kernel_types *types);

/* That of the kernel itself, or NULL. */
const struct btf *kernel_types_btf(struct kernel_types *types);

/*
 * module is NULL for the kernel itself. False if BTF does not describe the function. Of several
 * functions with one name it may describe any, so do not ask about those.
 */
bool kernel_types_signature(struct kernel_types *types, const char *module, const char *function,
			    struct signature *out);
