/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A comparison added up by function or other keys, with the largest change first. */
#pragma once

#include "analysis/aggregate/hot_table.h"
#include "output/export/comparison.h"

struct change_row {
	struct amount self[2], total[2];
	size_t last_stack;
	/* What is not among the keys is 0. Without a line, file is the function's name. */
	struct change_key {
		const char *comm, *container, *dso, *symbol, *file;
		uint64_t line;
	} key;
};

struct change_table {
	VEC(struct change_row *) rows; /* those beyond noise come first */
	size_t beyond_noise;
	bool by_total;
	struct intern memory;
};

/* Borrows the comparison. keys has no ids. Returns 0 or -ENOMEM. Deinit out in any case. */
int change_table_build(const struct comparison *comparison, const struct sort_keys *keys,
		       bool by_total, struct change_table *out);
void change_table_deinit(struct change_table *table);

/* Those that the table is ordered by. */
static inline const struct amount *change_row_amounts(const struct change_table *table,
						      const struct change_row *row)
{
	return table->by_total ? row->total : row->self;
}

/* As members of the open object. */
struct json;
void change_table_write_json(const struct change_table *table, const struct comparison *comparison,
			     size_t most_rows, struct json *json);
