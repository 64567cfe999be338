// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unpack.h"

#include <elf.h>
#include <errno.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "symbols/dwarf_numbers.h"

#define COMPRESSED_BY_ZSTD 2	    /* ELFCOMPRESS_ZSTD, which glibc has from 2.37 */
#define XZ_MEMORY_LIMIT (128 * MIB) /* twice what `xz -9` asks for */
#define XZ_STEP (64 * KIB)

uint32_t unpack_header(struct cursor *in, unsigned int word_size, size_t *size)
{
	uint32_t method = read_unsigned(in, word_size);

	*size = read_unsigned(in, word_size);
	cursor_bytes(in, word_size); /* the alignment */
	return method;
}

bool unpack_knows(uint32_t method)
{
	return method == ELFCOMPRESS_ZLIB || method == COMPRESSED_BY_ZSTD;
}

int unpack_section(uint32_t method, struct cursor in, void *out, size_t size)
{
	size_t packed_size = cursor_left(&in);
	const void *packed = cursor_bytes(&in, packed_size);
	uLongf filled = size;

	if (!packed)
		return -EBADMSG;
	if (method == COMPRESSED_BY_ZSTD)
		filled = ZSTD_decompress(out, size, packed, packed_size);
	else if (method != ELFCOMPRESS_ZLIB ||
		 uncompress(out, &filled, packed, packed_size) != Z_OK)
		return -EBADMSG;
	return filled == size ? 0 : -EBADMSG;
}

int unpack_xz(struct cursor in, size_t limit, struct buf *out)
{
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	stream.avail_in = cursor_left(&in);
	stream.next_in = cursor_bytes(&in, stream.avail_in);
	while (status == LZMA_OK && stream.total_out <= limit) {
		stream.next_out = buf_reserve(out, XZ_STEP);
		stream.avail_out = XZ_STEP;
		if (!stream.next_out)
			return -ENOMEM;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += XZ_STEP - stream.avail_out;
	}
	if (stream.total_out > limit || status == LZMA_MEMLIMIT_ERROR)
		return -EFBIG;
	return status == LZMA_STREAM_END ? 0 : status == LZMA_MEM_ERROR ? -ENOMEM : -EBADMSG;
}
