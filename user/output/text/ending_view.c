// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/ending_view.h"

#include "base/cleanup.h"
#include "base/units.h"

void ending_view_text(const struct ending_tally *tally, const char *label, struct writer *out)
{
	uint64_t told = ending_tally_told(tally), tenths;

	if (!told)
		return;
	/* Rounded down, so that 100% means all. */
	tenths = tally->counts[ENDING_WHOLE] * 1000 / told;
	writer_printf(out, "%s%.1f%% of %s user stack%s whole\n", label, tenths / 10.0,
		      units_count(told).text, told == 1 ? " is" : "s are");
}

void ending_view_json(const struct ending_tally *tally, struct json *json)
{
	uint64_t told = ending_tally_told(tally), whole = tally->counts[ENDING_WHOLE];
	CLEANUP(cut_list_deinit) struct cut_list cuts = { 0 };

	if (!told)
		return;
	if (ending_tally_list(tally, &cuts)) {
		json->out->error = -ENOMEM;
		return;
	}
	json_begin_object(json, "user_stacks");
	json_unsigned(json, "whole", whole);
	json_unsigned(json, "cut", told - whole);
	json_double(json, "whole_percent", 100.0 * whole / told);
	json_begin_array(json, "cuts");
	vec_for_each(cut, &cuts) {
		json_begin_object(json, NULL);
		json_string(json, "reason", ending_name(cut->ending));
		json_string(json, "dso", cut->path);
		json_unsigned(json, "count", cut->count);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}
