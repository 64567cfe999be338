/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two files that describe a recording: perf's header and hytrace's manifest. */
#pragma once

#include "perfdata/manifest.h"
#include "record/events/event.h"
#include "record/disk/output_dir.h"

struct headers_opts {
	const struct event_list *events;
	char *const *command_line;
	int compression;
};

/* Writes or replaces both. */
int headers_write(const struct output_dir *dir, const struct headers_opts *opts,
		  const struct manifest *manifest);
