/* SPDX-License-Identifier: GPL-2.0-or-later */
/* zstd in the COMPRESSED records that perf reads. One thread at a time. */
#pragma once

#include "base/buf.h"

/* The most that one record expands to; so small that even noise fits a record. */
#define COMPRESS_CHUNK_SIZE (60 * KIB)

/* Zero-initialized but for the level, it is ready. */
struct compressor {
	int level;
	struct ZSTD_CCtx_s *context;
	struct buf out;
};

void compressor_deinit(struct compressor *compressor);

/*
 * Returns whole records in compressed form, valid until the next call. Each COMPRESSED record is a
 * frame of its own, so a file can end after any call and no state is kept for it.
 */
const struct buf *compressor_run(struct compressor *compressor, const struct buf *records);
