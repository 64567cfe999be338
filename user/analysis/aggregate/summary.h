/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a recording's own files say about it. Samples are read only if it is unfinished, if its
 * files are not of the sizes that it gives, or to count whole stacks.
 */
#pragma once

#include "analysis/aggregate/row_commands.h"
#include "analysis/stream/analysis.h"
#include "perfdata/manifest.h"
#include "perfdata/thread_table.h"

struct summary {
	struct recording_input *input;
	const char *path;
	const struct header_info *foreign; /* NULL unless another tool made it */
	struct manifest manifest;
	struct thread_table table;
	struct row_commands commands;
	uint64_t samples, bridged, lost, cpu_ns; /* of all threads; lost includes the unplaced */
	struct selection everything;
	struct analysis *analysis; /* NULL unless it is foreign, or BPF has unwound its stacks */
};

/* Deinit the summary even on failure. */
int summary_read(const char *path, struct summary *out, struct error *err);
void summary_deinit(struct summary *summary);

const struct ending_tally *summary_endings(const struct summary *summary);
