// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/buf.h"

#include <stdarg.h>
#include <string.h>

#include "base/vec.h"

void buf_deinit(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

void *buf_reserve(struct buf *buf, size_t extra)
{
	size_t wanted = buf->size + extra + 1;

	if (buf->failed || wanted <= extra ||
	    (wanted > buf->capacity && vec_grow(&buf->data, &buf->capacity, MAX(wanted, 64), 1))) {
		buf->failed = true;
		return NULL;
	}
	return buf->data + buf->size;
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
	char *to = buf_reserve(buf, size);

	if (!to)
		return;
	if (size)
		memcpy(to, data, size);
	to[size] = '\0';
	buf->size += size;
}

void buf_add_zeros(struct buf *buf, size_t size)
{
	char *to = buf_reserve(buf, size);

	if (!to)
		return;
	memset(to, 0, size + 1);
	buf->size += size;
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_add_u32(struct buf *buf, uint32_t value)
{
	buf_add(buf, &value, sizeof(value));
}

void buf_add_u64(struct buf *buf, uint64_t value)
{
	buf_add(buf, &value, sizeof(value));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		text = NULL;
		buf->failed = true;
		return;
	}
	buf_add(buf, text, length);
}

const char *buf_text(const struct buf *buf)
{
	return buf->size ? buf->data : "";
}

void buf_consume(struct buf *buf, size_t size)
{
	if (!size)
		return;
	buf->size -= size;
	memmove(buf->data, buf->data + size, buf->size);
	buf->data[buf->size] = '\0';
}
