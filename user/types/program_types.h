/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The signatures of a program's C and C++ functions, from its DWARF. The program is hostile. */
#pragma once

#include "base/cleanup.h"
#include "types/signature.h"

struct program_types;

/*
 * fd_path leads to the file. path is its name in the root at `root`, which may be NULL: there a
 * separate debug file is looked for first. Borrows all three. Returns 0 or -ENOMEM; a file without
 * DWARF only gives no answers.
 */
int program_types_new(const char *fd_path, const char *path, const char *root,
		      struct program_types **out);
void program_types_free(struct program_types *types);
DEFINE_AUTO(program_types)

/*
 * Of the function that starts at address. False if it is not described, or the compiler has changed
 * how it is called. out holds until the next call.
 */
bool program_types_signature(struct program_types *types, uint64_t address, struct signature *out);
