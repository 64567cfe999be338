/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How many stacks are whole. Both write nothing if that is known of none. */
#pragma once

#include "analysis/machine/ending.h"
#include "output/encode/json.h"

/* One line, which starts with label. */
void ending_view_text(const struct ending_tally *tally, const char *label, struct writer *out);
/* The key "user_stacks", which also tells where the others are cut. */
void ending_view_json(const struct ending_tally *tally, struct json *json);
