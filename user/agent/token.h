/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A secret in a file, which is read at each use, so that it can be changed while the agent runs. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Without the blanks around it, or a "Bearer " before it. No message ever holds any of it. */
int token_read(const char *path, struct buf *out, struct error *err);
