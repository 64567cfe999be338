/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A command and its flags, declared once: parsing, --help, completion and the lists of options in
 * the man pages all work from these tables.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define EXIT_USAGE 2

struct flag {
	const char *name; /* without the dashes; NULL if it has only a letter */
	char letter;	  /* 0 if it has only a name */
	/*
	 * As in "SIZE" or "fp|none"; "[N]" if optional; NULL if it takes none. Completion goes by
	 * this text: see complete_value.c.
	 */
	const char *value;
	const char *help; /* NULL for another spelling of the flag above it */
	/*
	 * value is NULL if there is none. On failure err needs only the reason: the parser puts the
	 * flag and its value in front.
	 */
	int (*apply)(void *settings, const char *value, struct error *err);
	size_t offset; /* of the one setting that apply() is given, if not all of its group's */
};

/* These end the entry of a flag that only stores true, false or its value. An output of - is NULL.
 */
#define FLAG_SETS(settings, field) FLAG_STORES(flag_set, bool, settings, field)
#define FLAG_CLEARS(settings, field) FLAG_STORES(flag_clear, bool, settings, field)
#define FLAG_TEXT(settings, field) FLAG_STORES(flag_text, const char *, settings, field)
#define FLAG_OUTPUT(settings, field) FLAG_STORES(flag_output, const char *, settings, field)
/* NOLINTBEGIN(bugprone-macro-parentheses): types */
#define FLAG_STORES(function, type, settings, field)                       \
	.apply = function, .offset = _Generic(((settings *)0)->field, type \
					      : offsetof(settings, field))
/* NOLINTEND(bugprone-macro-parentheses) */

int flag_set(void *setting, const char *value, struct error *err);
int flag_clear(void *setting, const char *value, struct error *err);
int flag_text(void *setting, const char *value, struct error *err);
int flag_output(void *setting, const char *value, struct error *err);

struct flag_group {
	const char *title;
	const struct flag *flags; /* ends with an entry that has no apply */
	size_t settings_offset;	  /* of the part of the command's settings that apply() is given */
};

struct command {
	const char *name;
	const char *summary;		 /* one line */
	const char *usage;		 /* what follows "hytrace NAME"; a line for each form */
	const char *description;	 /* may be NULL */
	const struct flag_group *groups; /* ends with an entry that has no flags; may be NULL */
	const char *examples;		 /* a line each; NULL if its name alone is the only one */
	bool runs_command; /* the first operand ends the flags: the rest is a command line */
	/* Or the second, if the first is one of its own, named here as a flag's value is. */
	const char *own_operand;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* What command_parse() returns when the command should go on. */
#define COMMAND_CONTINUE (-1)

/*
 * Applies the flags in argv to settings, and handles --help, --quiet and --verbose. *operands
 * points into argv, at what is left, NULL-terminated. Returns COMMAND_CONTINUE or, having printed
 * help or an error, an exit status.
 */
int command_parse(const struct command *command, int argc, char **argv, void *settings,
		  char ***operands);

/* The command's groups, then the general one. Starts from NULL, and ends with it. */
const struct flag_group *command_next_group(const struct command *command,
					    const struct flag_group *group);

struct flag_match {
	const struct flag_group *group;
	const struct flag *flag; /* NULL if there is none */
};

/* By name, or else by letter. */
struct flag_match command_find_flag(const struct command *command, const char *name, char letter);

/* Both print an error, and return the exit status: EXIT_USAGE and EXIT_FAILURE. */
int command_usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2);
int command_fail(const struct error *err);
