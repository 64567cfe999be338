/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wall-clock part of a report. */
#pragma once

#include "output/text/report.h"

/* Both write report->wall. The JSON is a member of an object that has others before it. */
void wall_view_text(const struct report *report);
void wall_view_json(const struct report *report);

/* How many of the threads and of the stacks pass the report's limits. */
size_t wall_view_thread_count(const struct report *report);
size_t wall_view_stack_count(const struct report *report);
