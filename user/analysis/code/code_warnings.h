/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a code table could not find out, and how to supply it. */
#pragma once

#include "analysis/code/code_source.h"

/* Each value in sources is a struct code_source. */
void code_warnings_add(const struct code_context *context, const struct intern *sources,
		       struct warnings *warnings);
