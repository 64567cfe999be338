/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An open recording: hytrace's directory, or perf's file or directory. Reading changes nothing. */
#pragma once

#include "base/cleanup.h"
#include "perfdata/header_read.h"
#include "perfdata/manifest.h"

#define RECORDING_MAX_FILES (4 * MIB)

/* A run of records. */
struct recording_file {
	char *path;
	uint64_t start, end;
};

struct recording {
	char *path;
	int dir_fd;	 /* -1 for a lone file */
	bool is_hytrace; /* it has a manifest */
	struct manifest manifest;
	struct header_info header;
	VEC(struct recording_file)
	files; /* the header's own first, then data.track; none is open */
	uint64_t record_bytes;
};

/* What is damaged or unfinished, and the manifest's own notes, are added to warnings. */
int recording_open(const char *path, struct warnings *warnings, struct recording **out,
		   struct error *err);
void recording_free(struct recording *recording);
DEFINE_AUTO(recording)
