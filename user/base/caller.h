/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user on whose behalf hytrace runs: under sudo the one who called it, and otherwise its own.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Whether this is root under sudo, and if so, who called it. */
bool caller_used_sudo(uid_t *uid, gid_t *gid);

/*
 * Where that user keeps caches: $XDG_CACHE_HOME, or .cache in $HOME or in their home by the
 * password file, whichever is first to be theirs. Its last part may not exist yet. False if there
 * is none.
 */
bool caller_cache_dir(char out[PATH_MAX]);
/* The same for the effective user, sudo or not. */
bool caller_own_cache_dir(char out[PATH_MAX]);
