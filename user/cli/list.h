/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that `hytrace list` shows. */
#pragma once

typedef void list_visit_fn(const char *name, const char *kind, void *context);

/* A probe is named by its form, as in "kprobe:FUNCTION". Warns if it cannot see tracepoints. */
void list_events(list_visit_fn *visit, void *context);
