// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a static binary needs besides the usual objects. The linker's --wrap sends every call of
 * these functions here, also those of the libraries.
 */
#include <curses.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "cli/linkage.h"
#include "perfdata/libarchive.h"

const bool linkage_static = true;

#define LINKED(name) .name = archive_##name,
struct libarchive libarchive = { LIBARCHIVE_FUNCTIONS(LINKED) };

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__wrap_dlopen(const char *path, int flags);
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
		       struct addrinfo **out);
int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *room, size_t size,
		      struct passwd **out);
int __wrap_setupterm(const char *name, int fd, int *status);
int __real_setupterm(const char *name, int fd, int *status);

/* libdw would load libdebuginfod, and with it a second C library of whatever version is there. */
void *__wrap_dlopen(UNUSED const char *path, UNUSED int flags)
{
	return NULL;
}

/* So would the C library's name services. Only --listen looks up a host, and it needs a library. */
int __wrap_getaddrinfo(UNUSED const char *host, UNUSED const char *port,
		       UNUSED const struct addrinfo *hints, UNUSED struct addrinfo **out)
{
	return EAI_FAIL;
}

int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *room, size_t size, struct passwd **out)
{
	AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");

	while (file && !fgetpwent_r(file, entry, room, size, out))
		if (entry->pw_uid == uid)
			return 0;
	*out = NULL;
	return 0;
}

/* A bare root has no terminfo database. ncurses takes an entry itself in $TERMINFO. */
int __wrap_setupterm(const char *name, int fd, int *status)
{
	static const char *const entries[][2] = {
#include "terminals.h"
	};
	const char *wanted = name ?: getenv("TERM");

	if (__real_setupterm(name, fd, status) == OK)
		return OK;
	for (size_t i = 0; wanted && i < ARRAY_SIZE(entries); i++)
		if (!strcmp(wanted, entries[i][0]) && !setenv("TERMINFO", entries[i][1], 1))
			return __real_setupterm(name, fd, status);
	return ERR;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
