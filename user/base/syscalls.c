// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/syscalls.h"

#include <asm/unistd.h>
#include <string.h>

#include "base/macros.h"

static const char *const names[] = {
#define SYSCALL(name) [__NR_##name] = #name,
#include <syscall_list.h>
#undef SYSCALL
};

/* One place up, since on arm64 the list is empty. */
static const char *const names_32[] = {
	NULL,
#define SYSCALL_32(name, number) [(number) + 1] = #name,
#include <syscall_list_32.h>
#undef SYSCALL_32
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

/*
 * Since Linux 5.1 new calls have one number everywhere. These are newer than Debian 12's headers.
 */
#define FIRST_NEWER 451
static const char *const newer[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",
};

static int find(const char *name)
{
	for (int i = 0; i < (int)MAX(ARRAY_SIZE(names), FIRST_NEWER + ARRAY_SIZE(newer)); i++)
		if (!strcmp(syscall_name(i) ?: "", name))
			return i;
	return -1;
}

int syscall_number(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcmp(aliases[i].function, name))
			return find(aliases[i].call);
	return find(name);
}

static const char *name_in(const char *const *table, size_t count, long number)
{
	if (number >= FIRST_NEWER && number < FIRST_NEWER + (long)ARRAY_SIZE(newer))
		return newer[number - FIRST_NEWER];
	return number >= 0 && (size_t)number < count ? table[number] : NULL;
}

const char *syscall_name(long number)
{
	return name_in(names, ARRAY_SIZE(names), number);
}

const char *syscall_name_32(long number)
{
	return name_in(names_32 + 1, ARRAY_SIZE(names_32) - 1, number);
}
