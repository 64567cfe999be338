/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for the stubs through which a file calls others, which symbol tables seldom list. */
#pragma once

#include "symbols/elf_file.h"

/*
 * Fills an empty table with "name@plt" for each stub, by decoding which GOT slot it jumps through,
 * and with the name of the section for the code that stubs share. `functions` is sorted, and names
 * the file's own indirect functions. Knows x86-64, i386 and arm64. Returns 0 or -ENOMEM.
 */
int plt_list_stubs(const struct elf_file *file, const struct symtab *functions, struct symtab *out);
