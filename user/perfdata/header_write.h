/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `data` file of a recording directory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"
#include "perfdata/format.h"

struct header_event {
	const char *name;
	struct perf_event_attr attr;
};

struct header_content {
	const struct header_event *events; /* event n gets the id n + 1 */
	size_t event_count;
	const struct buf *tracing_data; /* empty without tracepoints */
	char *const *command_line;
	const uint8_t *kernel_build_id;
	size_t kernel_build_id_size;
	uint64_t start_ns, wall_start_ns;
	uint64_t end_ns;	    /* 0 while recording */
	uint32_t compression_level; /* 0 for none */
	uint32_t compression_chunk; /* the most that one compressed record expands to */
};

/* Appends the whole file to out, which must be empty. The machine described is this one. */
void header_write(const struct header_content *content, struct buf *out);
