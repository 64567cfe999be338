/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads perf's header, as hytrace and stock perf write it. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/warnings.h"
#include "perfdata/attr_table.h"

/* Checked before anything is allocated. */
#define HEADER_MAX_ATTR_ENTRY_SIZE 4096
#define HEADER_MAX_IDS (4 * MIB)
#define HEADER_MAX_FEATURE_SIZE (64 * MIB)

struct header_build_id {
	char *path;
	uint8_t size, bytes[PERF_BUILD_ID_SIZE];
};

/* Strings are untrusted, and NULL if the header has none. */
struct header_info {
	struct attr_table events; /* never empty */
	struct perf_file_section data;
	struct buf tracing_data;
	VEC(struct header_build_id) build_ids; /* by path */
	char *hostname, *os_release, *arch;
	char *command_line; /* its words, joined by spaces */
	bool is_directory;  /* more records are in the data.* files beside it */
	bool is_unfinished; /* or cut, so it has no features */
	bool is_simpleperf;
};

/*
 * path is for messages. Damage that leaves the records readable is added to warnings. Deinitialize
 * out whatever the result.
 */
int header_info_read(int fd, const char *path, struct header_info *out, struct warnings *warnings,
		     struct error *err);
void header_info_deinit(struct header_info *header);

/* NULL if the header lists no build id for path. */
const struct header_build_id *header_info_build_id(const struct header_info *header,
						   const char *path);
