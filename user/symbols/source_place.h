/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A place in source code. An address has one for each inlined call, innermost first, and one more.
 */
#pragma once

#define SOURCE_MAX_DEPTH 64

struct source_place {
	const char *function; /* perhaps mangled; NULL for the last place, or if it has no name */
	const char *file;     /* NULL if unknown */
	unsigned int line;
};
