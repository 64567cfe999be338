// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/probe_fields.h"

#include <string.h>

#include "base/text.h"
#include "hytrace/notice.h"
#include "perfdata/layout.h"
#include "record/events/field_path.h"
#include "record/events/made_up_format.h"

/* Those that are fetched, those in registers, and two of the record's own. */
#define MAX_FIELDS (HY_MAX_PROBE_FIELDS + 2 * SIGNATURE_REGISTERS + 2)

struct record_plan {
	struct event_list *list;
	const struct probe_scope *scope;
	struct made_up_field fields[MAX_FIELDS];
	unsigned int offsets[MAX_FIELDS];
	char names[MAX_FIELDS][PROBE_NAME_SIZE];
	size_t count, fetched, first_step;
	struct error *err;
};

static struct made_up_field describe(const struct probe_scope *scope, const struct field_path *path)
{
	static const char *const types[][4] = {
		{ "signed char", "short", "int", "long" },
		{ "unsigned char", "unsigned short", "unsigned int", "unsigned long" },
	};
	static const char *const conversions[][4] = {
		[FORM_SIGNED] = { "%hhd", "%hd", "%d", "%ld" },
		[FORM_UNSIGNED] = { "%u", "%u", "%u", "%lu" },
		[FORM_HEX] = { "0x%x", "0x%x", "0x%x", "0x%lx" },
		[FORM_POINTER] = { "0x%x", "0x%x", "0x%x", "0x%lx" },
	};
	struct made_up_field field = { "__data_loc char[]", NULL, sizeof(uint32_t), "%s" };
	int width = __builtin_ctz(path->size | 8);

	if (path->form == FORM_TEXT)
		return field;
	field.size = path->size;
	field.conversion = conversions[path->form][width];
	field.type =
		path->form == FORM_POINTER ? "void *" : types[path->form != FORM_SIGNED][width];
	if (path->is_result && scope->in_kernel && path->size >= 4 && path->form == FORM_SIGNED)
		field.type = PROBE_ERRNO_TYPE;
	else if (path->is_result && scope->in_kernel && path->size == 8)
		field.type = PROBE_ERROR_POINTER_TYPE;
	else if (path->is_result && path->form == FORM_POINTER)
		field.type = "long"; /* in JSON, retval is a number whatever its type */
	return field;
}

static bool has_field(const struct record_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->names[i], name))
			return true;
	return false;
}

static void add_field(struct record_plan *plan, struct made_up_field field, const char *name,
		      size_t offset)
{
	snprintf(plan->names[plan->count], PROBE_NAME_SIZE, "%s", name);
	field.name = plan->names[plan->count];
	plan->offsets[plan->count] = offset;
	plan->fields[plan->count++] = field;
}

static int add_fetched(struct record_plan *plan, struct field_path *path,
		       struct made_up_field field)
{
	struct event_list *list = plan->list;

	if (plan->fetched == HY_MAX_PROBE_FIELDS ||
	    list->probe_steps.count - plan->first_step + path->count > HY_MAX_PLAN)
		return error_set(plan->err, -EINVAL,
				 "a probe can fetch at most %d fields, in %d reads",
				 HY_MAX_PROBE_FIELDS, HY_MAX_PLAN);
	if (list->probe_steps.count + path->count > HY_MAX_PROBE_FETCHES)
		return error_set(plan->err, -E2BIG, "all probes together can make at most %d reads",
				 HY_MAX_PROBE_FETCHES);
	path->steps[path->count - 1].other = plan->fetched;
	for (size_t i = 0; i < path->count; i++)
		if (vec_push(&list->probe_steps, path->steps[i]))
			return error_no_memory(plan->err);
	add_field(plan, field, path->name, HY_PROBE_FIELD_AT(plan->fetched++));
	return 0;
}

static int add_asked(struct record_plan *plan, const char *text)
{
	AUTO_FREE char *copy = strdup(text);
	struct field_path path;
	int ret = copy ? 0 : error_no_memory(plan->err);

	for (char *rest = copy; !ret && rest;) {
		ret = field_path_parse(plan->scope, strsep(&rest, ","), &path, plan->err);
		if (!ret && (has_field(plan, path.name) || text_starts_with(path.name, "common_") ||
			     !strcmp(path.name, PROBE_UNREAD_FIELD))) {
			ret = error_set(plan->err, -EINVAL, "the name '%s' is taken", path.name);
			error_hint(plan->err, "give the field another, as in NAME=EXPRESSION");
		}
		ret = ret ?: add_fetched(plan, &path, describe(plan->scope, &path));
	}
	return ret;
}

/* One that is in the record already costs nothing. One that is no number is left out. */
static int add_value(struct record_plan *plan, const struct probe_value *value, bool is_shown)
{
	struct made_up_field field;
	struct field_path path;
	struct error ignored;

	if (has_field(plan, value->name) ||
	    field_path_parse(plan->scope, value->name, &path, &ignored))
		return 0;
	/* Another place of the same probe may have a wider value. */
	if (!value->type.id && value->origin.kind != ORIGIN_WORD)
		path.size = sizeof(uint64_t);
	field = describe(plan->scope, &path);
	field.conversion = is_shown ? field.conversion : NULL;
	if (value->origin.kind != ORIGIN_WORD)
		return add_fetched(plan, &path, field);
	add_field(plan, field, path.name,
		  offsetof(struct hy_probe_record, values[value->origin.number]));
	return 0;
}

static int give_format(struct record_plan *plan, struct event *event)
{
	if (plan->fetched)
		add_field(plan, (struct made_up_field){ "unsigned int", NULL, 4, NULL },
			  PROBE_UNREAD_FIELD, offsetof(struct hy_probe_fields, unread));
	if (made_up_format_at(event, plan->list->ever_added,
			      plan->scope->in_kernel ? "kprobe" : "uprobe", plan->fields,
			      plan->offsets, plan->count))
		return error_no_memory(plan->err);
	event->bpf.fixed_size =
		offsetof(struct hy_probe_record, values) +
		sizeof(uint64_t) * (plan->scope->is_return ? 1 : SIGNATURE_REGISTERS);
	if (!plan->fetched)
		return 0;
	event->bpf.fixed_size = HY_PROBE_FIELD_AT(plan->fetched);
	event->bpf.tails[0] = (struct hy_tail){ HY_TAIL_DATA_LOC,
						.field = offsetof(struct hy_probe_fields, pieces) };
	return 0;
}

int probe_fields_add_site(struct event_list *list, const struct probe_scope *scope,
			  struct probe_site site, struct error *err)
{
	struct event *event = &list->events.items[list->events.count - 1];
	struct record_plan plan = { list, scope, .first_step = list->probe_steps.count,
				    .err = err };
	int ret;

	add_field(&plan, (struct made_up_field){ "unsigned long", NULL, 8, NULL }, "__probe_ip",
		  offsetof(struct hy_probe_record, ip));
	ret = event->probe_fields ? add_asked(&plan, event->probe_fields) : 0;
	for (size_t i = 0; !ret && i < scope->count; i++)
		ret = add_value(&plan, &scope->values[i], !event->probe_fields);
	if (ret == -EINVAL)
		error_add_context(err, "invalid field for %s", event->name);
	if (ret)
		return ret;
	if (plan.fetched)
		site.plan =
			HY_PROBE_PLAN(plan.first_step, list->probe_steps.count - plan.first_step);
	if (vec_push(&event->sites, site))
		return error_no_memory(err);
	if (event->format)
		return 0;
	event->bpf.plan = site.plan;
	event->lacks_result_type = scope->is_return && scope->count && !scope->values[0].type.id &&
				   scope->convention != CONVENTION_I386 && !event->probe_fields;
	return give_format(&plan, event);
}
