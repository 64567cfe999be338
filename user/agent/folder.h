/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Delivers profiles as files in a directory, and removes the oldest of its own beyond a number. */
#pragma once

#include "agent/outbox.h"

/* Takes the directory's fd, and borrows its path. Returns 0 or a negative errno. */
int folder_new(int fd, const char *path, size_t most_files, struct courier **out);
