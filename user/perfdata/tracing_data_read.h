/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tracepoint formats of a recording, parsed by libtraceevent. */
#pragma once

#include <event-parse.h>

#include "base/error.h"

#define TRACING_DATA_MAX_FORMAT_SIZE (256 * KIB)

/*
 * data is the TRACING_DATA feature. Free *out with tep_free(). libtraceevent trusts its input, so
 * unless is_trusted it is tried in a child process first: call this while no other thread runs.
 */
int tracing_data_parse(const void *data, size_t size, bool is_trusted, struct tep_handle **out,
		       struct error *err);
