/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How this binary was linked. Its objects are the same either way. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Defined by packaging/static.c, which only `make STATIC=1` links in. */
extern const bool linkage_static __attribute__((weak));

static inline bool linkage_is_static(void)
{
	return &linkage_static != NULL;
}
