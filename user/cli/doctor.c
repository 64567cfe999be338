// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/commands.h"
#include "record/session/checkup.h"

static void print_line(const char *verdict, const char *topic, const char *label, const char *text)
{
	char safe[1024];

	printf("%-8s %-14s %s%s\n", verdict, topic, label, text_escape(text, safe, sizeof(safe)));
}

static int run(int argc, char **argv)
{
	static const char *const words[] = { [CHECKUP_OK] = "ok",
					     [CHECKUP_LIMITED] = "limited",
					     [CHECKUP_NO_BPF] = "limited",
					     [CHECKUP_FAILED] = "FAILED" };
	static const char *const conclusions[] = {
		[CHECKUP_OK] = "can trace in full here.",
		[CHECKUP_LIMITED] = "can trace in full here, but for the extras marked limited.",
		[CHECKUP_NO_BPF] =
			"can trace here, but without BPF: the start of each new thread can be missed, and a\n"
			"brief thread altogether. -a, --cgroup, --container, --pod, --off-cpu, --syscalls,\n"
			"--snapshot-on, --rings never, probes, stat, trace, latency, graph and agent are not available.",
		[CHECKUP_FAILED] = "cannot trace in full here.",
	};
	enum checkup_verdict worst = CHECKUP_OK;
	char **operands;
	int status = command_parse(&doctor_command, argc, argv, NULL, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	if (*operands)
		return command_usage_error(&doctor_command, "unexpected argument '%s'", *operands);
	for (const struct checkup *checkup = checkups; checkup->topic; checkup++) {
		struct error finding = { 0 };
		enum checkup_verdict verdict = checkup->run(&finding);

		print_line(words[verdict], checkup->topic, "", finding.message);
		if (*finding.hint)
			print_line("", "", "remedy: ", finding.hint);
		worst = MAX(worst, verdict);
	}
	printf("\nhytrace %s\n", conclusions[worst]);
	return worst == CHECKUP_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check that this machine and user can trace, and say how to mend each lack",
	.usage = "",
	.description =
		"Run it as you would run `hytrace record`. It changes nothing. The exit status is 1\n"
		"if a check has FAILED; the last lines say what those that are only limited cost.",
	.run = run,
};
