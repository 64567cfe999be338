// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/syscalls.h"

#include <asm/unistd.h>
#include <string.h>

#include "base/macros.h"

static const char *const names[] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include "syscall_list.h"
#undef SYSCALL
};

/* Tracepoints are named after the kernel's function, which is not always named after the call. */
static const struct {
	const char *function, *call;
} aliases[] = {
	{ "newstat", "stat" },
	{ "newfstat", "fstat" },
	{ "newlstat", "lstat" },
	{ "newuname", "uname" },
	{ "sendfile64", "sendfile" },
	{ "umount", "umount2" },
	{ "sysctl", "_sysctl" },
	{ "fadvise64_64", "fadvise64" },
	{ "arm64_personality", "personality" },
};

static int find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && !strcmp(names[i], name))
			return (int)i;
	return -1;
}

int syscall_number(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcmp(aliases[i].function, name))
			return find(aliases[i].call);
	return find(name);
}

const char *syscall_name(long number)
{
	return number >= 0 && (size_t)number < ARRAY_SIZE(names) ? names[number] : NULL;
}
