/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What --help prints. packaging/update-man reads this layout. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void help_print_overview(FILE *to);
void help_print(const struct command *command);
