/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unpacks a pack, which is hostile input: it may make only files and directories, and only so many.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* By its first bytes. */
bool pack_is_pack(int fd);

/* name is for messages. dir_fd is empty, and nobody else can write to it. */
int pack_unpack(int fd, const char *name, int dir_fd, struct error *err);
