/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compiles an ELF file's unwind information into a table for BPF. Any thread. */
#pragma once

#include <libelf.h>

#include "base/buf.h"
#include "hytrace/unwind_table.h"

/*
 * Fills an empty buffer with a struct hy_table and what follows it. The file is hostile, and may
 * change meanwhile. One with no unwind information gives a table with no pages. Returns -ENOEXEC if
 * it is not ELF for this machine, and -EFBIG if the table would pass size_limit or take too long.
 */
int unwind_table_compile(int fd, size_t size_limit, struct buf *out);
/* The same for the running kernel's 64-bit vDSO. */
int unwind_table_compile_vdso(size_t size_limit, struct buf *out);
/* The same for a file that is open already, and may be for another machine. */
int unwind_table_compile_elf(Elf *elf, size_t size_limit, struct buf *out);
