/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Interactive bash and zsh on a terminal, with hytrace's completion loaded, to be typed at. */
#pragma once

#include "support/test.h"

/* The keys that put every candidate on the line, and that list them. */
#define SHELL_ALL "\033*"
#define SHELL_LIST "\033?"

enum shell_kind {
	SHELL_BASH,
	SHELL_BASH_WITH_LIBRARY,
	SHELL_ZSH
};

struct process *shell_start(enum shell_kind kind);

/*
 * Types keys, and returns the words that the line then has, as the shell would pass them to a
 * program: each between < and >.
 */
char *shell_type(struct process *shell, const char *format, ...) PRINTF_LIKE(2);

/* Ends the shell. Returns all that it sent to the terminal. */
char *shell_end(struct process *shell);
