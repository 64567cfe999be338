/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The TRACING_DATA feature: the formats that let a reader decode tracepoint records. */
#pragma once

#include <stddef.h>

#include "base/buf.h"

struct tracing_format {
	const char *system, *text;
};

/* The other members are the tracefs files of those names. */
struct tracing_content {
	const char *header_page, *header_event, *printk_formats;
	const struct tracing_format *formats;
	size_t format_count;
};

void tracing_data_write(const struct tracing_content *content, struct buf *out);
