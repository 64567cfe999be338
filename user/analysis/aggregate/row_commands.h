/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command lines for a thread table, from a recording's track alone, which is quick to read. */
#pragma once

#include "maps/replay.h"
#include "perfdata/recording_input.h"

/* Zero-initialized, it has none. */
struct row_commands {
	struct buf records;
	struct replay replay;
};

/* It takes what can be read, since other views report damage. Returns 0 or -ENOMEM. */
int row_commands_read(struct row_commands *commands, const struct recording_input *input);
void row_commands_deinit(struct row_commands *commands);
