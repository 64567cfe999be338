// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>

#include "base/text.h"

#define MAX_MANGLED_SIZE (256 * KIB)
/* libiberty works on the stack, and refuses a longer name unless it is told that there is room. */
#define SHORT_NAME_SIZE (DEMANGLE_RECURSION_LIMIT / 2)
#define STACK_BASE_SIZE (2 * MIB)
#define STACK_PER_BYTE KIB
#define MAX_STACK_SIZE GIB
#define RUST_HASH_SIZE 20 /* "17h", sixteen digits, "E" */

struct job {
	const char *mangled;
	int options;
	size_t limit;
	struct buf *out;
	jmp_buf full;
	bool is_done;
};

/* Back references let a short name expand exponentially, and only a jump stops libiberty. */
static void collect(const char *text, size_t size, void *context)
{
	struct job *job = context;

	if (size > job->limit - job->out->size || job->out->failed)
		longjmp(job->full, 1);
	if (size) /* for an empty Rust identifier, text is NULL */
		buf_add(job->out, text, size);
}

static void *expand_cxx(void *context)
{
	struct job *job = context;

	job->out->size = 0;
	if (!setjmp(job->full))
		job->is_done = cplus_demangle_v3_callback(job->mangled, job->options, collect, job);
	return NULL;
}

/*
 * Beside a share for each byte, libiberty takes two pointers for each pair of a template ("I") and
 * a reference to a parameter of one ("RT", "OS" and the like), and may count each of those twice.
 */
static uint64_t stack_needed(const char *mangled)
{
	uint64_t templates = 0, references = 0, size = 0;

	for (const char *at = mangled; *at; at++, size++) {
		templates += *at == 'I';
		references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
	}
	return STACK_BASE_SIZE + size * STACK_PER_BYTE +
	       4 * templates * references * 2 * sizeof(void *);
}

static void expand_long_cxx(struct job *job)
{
	uint64_t size = stack_needed(job->mangled);
	pthread_attr_t attributes;
	pthread_t thread;

	if (size > MAX_STACK_SIZE || pthread_attr_init(&attributes))
		return;
	job->options |= DMGL_NO_RECURSE_LIMIT;
	if (!pthread_attr_setstacksize(&attributes, size) &&
	    !pthread_create(&thread, &attributes, expand_cxx, job))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

static bool expand_rust(struct job *job)
{
	job->out->size = 0;
	if (setjmp(job->full))
		return false;
	return rust_demangle_callback(job->mangled, DMGL_NO_OPTS, collect, job) && job->out->size;
}

/* The character of an escape such as $LT$ or $u3b1$, which it steps over. 0 if there is none. */
static unsigned long read_escape(const char **at)
{
	static const char *const named[] = { "@$SP$", "*$BP$", "&$RF$", "<$LT$",
					     ">$GT$", "($LP$", ")$RP$", ",$C$" };
	size_t digits = text_starts_with(*at, "$u") ? strspn(*at + 2, "0123456789abcdef") : 0;
	unsigned long code = digits && (*at)[2 + digits] == '$' ? strtoul(*at + 2, NULL, 16) : 0;

	if (code && code <= 0x10ffff) {
		*at += digits + 3;
		return code;
	}
	for (size_t i = 0; **at == '$' && i < ARRAY_SIZE(named); i++) {
		if (text_starts_with(*at, named[i] + 1)) {
			*at += strlen(named[i] + 1);
			return named[i][0];
		}
	}
	return 0;
}

/* At an escape beyond ASCII, libiberty leaves the rest of an identifier as it is. */
static void finish_legacy_rust(struct buf *name)
{
	char *out = strchr(name->data, '$');

	if (!out)
		return;
	for (const char *at = out; *at;) {
		unsigned long code = read_escape(&at);

		if (code) {
			out = text_put_utf8(out, code);
		} else if (text_starts_with(at, "..")) {
			out = mempcpy(out, "::", 2);
			at += 2;
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
	name->size = out - name->data;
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

static bool expand_new_rust(struct job *job, const char *name, char *mangled)
{
	AUTO_FREE char *other = NULL;

	if (!spoil_binders(name, mangled, 'H'))
		return expand_rust(job);
	/* Mostly it is part of a crate's hash, which is not shown: then any letter gives one
	 * result. */
	other = expand_rust(job) ? strdup(job->out->data) : NULL;
	spoil_binders(name, mangled, 'J');
	return other && expand_rust(job) && !strcmp(job->out->data, other);
}

static bool expand(struct job *job, const char *name, char *mangled)
{
	if (name[1] == 'R')
		return expand_new_rust(job, name, mangled);
	/* Rust first: its older names are valid C++ names too. */
	if (expand_rust(job)) {
		finish_legacy_rust(job->out);
		return true;
	}
	/* A part that the compiler has split off or cloned counts as its function. */
	mangled[strcspn(mangled, ".")] = '\0';
	if (strlen(mangled) <= SHORT_NAME_SIZE)
		expand_cxx(job);
	else
		expand_long_cxx(job);
	return job->is_done && job->out->size;
}

const char *demangle(const char *name, enum demangle_form form, size_t limit, struct buf *room)
{
	struct job job = { .options = form == DEMANGLE_BARE ? DMGL_NO_OPTS
							    : DMGL_PARAMS | DMGL_RET_DROP,
			   .limit = limit,
			   .out = room };
	AUTO_FREE char *mangled = NULL;
	size_t length;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	length = strcspn(name, "@");
	job.mangled = mangled = length <= MAX_MANGLED_SIZE ? strndup(name, length) : NULL;
	if (!mangled || !expand(&job, name, mangled))
		return name;
	buf_add_text(room, name + length);
	return room->failed ? name : room->data;
}

bool demangle_is_cxx(const char *name)
{
	size_t length;

	if (name[0] != '_' || name[1] != 'Z')
		return false;
	length = strlen(name);
	return length < RUST_HASH_SIZE || name[length - 1] != 'E' ||
	       !text_starts_with(name + length - RUST_HASH_SIZE, "17h");
}
