/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An open recording: hytrace's directory, or perf's file or directory. Reading changes nothing. */
#pragma once

#include "base/cleanup.h"
#include "perfdata/header_read.h"
#include "perfdata/manifest.h"
#include "perfdata/recording_input.h"

#define RECORDING_MAX_FILES (4 * MIB)

/* A run of records. */
struct recording_file {
	char *path; /* for messages */
	uint64_t start, end;
	int fd; /* borrowed: the file, or the directory that has it under the last part of path */
	bool is_by_name;
};

/* Returns a new fd, or a negative errno. */
int recording_file_open(const struct recording_file *file);

struct recording {
	const struct recording_input *input;
	const char *path; /* for messages: only dir_fd is sure to lead to its files */
	int dir_fd;	  /* -1 for a lone file */
	int header_fd;	  /* a file that starts with its header, even if it is in the pipe format */
	bool is_hytrace;  /* it has a manifest */
	struct manifest manifest;
	struct header_info header;
	VEC(struct recording_file)
	files; /* the header's own first, then data.track */
	uint64_t record_bytes;

	struct recording_input *own_input;
	int first_fd, replacement_fd;
};

/* What is damaged or unfinished, and the manifest's own notes, are added to warnings. */
int recording_open(const char *path, struct warnings *warnings, struct recording **out,
		   struct error *err);
/* The same, for an input that it borrows. */
int recording_open_input(const struct recording_input *input, struct warnings *warnings,
			 struct recording **out, struct error *err);
void recording_free(struct recording *recording);
DEFINE_AUTO(recording)

/* Takes fd, whose records are read from now on. The other files stay listed, as empty ones. */
int recording_replace_records(struct recording *recording, int fd, uint64_t size);
