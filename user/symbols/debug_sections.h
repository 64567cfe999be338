/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sections of DWARF that names and lines need, ready to be read. Left to itself, libdw unpacks
 * every section before it reads any, which can take longer than all the rest of a command; may not
 * know zstd; and opens whatever path a file names, a FIFO too. So it is shown only these.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "symbols/elf_file.h"

/* The largest first, since they are unpacked in this order. */
enum debug_part {
	DEBUG_INFO,
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_ABBREV,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_LINE_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_TYPES,
	DEBUG_CU_INDEX,
	DEBUG_PARTS,
};

/* Zero-initialized, it is empty. */
struct debug_sections {
	struct cursor parts[DEBUG_PARTS]; /* empty where the file has none */
	char *unpacked;
};

/*
 * Borrows file. is_split asks for the sections of a .dwo or .dwp file. Those of a kernel module are
 * relocated to the addresses of elf_file_section_base(). Returns -EBADMSG if one is damaged,
 * -ENOTSUP if it is compressed in an unknown way, or -ENOMEM. Deinitialize it even then.
 */
int debug_sections_init(struct debug_sections *sections, const struct elf_file *file,
			bool is_split);
void debug_sections_deinit(struct debug_sections *sections);

/* libdw's reading of some parts. */
struct debug_view {
	Dwarf *dwarf;
	Elf *elf;
	struct debug_view_head *head;
};

/* Borrows the bytes of the parts. Returns 0 or -ENOMEM; deinitialize it even then. */
int debug_view_init(struct debug_view *view, const struct cursor parts[DEBUG_PARTS]);
void debug_view_deinit(struct debug_view *view);
