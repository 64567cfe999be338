/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Interprets DWARF call frame information: .eh_frame and .debug_frame. An FDE describes one run of
 * code, and a CIE holds what many of them share. libdw answers for one address at a time, starting
 * over for each, which is too slow for a table of all.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/frame_rule.h"

struct cfi_cie {
	bool is_valid, has_augmentation_data;
	uint8_t address_encoding;
	uint64_t at, code_factor, data_factor;
	struct frame_rule initial;
};

/* Fill in the first four, and zeros. One thread at a time. */
struct cfi_section {
	const struct frame_abi *abi;
	struct cursor bytes;
	uint64_t address;
	bool is_debug_frame;
	struct cfi_cie cie; /* the last one used */
};

struct cfi_fde {
	uint64_t start, end;
	size_t at; /* in the section */
	bool is_signal;
};

/* Finds the next sound FDE from *at, which starts as 0. False at the end. */
bool cfi_next_fde(struct cfi_section *section, size_t *at, struct cfi_fde *out);

/* Walks the rules of the FDE at `at`, as far as they are sound. Returns the visitor's result. */
int cfi_walk(struct cfi_section *section, size_t at, const struct frame_walk *walk);

/* The address of .eh_frame, from an .eh_frame_hdr that is loaded at address. 0 if it is unsound. */
uint64_t cfi_address_from_header(const struct frame_abi *abi, struct cursor header,
				 uint64_t address);
