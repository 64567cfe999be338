/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Delivers profiles as files in a directory, and removes the oldest of its own beyond a number. */
#pragma once

#include "agent/outbox.h"

/* Borrows the path, and creates the directory if need be. */
int folder_new(const char *path, size_t most_files, struct courier **out, struct error *err);
