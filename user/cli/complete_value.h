/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can stand for a placeholder of the help, such as PID. complete.h has the answer's form. */
#pragma once

#include "cli/command.h"

struct completion {
	const struct command *command;
	const char *recording; /* the one that the line names so far */
	const char *word;      /* under the cursor */
	size_t kept;	       /* its bytes before the value, as in "--pid=" */
};

/* Prints a whole answer. placeholder is a flag's value, as in "PID[,PID]" or "EVENT|crash". */
void complete_value(const struct completion *completion, const char *placeholder);

/* Prints a line of the answer, if word starts with typed and is printable. */
void complete_offer(const char *typed, const char *word, const char *description);
