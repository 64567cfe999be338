// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/puppet.h"

struct puppet puppet_start(void)
{
	struct process *process = process_start("puppet");

	return (struct puppet){ process, process_pid(process),
				atoi(process_expect(process, "ready")) };
}

void puppet_do(const struct puppet *puppet, const char *format, ...)
{
	char command[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	process_send(puppet->process, test_format("%s\n", command));
	process_expect(puppet->process, "ok");
}

void puppet_exec(struct puppet *puppet, const char *path)
{
	process_send(puppet->process, test_format("exec %s\n", path));
	puppet->helper_tid = atoi(process_expect(puppet->process, "ready"));
}

struct recording *puppet_finish(const struct puppet *puppet, struct process *recorder)
{
	assert_int_equal(process_wait(puppet->process).status, 0);
	recorder_wait(recorder);
	return recording_read_finished();
}
