// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/caller.h"

#include <errno.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/units.h"

bool caller_used_sudo(uid_t *uid, gid_t *gid)
{
	uint64_t user, group;

	if (geteuid() || units_parse_count(getenv("SUDO_UID") ?: "", &user) ||
	    units_parse_count(getenv("SUDO_GID") ?: "", &group))
		return false;
	*uid = user;
	*gid = group;
	return true;
}

static bool is_theirs(uid_t uid, const char *dir, const char *below, char out[PATH_MAX])
{
	char parent[PATH_MAX];
	struct stat status;

	if (!dir || dir[0] != '/' || snprintf(out, PATH_MAX, "%s%s", dir, below) >= PATH_MAX)
		return false;
	snprintf(parent, sizeof(parent), "%s", out);
	if (stat(out, &status) && (errno != ENOENT || stat(dirname(parent), &status)))
		return false;
	return S_ISDIR(status.st_mode) && status.st_uid == uid;
}

static bool cache_dir_of(uid_t uid, char out[PATH_MAX])
{
	struct passwd entry, *found = NULL;
	char room[16 * KIB];

	if (is_theirs(uid, getenv("XDG_CACHE_HOME"), "", out) ||
	    is_theirs(uid, getenv("HOME"), "/.cache", out))
		return true;
	/* sudo sets it to root's. */
	if (getenv("HOME") && uid == geteuid())
		return false;
	getpwuid_r(uid, &entry, room, sizeof(room), &found);
	return found && is_theirs(uid, found->pw_dir, "/.cache", out);
}

bool caller_cache_dir(char out[PATH_MAX])
{
	uid_t uid = geteuid();
	gid_t gid;

	caller_used_sudo(&uid, &gid);
	return cache_dir_of(uid, out);
}

bool caller_own_cache_dir(char out[PATH_MAX])
{
	return cache_dir_of(geteuid(), out);
}
