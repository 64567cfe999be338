/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the names of one code object come from. Private to the code table, whose lock guards it. */
#pragma once

#include "analysis/code/frame.h"
#include "analysis/code/kernel_image.h"
#include "analysis/code/line_excerpt.h"
#include "base/warnings.h"
#include "perfdata/recording.h"
#include "symbols/binary.h"
#include "symbols/jit_map.h"

struct symbol_opts {
	const char *symfs;    /* may be NULL */
	const char *kallsyms; /* a file of kernel symbols to use in any case; may be NULL */
	const char *vmlinux;  /* may be NULL */
	bool debuginfod;
	/* The user asked for these. Only then is the kernel's DWARF read, or a lack of lines told
	 * of. */
	bool wants_inlines, wants_lines;
	const struct locate_live *live; /* for records of the running machine; may be NULL */
	/* For a pack: these learn what the names take. May be NULL. */
	struct locate_witness *witness;
	struct kernel_excerpt *kernel_excerpt;
	struct intern *line_excerpts; /* from a struct kept_name's text to a line_excerpt_draft */
	struct names *live_names;     /* the same */
};

enum source_kind {
	SOURCE_NONE,
	SOURCE_FILE,
	SOURCE_JIT_MAP,
	SOURCE_KALLSYMS,
	SOURCE_KSYMBOL, /* a single function, such as a BPF program */
};

struct code_source {
	struct code_object object;
	enum source_kind kind;
	struct locate_target target;   /* SOURCE_FILE */
	struct binary_mapping mapping; /* SOURCE_FILE */
	uint32_t pid;		       /* SOURCE_JIT_MAP */
	const char *function_name;     /* SOURCE_KSYMBOL */

	bool is_loaded;
	int load_error;
	uint64_t loaded_ns;
	uint64_t jit_size; /* of the text of a live JIT map */
	bool lacked_a_name;
	bool is_jvm; /* SOURCE_JIT_MAP: Java frames name its code. Any thread sets it. */
	struct binary *binary;
	struct line_excerpt lines; /* of a pack */
	int lines_error;
	bool tried_lines;
	struct jit_map jit_map;
	struct u64map places;	 /* by offset; in a JIT map, by the symbol too */
	struct u64map functions; /* of a file, by their start */
};

/* What all sources share. */
struct code_context {
	const struct recording *recording; /* NULL for records of the running machine */
	struct symbol_opts opts;
	struct locate_opts locate;
	char *kept_dir;
	size_t binaries_loaded;
	struct kernel_names kernel;
	struct kernel_image kernel_image; /* only of a recording */
};

int code_context_init(struct code_context *context, const struct recording *recording,
		      const struct symbol_opts *opts);
void code_context_deinit(struct code_context *context);
void code_source_deinit(struct code_source *source);

/* Tells that Java frames have taken the place of generated code, which then needs no map. */
static inline void code_object_runs_java(const struct code_object *object)
{
	struct code_source *source = container_of(object, struct code_source, object);

	if (object->kind == CODE_JIT && !__atomic_load_n(&source->is_jvm, __ATOMIC_RELAXED))
		__atomic_store_n(&source->is_jvm, true, __ATOMIC_RELAXED);
}

struct code_name {
	const char *name;	/* not demangled; NULL if there is none */
	const char *module;	/* the kernel module that holds it, or NULL */
	uint64_t symbol_offset; /* known for some functions that have no name, too */
};

/* Loads the source on first use. The strings last until the next call. */
struct code_name code_source_name(struct code_context *context, struct code_source *source,
				  uint64_t offset);

/* The same for a SOURCE_JIT_MAP, whose names change with time. */
struct jit_answer code_source_jit_name(const struct code_context *context,
				       struct code_source *source, struct jit_question question);

/* After code_source_name(): as binary_source(). 0 if the source has nothing of the kind. */
unsigned int code_source_details(struct code_context *context, struct code_source *source,
				 uint64_t offset, bool with_lines,
				 struct source_place out[SOURCE_MAX_DEPTH]);

/* Loads the source, if it is a file. As binary_program_code(). */
bool code_source_program_code(struct code_context *context, struct code_source *source,
			      uint64_t offset, struct binary_code *out);

/* Loads it too. Names the variable that lies `distance` bytes after the code at offset, in memory.
 */
struct code_name code_source_variable(struct code_context *context, struct code_source *source,
				      uint64_t offset, uint64_t distance);

/* After code_source_name(): as binary_function_code(). */
bool code_source_function_code(struct code_context *context, const struct code_source *source,
			       uint64_t offset, struct function_code *out);

/* With a live context: unloads it if loading it again may give better names, and says so. */
bool code_source_refresh(const struct code_context *context, struct code_source *source);

/* Says why a source that lacked a name did, and how to supply it. */
void code_source_explain(const struct code_context *context, const struct code_source *source,
			 struct warnings *warnings);
