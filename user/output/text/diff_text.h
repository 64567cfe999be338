/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace diff` as text. */
#pragma once

#include "output/export/change_table.h"

struct diff_view {
	const struct export_job *job;
	const struct comparison *comparison;
	const struct change_table *table;
	const struct sort_keys *keys;
	size_t most_rows;
	bool colour;
};

void diff_write_text(const struct diff_view *view);
