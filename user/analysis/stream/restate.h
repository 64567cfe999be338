/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Some of perf's samples cannot be read alone: one stands for a group of events, by running totals;
 * another has its user frames in a later record, or its thread and stack inside its raw data. A
 * recording with such samples is gone through once in time order, and written to a temporary file
 * with ordinary ones. So nothing else needs to know of them.
 */
#pragma once

#include "analysis/stream/chunk_index.h"

bool restate_is_needed(const struct chunk_index *index);

/* Changes the recording's events and files to suit. index, which is of it, can then only be freed.
 */
int restate_samples(struct recording *recording, const struct chunk_index *index,
		    struct warnings *warnings, struct error *err);
