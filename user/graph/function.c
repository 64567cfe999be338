// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/function.h"

#include "calls/call.h"

uint64_t graph_value(struct c_type type, uint64_t word)
{
	uint64_t size = c_type_size(type);
	unsigned int unused_bits = size && size < sizeof(word) ? 64 - 8 * size : 0;

	word <<= unused_bits;
	return c_type_kind(type) == C_SIGNED ? (uint64_t)((int64_t)word >> unused_bits)
					     : word >> unused_bits;
}

/* An unsigned long can hold an error too, as that of do_mmap() does. */
bool graph_function_can_fail(const struct graph_function *function)
{
	enum c_kind kind = c_type_kind(function->signature.result);
	uint64_t size = c_type_size(function->signature.result);

	return !function->is_typed || kind == C_POINTER ||
	       (kind == C_SIGNED && size >= sizeof(int)) ||
	       (kind == C_UNSIGNED && size == sizeof(long));
}

int graph_function_error(const struct graph_function *function, uint64_t result)
{
	int64_t value = result;

	if (function->is_typed)
		value = graph_value(function->signature.result, result);
	else if (result <= UINT32_MAX)
		value = (int32_t)result;
	return syscall_failed(value) && graph_function_can_fail(function) ? -value : 0;
}
