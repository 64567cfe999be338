/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that one file tells about unwinding its code, from whichever source: the one place where
 * rules come from. One thread at a time.
 */
#pragma once

#include "base/cleanup.h"
#include "symbols/elf_image.h"

/* The only variable that rules are taken from: 32 bits, the size of V8's built-in code. */
#define V8_BUILTINS_SIZE_SYMBOL "v8_Default_embedded_blob_code_size_"

struct unwind_info;

/*
 * Borrows file, and reads from it only now. Returns -ENOEXEC for an unknown architecture, -EFBIG if
 * there is too much to read, or -ENOMEM.
 */
int unwind_info_new(Elf *file, struct unwind_info **out);
/* The same for a binary that is gone. It has no rules until its debug file is added. */
int unwind_info_new_without_code(Elf *debug_file, struct unwind_info **out);
void unwind_info_free(struct unwind_info *info);
DEFINE_AUTO(unwind_info)

/* Borrows the file's debug file, and adds what only that tells. Fails likewise. */
int unwind_info_add_debug_file(struct unwind_info *info, Elf *debug_file);

const struct elf_image *unwind_info_image(const struct unwind_info *info);

/* Leaves out the code of which nothing is known. Returns the visitor's last result. */
int unwind_info_walk(struct unwind_info *info, const struct frame_walk *walk);
/* The rule's kind is FRAME_UNKNOWN if there is none. Its expressions live as long as info. */
void unwind_info_find(struct unwind_info *info, uint64_t address, struct frame_rule *out);
