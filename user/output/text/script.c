// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/script.h"

#include "calls/call_text.h"
#include "output/encode/phrase_cache.h"

int script_init(struct script *script, const struct script_opts *opts,
		const struct attr_table *events, struct tracepoints *tracepoints,
		struct writer *out)
{
	*script = (struct script){ .opts = *opts, .out = out, .tracepoints = tracepoints };
	vec_for_each(entry, &events->entries)
		if (!attr_entry_is_dummy(*entry))
			script->name_width = MAX(script->name_width, (int)strlen((*entry)->name));
	script->phrases = calloc(1, sizeof(*script->phrases));
	script->call_text = calloc(1, sizeof(*script->call_text));
	return script->phrases && script->call_text ? 0 : -ENOMEM;
}

void script_deinit(struct script *script)
{
	free(TAKE(script->phrases));
	if (script->call_text)
		call_text_deinit(script->call_text);
	free(TAKE(script->call_text));
}

bool script_shows(const struct script *script, const struct trace_event *event)
{
	if (event->kind == TRACE_SAMPLE || event->kind == TRACE_LOST)
		return true;
	return event->kind != TRACE_OTHER && !script->opts.hides_tasks && event->record->time;
}
