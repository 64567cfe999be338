// SPDX-License-Identifier: GPL-2.0-or-later
/* Looking calls up in the table. */
#include "calls/call_table.h"

#include <linux/net.h>
#include <pthread.h>
#include <string.h>

#include "base/syscalls.h"

static const struct call_spec unknown = { .plain_args = CALL_MAX_ARGS };
static const struct call_spec *specs[2][HY_CALL_NUMBERS];

static const char *const socketcalls[HY_SOCKETCALLS] = {
	[SYS_SOCKET] = "socket",
	[SYS_BIND] = "bind",
	[SYS_CONNECT] = "connect",
	[SYS_LISTEN] = "listen",
	[SYS_ACCEPT] = "accept",
	[SYS_GETSOCKNAME] = "getsockname",
	[SYS_GETPEERNAME] = "getpeername",
	[SYS_SOCKETPAIR] = "socketpair",
	[SYS_SEND] = "send",
	[SYS_RECV] = "recv",
	[SYS_SENDTO] = "sendto",
	[SYS_RECVFROM] = "recvfrom",
	[SYS_SHUTDOWN] = "shutdown",
	[SYS_SETSOCKOPT] = "setsockopt",
	[SYS_GETSOCKOPT] = "getsockopt",
	[SYS_SENDMSG] = "sendmsg",
	[SYS_RECVMSG] = "recvmsg",
	[SYS_ACCEPT4] = "accept4",
	[SYS_RECVMMSG] = "recvmmsg",
	[SYS_SENDMMSG] = "sendmmsg",
};

static const char *name_of(enum hy_abi abi, int number)
{
	if (!HY_ABI_IS_32_BIT(abi))
		return syscall_name(number);
	if (abi == HY_ABI_I386 && number >= HY_FIRST_SOCKETCALL &&
	    number < HY_FIRST_SOCKETCALL + HY_SOCKETCALLS)
		return socketcalls[number - HY_FIRST_SOCKETCALL];
	return syscall_name_32(number);
}

static const struct call_spec *find(const char *name, bool is_32_bit)
{
	const struct call_spec *found = &unknown;

	for (const struct call_spec *spec = call_table; name && spec < call_table + call_table_size;
	     spec++)
		if (*spec->name == *name && !strcmp(spec->name, name) &&
		    (spec->is_32_bit ? is_32_bit : found == &unknown))
			found = spec;
	return found;
}

static void number_specs(void)
{
	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++)
		for (int number = 0; number < HY_CALL_NUMBERS; number++)
			specs[is_32_bit][number] =
				find(name_of(CALL_NATIVE_ABI + is_32_bit, number), is_32_bit);
}

const struct call_spec *call_spec_of(uint32_t abi, int32_t number)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (abi - CALL_NATIVE_ABI > 1 || (uint32_t)number >= HY_CALL_NUMBERS)
		return &unknown;
	pthread_once(&once, number_specs);
	return specs[abi - CALL_NATIVE_ABI][number];
}

size_t call_spec_slots(const struct call_spec *spec, const struct call_variant *variant,
		       unsigned int word, struct call_slot out[CALL_MAX_ARGS])
{
	unsigned int index = 0;
	size_t count = 0;

	for (; count < CALL_MAX_ARGS; count++) {
		const struct arg_type *type = count < spec->plain_args ? HEX : spec->args[count];

		if (variant && count > spec->variants->selector)
			type = variant->args[count - spec->variants->selector - 1];
		if (!type)
			break;
		index = type->place ? type->place - 1U : index;
		out[count] = (struct call_slot){ type, index };
		index += type->is_wide && word == 4 ? 2 : 1;
	}
	return count;
}
