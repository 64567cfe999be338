/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that read a recording share: flags, opening, and the end of their output. */
#pragma once

#include "analysis/stream/analysis.h"
#include "base/writer.h"
#include "cli/command.h"

#define READING_INPUT_HELP \
	"the recording, hytrace's or perf's; - is standard input\n(default hytrace.data, or else perf.data)"

struct reading_settings {
	const char *input;
	struct selection selection;
	struct symbol_opts symbols;
	struct resolver_opts resolve;
};

void reading_settings_deinit(struct reading_settings *settings);

/* All apply to a struct reading_settings. The last are those of the names that say where files are.
 */
extern const struct flag reading_selection_flags[], reading_name_flags[], reading_source_flags[];

#define READING_FLAG_GROUPS(type, member)                                    \
	{ "What to read", reading_selection_flags, offsetof(type, member) }, \
	{                                                                    \
		"Names", reading_name_flags, offsetof(type, member)          \
	}

/*
 * Settles *path, which -i may have set: else it is the one operand, or the default. Returns
 * COMMAND_CONTINUE or an exit status.
 */
int reading_take_path(const struct command *command, char **operands, const char **path);

/* Opens the recording that operands or -i name. Returns COMMAND_CONTINUE or an exit status. */
int reading_open(const struct command *command, struct reading_settings *settings, char **operands,
		 struct analysis **out);

/*
 * Flushes out, which is named `name` in messages, and returns the exit status of work whose result
 * was ret. A closed pipe is no failure.
 */
int reading_finish(struct writer *out, const char *name, int ret, struct error *err);
