// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/jvm.h"

#include "runtimes/runtime.h"

#define SMALLEST_PAGE 4096

bool jvm_read(const struct hy_jvm *jvm, uint64_t address, void *out, size_t size)
{
	return runtime_peek(jvm->pid, address, out, size);
}

uint64_t jvm_number(const struct hy_jvm *jvm, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return jvm_read(jvm, address, &number, size) ? number : 0;
}

const char *jvm_text(const struct hy_jvm *jvm, uint64_t address, char *out, size_t size)
{
	size_t on_page = MIN(size - 1, SMALLEST_PAGE - address % SMALLEST_PAGE);

	memset(out, 0, size);
	if (!jvm_read(jvm, address, out, size - 1))
		jvm_read(jvm, address, out, on_page);
	return out;
}

/*
 * Up to five bytes, each worth 64 times the one before. Those below 192 end the number. From
 * HotSpot 20 on, each is stored one higher, so that none is 0.
 */
uint32_t jvm_unpack(const struct hy_jvm *jvm, struct cursor *in)
{
	uint32_t number = 0;

	for (unsigned int shift = 0; shift <= 24; shift += 6) {
		uint8_t byte;

		cursor_copy(in, &byte, 1);
		number += (uint32_t)(byte - (jvm->version >= 20)) << shift;
		if (byte < 192)
			break;
	}
	return number;
}
