// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

struct sink {
	char *out;
	size_t used;
	jmp_buf full;
};

/* Back references let a short name expand exponentially, and only a jump stops libiberty. */
static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (!size) /* for an empty Rust identifier, text is NULL */
		return;
	if (size >= DEMANGLE_SIZE - sink->used)
		longjmp(sink->full, 1);
	memcpy(sink->out + sink->used, text, size);
	sink->used += size;
	sink->out[sink->used] = '\0';
}

static bool expand(const char *mangled, const char *suffix, struct sink *sink)
{
	if (setjmp(sink->full))
		return false;
	/* Rust first: its older names are valid C++ names too. */
	if (!rust_demangle_callback(mangled, DMGL_NO_OPTS, collect, sink)) {
		sink->used = 0;
		if (!cplus_demangle_v3_callback(mangled, DMGL_NO_OPTS, collect, sink))
			return false;
	}
	collect(suffix, strlen(suffix), sink);
	return sink->used;
}

/*
 * In Rust, "FG" or "DG" and a number bind that many lifetimes, and libiberty counts up to it even
 * where it prints nothing. Puts letter in place of each such G before a long number.
 */
static bool spoil_binders(const char *name, char *mangled, char letter)
{
	size_t length = strlen(mangled);
	bool any = false;

	for (size_t i = length, digits = 0; i > 2; i--) {
		if (name[i - 1] == 'G' && strchr("FD", name[i - 2]) && digits > 2 &&
		    i + digits < length) {
			mangled[i - 1] = letter;
			any = true;
		}
		digits = name[i - 1] == '_' ? 0 : digits + 1;
	}
	return any;
}

const char *demangle(const char *name, char out[DEMANGLE_SIZE])
{
	struct sink sink = { .out = out };
	size_t length = strcspn(name, "@");
	char mangled[DEMANGLE_SIZE], other[DEMANGLE_SIZE];

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || length >= sizeof(mangled))
		return name;
	memcpy(mangled, name, length);
	mangled[length] = '\0';
	if (name[1] == 'Z' || !spoil_binders(name, mangled, 'H'))
		return expand(mangled, name + length, &sink) ? out : name;
	/*
	 * Mostly it is part of a crate's hash, which is not shown: then any letter gives one
	 * result.
	 */
	if (!expand(mangled, name + length, &(struct sink){ .out = other }))
		return name;
	spoil_binders(name, mangled, 'J');
	return expand(mangled, name + length, &sink) && !strcmp(out, other) ? out : name;
}
