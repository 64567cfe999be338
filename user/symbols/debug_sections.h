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
	DEBUG_LOC,
	DEBUG_LOCLISTS,
	DEBUG_PARTS,
};

enum debug_use {
	DEBUG_FOR_LINES,
	DEBUG_FOR_SPLIT_UNITS, /* the sections of a .dwo or .dwp file */
	DEBUG_FOR_PARAMETERS,  /* with the lists of where variables are, which are large */
};

/* Zero-initialized, it is empty. */
struct debug_sections {
	struct cursor parts[DEBUG_PARTS]; /* empty where the file has none */
	char *unpacked;
};

/*
 * Borrows file. The sections of a kernel module are
 * relocated to the addresses of elf_file_section_base(). Returns -EBADMSG if one is damaged,
 * -ENOTSUP if it is compressed in an unknown way, or -ENOMEM. Deinitialize it even then.
 */
int debug_sections_init(struct debug_sections *sections, const struct elf_file *file,
			enum debug_use use);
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
