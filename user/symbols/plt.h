/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for PLT entries, which no symbol table lists. */
#pragma once

#include "symbols/elf_file.h"

/*
 * Adds "name@plt" for each entry, by decoding which GOT slot it jumps through. Knows x86-64 and
 * arm64. Returns 0 or -ENOMEM.
 */
int plt_add_symbols(const struct elf_file *file, struct symtab *out);
