/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The debug files of a recording's kernel and its modules: lines, inlined functions, and names
 * where kallsyms has none. They are found on first use. One thread at a time.
 */
#pragma once

#include "analysis/code/kernel_names.h"
#include "base/intern.h"
#include "symbols/debug_info.h"

/* A vmlinux, or a module's file. */
struct kernel_file {
	struct elf_file *elf;
	struct symtab functions; /* read when first needed */
	struct debug_info *dwarf;
	int error;	      /* why it cannot be used */
	VEC(uint64_t) shifts; /* of those of a module's sections that agree with kallsyms */
	bool was_asked, was_misplaced;
};

/* The first group, which it borrows, is set before the first search; the rest starts as zeros. */
struct kernel_image {
	const struct locate_opts *locate;
	struct kernel_names *names; /* its recording is not NULL */
	const char *given_path;	    /* by the user; may be NULL */

	bool tried_kernel, tried_modules, lacked_a_name;
	struct kernel_file kernel;
	uint64_t shift;		    /* from a recorded address to one in vmlinux */
	struct intern module_paths; /* from "[ext4]" to a string in `paths` */
	struct arena paths;
	struct intern modules; /* from "[ext4]" to a struct kernel_file */
};

void kernel_image_deinit(struct kernel_image *image);

/* From vmlinux alone. False if it has no name for address. */
bool kernel_image_name(struct kernel_image *image, uint64_t address, struct kernel_function *out);

/* As debug_info_find(). object is what the recording has mapped at address, as in "[ext4]". */
unsigned int kernel_image_source(struct kernel_image *image, const char *object, uint64_t address,
				 bool with_lines, struct source_place out[SOURCE_MAX_DEPTH]);

/* From vmlinux: the code of the function that holds address, which is at that file's addresses. */
bool kernel_image_code(struct kernel_image *image, uint64_t address, struct function_code *out);

/* Says why the file that was given was not used or, with wants_lines, why any code has no lines. */
void kernel_image_explain(const struct kernel_image *image, bool wants_lines,
			  struct warnings *warnings);
