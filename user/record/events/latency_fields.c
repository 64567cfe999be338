// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/latency_fields.h"

#include <string.h>

#include "base/text.h"
#include "perfdata/layout.h"
#include "record/events/made_up_format.h"

#define CALL_ARGUMENTS 6

struct search {
	struct event_list *list;
	struct latency_what *what;
	struct hy_latency_end *ends;
	struct tep_event *formats[2]; /* the second is NULL if the end has no record */
	struct error *err;
};

static int add_filter(struct search *search, const char *filter)
{
	bool is_end = search->formats[1] && strstr(filter, "retval");
	int ret = 0;

	if (search->ends[is_end].first_test != HY_FILTER_ACCEPT)
		return error_set(
			search->err, -EINVAL,
			"one --filter can test retval, and one the arguments; join conditions with &&");
	ret = filter_compile(&search->list->filters, filter, search->formats[is_end],
			     &search->ends[is_end].first_test, search->err);
	if (ret)
		error_add_context(search->err, "invalid --filter for %s", search->what->name);
	if (ret && is_end && strstr(filter, "&&"))
		error_hint(search->err, "give retval a --filter of its own");
	return ret;
}

static int add_field(struct search *search, size_t index, const char *name)
{
	bool is_end = search->formats[1] && tep_find_field(search->formats[1], name) &&
		      !tep_find_field(search->formats[0], name);
	const struct tep_format_field *field = tep_find_field(search->formats[is_end], name);
	struct hy_test *place = &search->ends[is_end].fields[index];
	int ret = filter_describe_field(search->formats[is_end], name, place, search->err);

	if (!ret && !field)
		ret = error_set(search->err, -EINVAL, "write comm, tid or cpu");
	if (ret) {
		error_add_context(search->err, "invalid --by for %s", search->what->name);
		return ret;
	}
	search->what->fields[index] = (struct latency_field){
		.size = place->source == HY_TEST_NUMBER ? place->size : 0,
		.is_signed = place->is_signed,
		.is_hex = strchr(field->type, '*'),
		.is_result = !strcmp(field->type, PROBE_ERRNO_TYPE) ||
			     !strcmp(field->type, PROBE_ERROR_POINTER_TYPE),
	};
	return 0;
}

int latency_fields_of_function(struct event_list *list, const struct latency_opts *opts,
			       struct tracepoint_catalog *catalog, struct event *const ends[2],
			       struct error *err)
{
	struct latency_plan *plan = list->latency;
	struct search search = { list, &plan->whats.items[plan->whats.count - 1],
				 plan->config.ends[plan->whats.count - 1], .err = err };
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(search.formats) && ends[i]; i++)
		ret = tracepoint_catalog_parse(catalog, ends[i], &search.formats[i], err);
	vec_for_each(filter, &opts->filters)
		ret = ret ?: add_filter(&search, *filter);
	for (size_t i = 0; !ret && i < opts->fields.count; i++)
		ret = add_field(&search, i, opts->fields.items[i]);
	return ret;
}

/* A tracepoint gives every argument eight bytes, of which an int fills half. */
static struct made_up_field describe_argument(const struct tep_format_field *field)
{
	const char *type = field->type + (text_starts_with(field->type, "const ") ? 6 : 0);
	static const char *const signed_ints[] = { "int", "pid_t", "clockid_t", "key_t", NULL };
	static const char *const ints[] = { "unsigned", "unsigned int", "u32",
					    "?id_t",	"umode_t",	NULL };

	if (strchr(type, '*'))
		return (struct made_up_field){ field->type, field->name, 8, NULL };
	if (text_matches_any(type, signed_ints) || !strcmp(field->name, "fd"))
		return (struct made_up_field){ "int", field->name, 4, NULL };
	if (text_matches_any(type, ints))
		return (struct made_up_field){ "unsigned int", field->name, 4, NULL };
	return (struct made_up_field){ strstr(type, "off_t") ? "long" : "unsigned long",
				       field->name, 8, NULL };
}

/* The format of the call's tracepoint, or NULL. Only that has its arguments' names. */
static struct tep_event *format_of_call(struct tracepoint_catalog *catalog, const char *call)
{
	CLEANUP(event_list_deinit) struct event_list found = { 0 };
	struct tep_event *format = NULL;
	struct error ignored;
	char name[128];

	snprintf(name, sizeof(name), "syscalls:sys_enter_%s", call);
	if (!tracepoint_catalog_add(catalog, &found, name, &ignored) && found.events.count == 1)
		tracepoint_catalog_parse(catalog, found.events.items, &format, &ignored);
	return format;
}

static int describe_call(struct event_list *list, struct tracepoint_catalog *catalog,
			 const char *call, struct event ends[2])
{
	static const char *const numbered[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	static const struct made_up_field result = { PROBE_ERRNO_TYPE, "retval", 8, NULL };
	const struct tep_event *format = format_of_call(catalog, call);
	const struct tep_format_field *named =
		format && format->format.fields ? format->format.fields->next : NULL;
	struct made_up_field fields[2 * CALL_ARGUMENTS];
	unsigned int offsets[2 * CALL_ARGUMENTS];
	size_t count = 0;

	for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
		offsets[count] = offsets[count + 1] = (i + 1) * sizeof(uint64_t);
		if (named && !(named->flags & TEP_FIELD_IS_DYNAMIC)) {
			fields[count++] = describe_argument(named);
			named = named->next;
		}
		fields[count++] = (struct made_up_field){ "unsigned long", numbered[i], 8, NULL };
	}
	return made_up_format_at(&ends[0], ++list->ever_added, "syscalls", fields, offsets, count)
		       ?: made_up_format(&ends[1], ++list->ever_added, "syscalls", &result, 1);
}

int latency_fields_of_other(struct event_list *list, const struct latency_opts *opts,
			    struct tracepoint_catalog *catalog, struct error *err)
{
	/* As in struct hy_block_record. */
	static const struct made_up_field block[] = { { "unsigned long", "sector", 8, NULL },
						      { "unsigned int", "bytes", 4, NULL } };
	const struct latency_what *what =
		&list->latency->whats.items[list->latency->whats.count - 1];
	struct event ends[2] = { 0 };
	int ret;

	if (what->kind != LATENCY_CALLS && what->kind != LATENCY_BLOCK) {
		ret = error_set(err, -EINVAL, "%s has no fields for %s", what->name,
				opts->fields.count ? "--by" : "--filter");
		error_hint(err, "it goes by comm, pid, tid, cpu or stack");
		return ret;
	}
	ret = what->kind == LATENCY_CALLS
		      ? describe_call(list, catalog, strchr(what->name, ':') + 1, ends)
		      : made_up_format(ends, ++list->ever_added, "block", block, ARRAY_SIZE(block));
	ret = ret ? error_no_memory(err)
		  : latency_fields_of_function(
			    list, opts, catalog,
			    (struct event *[]){ &ends[0], ends[1].format ? &ends[1] : NULL }, err);
	event_deinit(&ends[0]);
	event_deinit(&ends[1]);
	return ret;
}
