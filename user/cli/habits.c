// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/habits.h"

#include <string.h>

#include "base/macros.h"

static const struct {
	const char *command; /* NULL for all that trace */
	const char *letter, *name, *advice;
} habits[] = {
	{ NULL, "-C", "--cpu",
	  "trace all CPUs with -a; `report --sort cpu` tells them apart, and --filter 'cpu == 2' keeps one CPU's hits" },
	{ NULL, "-u", "--uid",
	  "a user's processes are -f -p \"$(pgrep -u USER)\", or under systemd --cgroup user.slice/user-UID.slice" },
	{ "script", "-F", "--fields",
	  "-G leaves out the stacks; for any other choice, pick from --json, as with jq -r '[.comm, .tid] | @tsv'" },
	{ "report", "-g", "--call-graph",
	  "--tree callers shows who called the hottest functions, and --tree callees the calls from the top down" },
	{ "report", "-C", "--cpu", "--sort cpu,symbol gives each CPU its own rows" },
};

const char *habits_advice(const struct command *command, const char *spelling)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		if ((habits[i].command ? !strcmp(habits[i].command, command->name)
				       : command->runs_command) &&
		    (!strcmp(spelling, habits[i].letter) || !strcmp(spelling, habits[i].name)))
			return habits[i].advice;
	return NULL;
}
