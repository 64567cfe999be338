/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The fields of tracepoint samples, as values and as text. It needs no files. One thread at a time.
 */
#pragma once

#include "analysis/machine/resolver.h"
#include "analysis/fields/syscall_log.h"
#include "analysis/fields/wait.h"
#include "base/writer.h"

struct tep_format_field;
struct tracepoints;

/*
 * tracing_data is perf's TRACING_DATA feature; is_trusted if this process made it. A format that is
 * missing or corrupt is added to warnings, and its samples have no fields. Returns 0 or -ENOMEM.
 */
int tracepoints_new(const struct attr_table *events, const struct buf *tracing_data,
		    bool is_trusted, struct warnings *warnings, struct tracepoints **out);
void tracepoints_free(struct tracepoints *tracepoints);
DEFINE_AUTO(tracepoints)

/* What joins these tracepoints' samples to later ones. Both live as long as tracepoints. */
struct syscall_log *tracepoints_syscalls(struct tracepoints *tracepoints);
struct wake_log *tracepoints_wakes(struct tracepoints *tracepoints);

/* The first of a list, without the common fields; NULL if the sample has none. */
const struct tep_format_field *tracepoints_fields(const struct tracepoints *tracepoints,
						  const struct decoded_record *record);

/* As the kernel's format prints it, made harmless. resolver names kernel addresses. */
void tracepoints_write(struct tracepoints *tracepoints, struct resolver *resolver,
		       const struct decoded_record *record, struct writer *out);
