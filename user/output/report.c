// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/report.h"

static int write_table(const struct report *report, const struct report_format *format,
		       size_t number, const struct attr_entry *event)
{
	CLEANUP(hot_table_deinit) struct hot_table table = { 0 };
	const struct report_opts *opts = report->opts;
	size_t shown = 0;

	if (hot_table_build(report->profile, event->index, &opts->keys, opts->by_total, &table))
		return -ENOMEM;
	vec_for_each(row, &table.rows) {
		if ((opts->row_limit && shown == opts->row_limit) ||
		    share_percent(opts->by_total ? (*row)->total : (*row)->self, table.all) <
			    opts->min_percent)
			break;
		shown++;
	}
	format->table(report, number, event, &table, shown);
	return 0;
}

static int write_tree(const struct report *report, const struct report_format *format,
		      size_t number, const struct attr_entry *event)
{
	CLEANUP(call_tree_deinit) struct call_tree tree = { 0 };

	if (call_tree_build(report->profile, event->index, report->opts->direction,
			    report->opts->function, &tree))
		return -ENOMEM;
	format->tree(report, number, event, &tree);
	return 0;
}

static int check_function(const struct profile *profile, const char *name, struct error *err)
{
	const char *similar = NULL;
	int ret;

	for (size_t i = 0; i < profile_count(profile); i++) {
		const struct profile_stack *stack = profile_at(profile, i);

		for (size_t depth = profile_stack_depth(stack); depth--;) {
			const char *found = stack->frames[depth]->function->name;

			if (!strcmp(found, name))
				return 0;
			if (strstr(found, name) && (!similar || strlen(found) < strlen(similar)))
				similar = found;
		}
	}
	ret = error_set(err, -ENOENT, "no selected stack has a function named '%s'", name);
	if (similar)
		error_hint(err, "did you mean '%s'?", similar);
	else
		error_hint(err, "`hytrace report --limit 0` lists the functions");
	return ret;
}

int report_write(const struct report *report, const struct report_format *format, struct error *err)
{
	const struct attr_table *events = &report->analysis->recording->header.events;
	AUTO_FREE bool *has_samples = calloc(events->entries.count, sizeof(bool));
	size_t number = 0;

	if (!has_samples)
		return error_no_memory(err);
	if (report->opts->function && check_function(report->profile, report->opts->function, err))
		return -ENOENT;
	for (size_t i = 0; i < profile_count(report->profile); i++)
		has_samples[profile_at(report->profile, i)->key.event] = true;
	format->begin(report);
	vec_for_each(event, &events->entries)
		if (has_samples[(*event)->index] &&
		    (report->opts->is_tree ? write_tree : write_table)(report, format, number++,
								       *event))
			return error_no_memory(err);
	format->end(report);
	return 0;
}
