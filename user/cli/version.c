// SPDX-License-Identifier: GPL-2.0-or-later
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <zstd.h>

#include "cli/commands.h"
#include "cli/linkage.h"
#include "perfdata/layout.h"

static int run(int argc, char **argv)
{
	char **operands;
	int status = command_parse(&version_command, argc, argv, NULL, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	if (*operands)
		return command_usage_error(&version_command, "unexpected argument '%s'", *operands);
	printf("hytrace %s\nrecording format %d\nlibbpf %s, zstd %s\n%s\n", HYTRACE_VERSION,
	       RECORDING_FORMAT_VERSION, libbpf_version_string() + 1, ZSTD_versionString(),
	       linkage_is_static()
		       ? "linked statically, without debuginfod, and the agent's --push and --listen"
		       : "linked dynamically");
	return EXIT_SUCCESS;
}

const struct command version_command = {
	.name = "version",
	.summary = "Print the versions of hytrace, its recording format and its libraries",
	.usage = "",
	.run = run,
};
