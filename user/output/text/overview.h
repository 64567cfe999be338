/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace info`: a recording's totals and threads. Both return 0 or -ENOMEM. */
#pragma once

#include "analysis/aggregate/summary.h"
#include "base/writer.h"

int overview_print(const struct summary *summary, struct writer *out);
int overview_print_json(const struct summary *summary, struct writer *out);
