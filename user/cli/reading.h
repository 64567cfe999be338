/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that read a recording share: flags, opening, and the end of their output. */
#pragma once

#include "analysis/aggregate/hot_table.h"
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

/* For a --sort. */
int reading_parse_sort_keys(const char *value, struct sort_keys *keys, struct error *err);

/*
 * Settles *path, which -i may have set: else it is the one operand, or the default. Returns
 * COMMAND_CONTINUE or an exit status.
 */
int reading_take_path(const struct command *command, char **operands, const char **path);

/* Opens the recording that operands or -i name. Returns COMMAND_CONTINUE or an exit status. */
int reading_open(const struct command *command, struct reading_settings *settings, char **operands,
		 struct analysis **out);

/* Two recordings that are compared. Zero-initialized, it has neither. */
struct reading_pair {
	struct analysis *before, *after;
	struct selection before_selection;
};

/* Opens the earlier one, with the settings of the later. Returns COMMAND_CONTINUE or an exit
 * status. */
int reading_open_before(const struct reading_settings *settings, const char *path,
			struct reading_pair *pair);
void reading_pair_deinit(struct reading_pair *pair);

/*
 * Flushes out, which is named `name` in messages, and returns the exit status of work whose result
 * was ret. A closed pipe is no failure.
 */
int reading_finish(struct writer *out, const char *name, int ret, struct error *err);
