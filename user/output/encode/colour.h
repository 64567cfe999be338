/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Colour on a terminal. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "analysis/code/frame.h"
#include "base/writer.h"

#define COLOUR_BOLD "\033[1m"
#define COLOUR_DIM "\033[2m"
#define COLOUR_RED "\033[31m"
#define COLOUR_GREEN "\033[32m"
#define COLOUR_YELLOW "\033[33m"
#define COLOUR_MAGENTA "\033[35m"
#define COLOUR_CYAN "\033[36m"
#define COLOUR_OFF "\033[0m"

static inline bool colour_suits(int fd)
{
	const char *refusal = getenv("NO_COLOR");

	return isatty(fd) && !(refusal && *refusal) && strcmp(getenv("TERM") ?: "", "dumb");
}

static inline void colour_set(struct writer *out, bool enabled, const char *colour)
{
	if (enabled)
		writer_text(out, colour);
}

static inline const char *colour_of_code(enum code_kind kind)
{
	if (code_kind_is_runtime(kind))
		return COLOUR_MAGENTA;
	return kind == CODE_KERNEL ? COLOUR_CYAN : kind == CODE_JIT ? COLOUR_GREEN : "";
}
