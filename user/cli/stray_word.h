/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A word that was meant as a flag's value, as in `-z 3` or `-p 1 2`, but parses as an operand. */
#pragma once

#include "cli/command.h"

/* The flag that came just before the word. */
struct flag_use {
	const struct flag *flag; /* NULL if there was none */
	const char *value;	 /* NULL if it was given none */
	bool is_short;
};

/*
 * words starts at the operand. One that names a program, or a file for a command that runs none, is
 * never stray. Returns COMMAND_CONTINUE or, having printed an error, EXIT_USAGE.
 */
int stray_word_check(const struct command *command, struct flag_use before, char **words);
