/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a recorder holds at this moment. */
#pragma once

#include "support/recording.h"

/* A sanitizer keeps freed memory, and maps more as it pleases. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MEMORY_IS_OURS false
#else
#define MEMORY_IS_OURS true
#endif

struct footprint {
	long descriptors, mappings, rings;
	long file_mappings; /* all but plain memory; rings are among them */
	long bytes;	    /* resident and anonymous */
	/* Its peak resident size, and on top of that the whole of each ring and ringbuf. */
	long most_bytes;
};

struct footprint footprint_of(const struct process *recorder);
