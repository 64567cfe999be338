// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/kernel_excerpt.h"

#include <inttypes.h>
#include <string.h>

struct excerpted {
	uint64_t last_address; /* that was asked about */
	const char *suffix;    /* of text: nothing, or a tab and the module */
	char text[];
};

void kernel_excerpt_deinit(struct kernel_excerpt *excerpt)
{
	u64map_deinit_values(&excerpt->functions);
}

void kernel_excerpt_add(struct kernel_excerpt *excerpt, uint64_t address,
			const struct kernel_function *answer)
{
	struct excerpted *function = u64map_get(&excerpt->functions, answer->start);
	const char *module = answer->module ?: "";
	size_t size = strlen(answer->name) + strlen(module) + sizeof("\t");

	if (!function) {
		function = calloc(1, sizeof(*function) + size);
		if (!function || u64map_put(&excerpt->functions, answer->start, function)) {
			free(function);
			excerpt->has_failed = true;
			return;
		}
		snprintf(function->text, size, "%s%s%s", answer->name, *module ? "\t" : "", module);
		function->suffix = function->text + strlen(answer->name);
	}
	function->last_address = MAX(function->last_address, address);
}

static int compare_starts(const void *left, const void *right)
{
	const struct u64map_entry *a = left, *b = right;

	return COMPARE(a->key, b->key);
}

void kernel_excerpt_write(const struct kernel_excerpt *excerpt, struct buf *out)
{
	VEC(struct u64map_entry) sorted = { 0 };

	/* Not as code, or they would be the name of what follows. */
	if (excerpt->text_at)
		buf_printf(out, "%016" PRIx64 " A _text\n", excerpt->text_at);
	if (excerpt->stext_at)
		buf_printf(out, "%016" PRIx64 " A _stext\n", excerpt->stext_at);
	out->failed |= excerpt->has_failed;
	u64map_for_each(entry, &excerpt->functions)
		out->failed |= vec_push(&sorted, *entry) != 0;
	vec_sort(&sorted, compare_starts);
	vec_for_each(entry, &sorted) {
		const struct excerpted *function = entry->value;

		buf_printf(out, "%016" PRIx64 " t %s\n", entry->key, function->text);
		/* A function reaches to the next line, and must not lend its name to other code. */
		buf_printf(out, "%016" PRIx64 " d _unsampled%s\n", function->last_address + 1,
			   function->suffix);
	}
	vec_deinit(&sorted);
}
