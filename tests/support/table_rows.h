/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads an unwind table by what include/hytrace/unwind_table.h says of it. */
#pragma once

#include <stdint.h>

#include "hytrace/unwind_table.h"

static inline const uint32_t *table_pages(const struct hy_table *table)
{
	return (const uint32_t *)(table + 1);
}

static inline const struct hy_row *table_rows(const struct hy_table *table)
{
	return (const void *)((const char *)table + table->rows_at);
}

static inline struct hy_rule table_rule_at(const struct hy_table *table, uint64_t offset)
{
	const struct hy_rule *rules = (const void *)((const char *)table + table->rules_at);
	uint64_t page = (offset >> HY_TABLE_PAGE_BITS) - table->first_page;
	uint32_t row;

	if (page >= table->page_count)
		return (struct hy_rule){ .kind = HY_RULE_NONE };
	row = table_pages(table)[page];
	while (row < table_pages(table)[page + 1] &&
	       table_rows(table)[row].offset <= offset % (1 << HY_TABLE_PAGE_BITS))
		row++;
	return rules[table_rows(table)[row - 1].rule];
}
