/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flags that only `hytrace record` has. */
#pragma once

#include "cli/control.h"
#include "cli/trace_flags.h"

struct record_settings {
	struct trace_settings trace;
	const char *path;
	uint64_t max_files, compression, max_size;
	bool thread_stats, print;

	bool overwrite, has_triggers;
	long kernel_faults; /* before the start, under --snapshot-on warn */
	uint64_t budget;
	bool rotates;
	uint64_t switch_ns, switch_size, max_parts;
	struct control control;
	uint64_t delay_ns; /* UINT64_MAX: until a command enables it */
};

void record_settings_init(struct record_settings *settings);
void record_settings_deinit(struct record_settings *settings);

/* Each applies to a struct record_settings. */
extern const struct flag waiting_flags[], output_flags[], flight_flags[], control_flags[];

/* Checks what no single flag can. Returns COMMAND_CONTINUE or an exit status. */
int record_settings_finish(struct record_settings *settings, const struct command *command,
			   char **operands);
