// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/event_names.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "record/events/counter.h"
#include "record/events/probe.h"
#include "sys/tracefs.h"

#define SUGGESTIONS 3

void event_sources_deinit(struct event_sources *sources)
{
	tracepoint_catalog_deinit(&sources->catalog);
	probe_opts_deinit(&sources->probes);
}

int event_names_drop_braces(char *names, struct error *err)
{
	char *to = names;
	bool is_open = false;
	int ret;

	for (const char *at = names; *at; at++) {
		if (*at == '}' && is_open && at[1] == ':') {
			ret = error_set(err, -EINVAL,
					"a group of events takes no modifiers such as '%.*s'",
					(int)strcspn(at + 1, ","), at + 1);
			error_hint(
				err,
				"give each event its own, as in cycles:u; each is sampled by itself, and `hytrace stat` counts them together");
			return ret;
		}
		if (is_open ? *at == '}' : *at == '{' && (to == names || to[-1] == ','))
			is_open = !is_open;
		else
			*to++ = *at;
	}
	*to = '\0';
	return is_open ? error_set(err, -EINVAL, "a group of events does not end with '}'") : 0;
}

char *event_names_split(char **rest)
{
	char *name = *rest, *end = name + strcspn(name, ",:/");

	/* A PMU's terms, between slashes, have commas of their own. */
	if (*end == '/')
		end = strchrnul(end + 1, '/');
	/* So do a probe's fields. */
	for (int depth = 0; *end && (depth > 0 || *end != ','); end++)
		depth += (*end == '(') - (*end == ')');
	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	return name;
}

struct suggestions {
	const char *typed;
	char names[SUGGESTIONS][128];
	unsigned int distances[SUGGESTIONS];
};

static void consider(const char *name, UNUSED const char *kind, void *context)
{
	struct suggestions *best = context;
	const char *typed_event = strchr(best->typed, ':'), *event = strchr(name, ':');
	unsigned int distance = text_distance(best->typed, name);

	/* The right event with a wrong system, or with none, is a near miss too. */
	typed_event = typed_event ? typed_event + 1 : best->typed;
	if (event)
		distance = MIN(distance, text_distance(typed_event, event + 1) + 1);
	if (distance > 1 + strlen(typed_event) / 4)
		return;
	for (int i = SUGGESTIONS - 1;
	     i >= 0 && (!best->names[i][0] || distance < best->distances[i]); i--) {
		if (i + 1 < SUGGESTIONS) {
			memcpy(best->names[i + 1], best->names[i], sizeof(best->names[i]));
			best->distances[i + 1] = best->distances[i];
		}
		snprintf(best->names[i], sizeof(best->names[i]), "%s", name);
		best->distances[i] = distance;
	}
}

static int unknown_event(const char *name, struct tracepoint_catalog *catalog, struct error *err)
{
	CLEANUP(tracefs_names_deinit) struct tracefs_names all = { 0 };
	struct suggestions best = { .typed = name };
	AUTO_BUF list = { 0 };
	int ret;

	counter_for_each(consider, &best);
	if (!tracepoint_catalog_open(catalog, err))
		tracefs_list(catalog->tracefs_fd, "*", "*", &all);
	vec_for_each(known, &all.names)
		consider(*known, "tracepoint", &best);
	for (int i = 0; i < SUGGESTIONS && best.names[i][0]; i++)
		buf_printf(&list, "%s%s", i ? " or " : "", best.names[i]);
	ret = error_set(err, -EINVAL,
			strpbrk(name, "*?[") ? "no tracepoint matches '%s'" : "unknown event '%s'",
			name);
	if (list.size)
		error_hint(err, "did you mean %s?", list.data);
	else
		error_hint(err, "`hytrace list` shows the events of this machine");
	return ret;
}

struct rate {
	uint64_t period, frequency_hz;
};

/* Takes period=N and freq=N out of NAME/TERM,.../MODIFIERS. With no other term, that is
 * NAME:MODIFIERS. */
static int take_rate(const char *name, struct buf *bare, struct rate *rate, struct error *err)
{
	const char *open = strchr(name, '/'), *close = open ? strchr(open + 1, '/') : NULL;
	AUTO_FREE char *terms = close ? strndup(open + 1, close - open - 1) : NULL;
	size_t kept = 0;

	buf_add(bare, name, terms ? (size_t)(open - name) : strlen(name));
	for (char *rest = terms; rest;) {
		char *term = strsep(&rest, ",");
		uint64_t *value = text_starts_with(term, "period=") ? &rate->period
				  : text_starts_with(term, "freq=") ? &rate->frequency_hz
								    : NULL;

		if (!value)
			buf_printf(bare, "%c%s", kept++ ? ',' : '/', term);
		else if (units_parse_count(strchr(term, '=') + 1, value) || !*value ||
			 *value > INT64_MAX)
			return error_set(
				err, -EINVAL,
				"invalid event '%s': expected a whole number above 0 in '%s'", name,
				term);
	}
	if (terms && kept)
		buf_add_text(bare, close);
	else if (terms && close[1])
		buf_printf(bare, ":%s", close + 1 + (close[1] == ':'));
	return bare->failed ? error_no_memory(err) : 0;
}

int event_names_add(struct event_list *list, const char *name, struct event_sources *sources,
		    struct error *err)
{
	size_t first = list->events.count;
	struct rate rate = { 0 };
	AUTO_BUF bare = { 0 };
	int ret;

	if (probe_is_named(name))
		return probe_add(list, name, &sources->probes, err);
	ret = take_rate(name, &bare, &rate, err);
	name = buf_text(&bare);
	ret = ret ?: counter_add(list, name, err);
	if (ret == -ENOENT && strchr(name, ':'))
		ret = tracepoint_catalog_add(&sources->catalog, list, name, err);
	for (size_t i = first; i < list->events.count; i++) {
		list->events.items[i].own_period = rate.period;
		list->events.items[i].own_frequency_hz = rate.frequency_hz;
	}
	return ret == -ENOENT ? unknown_event(name, &sources->catalog, err) : ret;
}
