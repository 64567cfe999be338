/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pack: a recording's directory as a tar archive, in one zstd frame. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

/* All members are below one directory. A reader takes any name for it. */
#define PACK_TOP_DIR "hytrace.data"
#define PACK_MAX_DEPTH 8
/* What a file or directory counts for, beside its content. */
#define PACK_MEMBER_COST (4 * KIB)
/* Only binaries have holes, in place of what no name comes from. */
#define PACK_MAX_HOLES (64 * GIB)

/* What a pack of this size may unpack to. */
static inline uint64_t pack_allowance(uint64_t size)
{
	return 64 * MIB + 4096 * size;
}
