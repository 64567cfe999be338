/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A program or library with its debug file: names, source lines and unwind rules by file offset.
 * DWARF is loaded when it is first needed. One thread at a time.
 */
#pragma once

#include "base/warnings.h"
#include "symbols/locate.h"
#include "symbols/source_place.h"
#include "symbols/unwind.h"

struct binary;

/* One mapping of the file's code. It places a debug file whose binary is gone. */
struct binary_mapping {
	uint64_t offset, size;
};

/* Borrows opts. Fails as locate_binary() does, or with -ENOMEM. */
int binary_new(const struct locate_opts *opts, const struct locate_target *target,
	       struct binary_mapping mapping, struct binary **out);
void binary_free(struct binary *binary);
DEFINE_AUTO(binary)

/* The address that the file's symbols use for offset. False if no segment holds it. */
bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *out);

/* These take such an address; what they return lives as long as binary. */
const struct symbol *binary_symbol(const struct binary *binary, uint64_t address);
const struct symbol *binary_variable(struct binary *binary, uint64_t address);
/* As debug_info_find(). */
unsigned int binary_source(struct binary *binary, uint64_t address, bool with_lines,
			   struct source_place out[SOURCE_MAX_DEPTH]);
const struct unwind_rule *binary_unwind_rule(struct binary *binary, uint64_t address);

/* As debug_info_lacks_inlines(). */
bool binary_lacks_inlines(const struct binary *binary);

/* Where the function that holds address starts, even if it has no name. False if unknown. */
bool binary_function_start(const struct binary *binary, uint64_t address, uint64_t *out);

/* Whether it takes its parameters to tell a function from others in the file. */
bool binary_has_overloads(struct binary *binary, const char *mangled);

/* The instructions of the function that holds address; false if they cannot be had. */
bool binary_function_code(const struct binary *binary, uint64_t address, struct function_code *out);

/* Whole pages of a file's code. */
struct binary_code {
	uint64_t offset, size;
	uint64_t distance; /* in memory, to their start from the byte that was asked about; may wrap
			    */
};

/*
 * The code that holds offset or, for 0, the first that there is. False unless it is a program,
 * which is never unloaded.
 */
bool binary_program_code(const struct binary *binary, uint64_t offset, struct binary_code *out);

enum binary_lack {
	BINARY_LACKS_NOTHING,
	BINARY_LACKS_DEBUG_FILE,
	BINARY_LACKS_ID, /* as well, so that no debug file could be matched with it */
};

/* Why only its exported functions have names; and why code that was asked about has no lines. */
enum binary_lack binary_lack_of_names(const struct binary *binary);
enum binary_lack binary_lack_of_lines(const struct binary *binary);

/* Says what it has or refers to that could not be used, if anything. */
void binary_explain(const struct binary *binary, struct warnings *warnings);
