/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where in an ELF file a function starts, which is what a uprobe is set by. */
#pragma once

#include <stdint.h>

/*
 * Returns -ENOEXEC if fd is no ELF file, -ENOENT if it defines no function of that name, and
 * -ENOTSUP for an indirect function, whose symbol is only the code that picks the real one.
 */
int function_offset(int fd, const char *name, uint64_t *out);
