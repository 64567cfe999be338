/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What an address turns out to be. All of it is immutable and lives as long as the machine. Strings
 * are untrusted, and equal ones have equal addresses.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum code_kind {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_PYTHON, /* these two are in the order of enum hy_language */
	CODE_JAVA,
	CODE_UNKNOWN, /* nothing is known to be mapped there */
};

/* A program or library, the kernel or a module, the generated code of one process, or a source file
 * of Python or Java. */
struct code_object {
	const char *path;     /* as recorded; "[kernel.kallsyms]", "[ext4]", "[unknown]" */
	const char *name;     /* the last part of path */
	const char *build_id; /* in hex; "" if it has none */
	enum code_kind kind;
	uint64_t code_offset; /* in a file: where the first mapping of its code starts */
};

struct frame {
	const struct function *function;
	const struct frame *outer; /* of an inlined function: the frame that it was inlined into */
	const char *file;	   /* NULL if it is unknown, or was not asked for */
	uint32_t line;
	uint64_t offset; /* in the object's file; the address itself for kernel and JIT code */
	uint64_t symbol_offset; /* from the start of the function that holds the code */
};

struct function {
	/*
	 * Demangled; unless is_named, "[unknown]", "[generated code]" or its start as
	 * "lib+0xoffset".
	 */
	const char *name;
	const char *bare_name; /* NULL unless name has the parameters that tell overloads apart */
	const struct code_object *object;
	bool is_named, is_inlined;
	bool is_root;	    /* such as main: a stack that reaches it is whole */
	bool is_interrupt;  /* the kernel runs it for an interrupt, not for the current task */
	bool is_loop;	    /* an interpreter's, which runs frames of its own language */
	bool is_plumbing;   /* an interpreter's that only passes calls on */
	bool is_gil_wait;   /* no function, but the mark of that wait */
	struct frame whole; /* stands for any place in it */
};

/* Its frames have a file and a line, and no address. */
static inline bool code_kind_is_runtime(enum code_kind kind)
{
	return kind == CODE_PYTHON || kind == CODE_JAVA;
}

/* Of its name, less what marks a compiler's copy of it, as .isra.0 does, or a symbol's version. */
size_t function_plain_length(const struct function *function);

/* A name without parameters stands for all its overloads, and a plain one for all its copies. */
bool function_answers_to(const struct function *function, const char *name);

static inline const char *code_kind_name(enum code_kind kind)
{
	static const char *const names[] = { "user", "kernel", "jit", "python", "java", "unknown" };

	return names[kind];
}
