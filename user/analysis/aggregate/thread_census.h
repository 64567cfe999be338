/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread table for a recording of perf's, which has none: made from its records. */
#pragma once

#include "analysis/stream/analysis.h"
#include "perfdata/thread_table.h"

/* The rows have lives and samples, but no usage, exit status or losses. */
int thread_census_take(struct analysis *analysis, struct thread_table *out, struct error *err);
