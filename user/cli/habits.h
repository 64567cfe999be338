/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Flags that perf has and hytrace lacks, and what to type in their place. */
#pragma once

#include "cli/command.h"

/* spelling is as in "-C" or "--cpu". NULL if it is no such flag. */
const char *habits_advice(const struct command *command, const char *spelling);
