// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/compress.h"

#include <string.h>
#include <zstd.h>

#include "perfdata/format.h"

void compressor_deinit(struct compressor *compressor)
{
	ZSTD_freeCCtx(TAKE(compressor->context));
	buf_deinit(&compressor->out);
}

const struct buf *compressor_run(struct compressor *compressor, const struct buf *records)
{
	struct buf *out = &compressor->out;

	if (!compressor->context)
		compressor->context = ZSTD_createCCtx();
	out->size = 0;
	out->failed = records->failed || !compressor->context;
	for (size_t at = 0; at < records->size && !out->failed; at += COMPRESS_CHUNK_SIZE) {
		struct perf_event_header header = { .type = PERF_RECORD_COMPRESSED };
		char *to = buf_reserve(out, UINT16_MAX);
		size_t size;

		if (!to)
			break;
		size = ZSTD_compressCCtx(compressor->context, to + sizeof(header),
					 UINT16_MAX - sizeof(header), records->data + at,
					 MIN(records->size - at, COMPRESS_CHUNK_SIZE),
					 compressor->level);
		out->failed = ZSTD_isError(size);
		header.size = sizeof(header) + size;
		memcpy(to, &header, sizeof(header));
		out->size += header.size;
	}
	return out;
}
