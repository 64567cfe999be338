/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts a recording's samples and losses from its data files, for when its table may be behind. */
#pragma once

#include <stdbool.h>

#include "perfdata/shortfall.h"

/* A file that does not end on a whole record. */
struct ragged_file {
	char *name;
	uint64_t size, whole_size;
};

struct recount {
	struct thread_table table; /* with a row made up for each thread that had none */
	VEC(struct ragged_file) ragged;
	struct shortfall shortfall; /* of the files, against the table as it was */
	uint64_t last_ns;	    /* of any record or row */
	bool table_differs;
};

enum recount_mode {
	RECOUNT_READABLE, /* all that a reader would show */
	RECOUNT_WHOLE, /* what stays once the ragged files are cut; refuses a link or damaged header
			*/
};

/* dir_fd is the recording, and path its name for messages. Deinit out even on failure. */
int recount_read(int dir_fd, const char *path, enum recount_mode mode, struct recount *out,
		 struct error *err);
void recount_deinit(struct recount *recount);
