/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every command; each is defined in the file of its name. */
#pragma once

#include "cli/command.h"

extern const struct command annotate_command;
extern const struct command diff_command;
extern const struct command doctor_command;
extern const struct command info_command;
extern const struct command latency_command;
extern const struct command list_command;
extern const struct command pack_command;
extern const struct command record_command;
extern const struct command repair_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command export_command;
extern const struct command stat_command;
extern const struct command top_command;
extern const struct command agent_command;
extern const struct command trace_command;
extern const struct command graph_command;
extern const struct command version_command;

/* Those above, in the order of the help; NULL-terminated. */
extern const struct command *const commands[];
/* Returns NULL if there is none. */
const struct command *commands_find(const char *name);
