/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a user names as a recording, made readable at any place and any number of times. */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/scratch_dir.h"

#define HINT_FOR_NO_ROOM "set TMPDIR to a directory with room for the uncompressed recording"

struct recording_input {
	char *name;		      /* for messages */
	int dir_fd, fd;		      /* a directory or a lone file; the other is -1 */
	struct scratch_dir *unpacked; /* the directory, if it came from a pack; else NULL */
};

/* The path of dir_fd. */
static inline const char *recording_input_dir(const struct recording_input *input)
{
	return input->unpacked ? input->unpacked->path : input->name;
}

/* Whether it is a stream, such as "-" for standard input, or a pack. */
bool recording_input_needs_copy(const char *path);

/* The name that stands for a recording that the user did not name. */
const char *recording_input_default(void);

/* A stream is read to its end, into a temporary file; a pack, into a temporary directory. */
int recording_input_new(const char *path, struct recording_input **out, struct error *err);
void recording_input_free(struct recording_input *input);
DEFINE_AUTO(recording_input)

/* Describes a failure to open a recording or its header, and returns it. */
int recording_input_explain(const char *path, int code, struct error *err);
