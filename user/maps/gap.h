/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel tells of no munmap(). In its place, the recorder looks at what a process has left, and
 * passes on the gaps as records with the usual trailer. They are for whoever keeps maps in memory,
 * and are never written to a file.
 */
#pragma once

#include "base/clock.h"
#include "perfdata/format.h"

/* The last number before those that perf adds, and far from the kernel's. */
#define RECORD_GAP 63
/* No gap's since_ns is further than this before its time. */
#define GAP_LONGEST_LOOK_NS (300 * NS_PER_MS)

/* What was mapped there before since_ns has gone by the record's time. */
struct gap_record {
	struct perf_event_header header;
	uint32_t pid, reserved;
	uint64_t start, end;
	uint64_t since_ns;
};
