/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compiling globs for BPF. */
#pragma once

#include <stdbool.h>

#include "hytrace/matcher.h"

/*
 * With is_glob, the kernel's syntax: *, ?, [a-z], [!a-z] and \ to quote. Otherwise the text stands
 * for itself. Returns 0 or -E2BIG.
 */
int matcher_compile(const char *pattern, bool is_glob, struct hy_matcher *out);
