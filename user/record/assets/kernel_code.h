/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a reader needs to name the kernel's code: its symbols, its maps and its vDSO. */
#pragma once

#include "base/buf.h"
#include "record/assets/kernel_modules.h"
#include "record/core/notes.h"
#include "symbols/build_id.h"

/* Leaves an empty id if there is none. */
void kernel_code_vdso_id(struct build_id *out);

/* This process's vDSO, which is that of every 64-bit process. NULL if it has none. */
const void *kernel_code_vdso(size_t *size);

/*
 * Reads /proc/kallsyms, which takes a while. Leaves out empty, with a note, if addresses are
 * hidden.
 */
void kernel_code_read_symbols(struct notes *notes, struct buf *out);

/* Append MMAP records: for the kernel itself, and for modules. */
void kernel_code_add_maps(const struct buf *symbols, struct buf *out);
void kernel_code_add_modules(const struct kernel_modules *modules, struct buf *out);

/* Appends KSYMBOL records for the BPF programs that are loaded now. */
void kernel_code_add_bpf(struct buf *out);
