/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MMAP2 records for the code that a process had mapped before it was traced. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

struct describe_request {
	uint32_t pid, tid;
	uint64_t stack_start; /* of the program that it ran at time_ns */
	uint64_t time_ns;
	bool with_constants; /* read-only file maps too, in which perf looks for unwind tables */
};

/*
 * Appends the records to out. Appends none if the process has run another program since, whose maps
 * would give wrong names. Returns -EACCES if its maps may not be read.
 */
int describe_process(const struct describe_request *request, struct buf *out);
