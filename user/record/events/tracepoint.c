// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/tracepoint.h"

#include <event-parse.h>
#include <limits.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "perfdata/tracing_data_write.h"
#include "record/events/syscall_strings.h"
#include "sys/tracefs.h"

#define FILE_SIZE_LIMIT (16 * MIB)
#define COMMON_FIELDS_SIZE 8

void tracepoint_catalog_deinit(struct tracepoint_catalog *catalog)
{
	close_at(&catalog->tracefs_fd);
	if (catalog->parser)
		tep_free(TAKE(catalog->parser));
}

int tracepoint_catalog_open(struct tracepoint_catalog *catalog, struct error *err)
{
	if (catalog->tracefs_fd < 0)
		catalog->tracefs_fd = tracefs_open(err);
	if (catalog->tracefs_fd < 0)
		return catalog->tracefs_fd;
	if (!catalog->parser)
		catalog->parser = tep_alloc();
	return catalog->parser ? 0 : error_no_memory(err);
}

/* For a field of syscall_strings.h, or the kernel's own for a buffer. */
static struct hy_tail user_data_tail(const struct event *event, struct tep_event *parsed,
				     const struct tep_format_field *field)
{
	const struct tep_format_field *argument = syscall_strings_argument(parsed, field->name);
	char text[128];

	if (text_starts_with(parsed->name, "sys_exit") &&
	    strlen(field->name) == strlen("__argN_val"))
		return (struct hy_tail){ HY_TAIL_LATE_STRING, field->offset,
					 field->name[strlen("__arg")] - '1', 0 };
	if (!argument)
		return (struct hy_tail){ .kind = HY_TAIL_NONE };
	snprintf(text, sizeof(text), "__print_dynamic_array(%s,", field->name);
	return (struct hy_tail){ strstr(event->format, text) ? HY_TAIL_USER_BYTES
							     : HY_TAIL_USER_STRING,
				 field->offset, argument->offset, 0 };
}

/* The arguments, or the result, are the words that follow the number. */
static void read_syscall_layout(struct event *event, struct tep_event *parsed)
{
	const struct tep_format_field *number = parsed->format.fields;

	event->kind = &event_kind_syscall;
	event->bpf.flags |= HY_EVENT_SYSCALL;
	if (!number)
		return;
	event->syscall_number_at = number->offset;
	event->syscall_values_at =
		number->next ? (size_t)number->next->offset
			     : ALIGN_UP(number->offset + number->size, sizeof(uint64_t));
}

/* These tell perf to count nanoseconds, which their formats do not show. */
static uint16_t amount_offset(const struct event *event, struct tep_event *parsed)
{
	const struct tep_format_field *field =
		tep_find_field(parsed, "runtime") ?: tep_find_field(parsed, "delay");

	return text_starts_with(event->name, "sched:sched_stat_") && field ? field->offset : 0;
}

static void read_layout(struct event *event, struct tep_event *parsed)
{
	struct hy_event *bpf = &event->bpf;
	unsigned int tails = 0;

	bpf->tracepoint_id = parsed->id;
	bpf->fixed_size = COMMON_FIELDS_SIZE;
	if (!strcmp(event->system, "syscalls"))
		read_syscall_layout(event, parsed);
	else if (strcmp(event->system, "raw_syscalls"))
		bpf->flags |= HY_EVENT_INTERRUPTS;
	if (!strcmp(event->system, "sched"))
		bpf->flags |= HY_EVENT_SCHEDULER;
	bpf->amount_at = amount_offset(event, parsed);
	for (const struct tep_format_field *field = parsed->format.fields; field;
	     field = field->next) {
		bpf->fixed_size = MAX(bpf->fixed_size, field->offset + field->size);
		if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
			continue;
		if (!(bpf->flags & HY_EVENT_SYSCALL))
			bpf->tails[0] = (struct hy_tail){
				.kind = field->flags & TEP_FIELD_IS_RELATIVE ? HY_TAIL_REL_LOC
									     : HY_TAIL_DATA_LOC,
				.field = field->offset,
			};
		else if (tails < HY_MAX_TAILS)
			bpf->tails[tails++] = user_data_tail(event, parsed, field);
	}
}

/* The libtraceevent in perf 6.1 warns of this function, which newer kernels print buffers with. */
static void spell_out_dynamic_array(struct event *event)
{
	const char *call = strstr(event->format, "__print_dynamic_array(");
	char field[64], *text;
	int length = 0;

	if (!call ||
	    sscanf(call, "__print_dynamic_array(%63[a-z_0-9], 1)%n", field, &length) != 1 ||
	    !length ||
	    asprintf(&text,
		     "%.*s__print_hex(__get_dynamic_array(%s), __get_dynamic_array_len(%s))%s",
		     (int)(call - event->format), event->format, field, field, call + length) < 0)
		return;
	free(event->format);
	event->format = text;
}

static int add_one(struct tracepoint_catalog *catalog, struct event_list *list, const char *name,
		   struct error *err)
{
	struct event *event = event_list_add(list, name, &event_kind_tracepoint);
	const char *colon = strchrnul(name, ':');
	long buffer_limit = HY_MAX_USER_BYTES;
	struct tep_event *parsed = NULL;
	AUTO_BUF format = { 0 };
	char path[PATH_MAX];
	int ret;

	if (!event || !(event->system = strndup(name, colon - name)))
		return error_no_memory(err);
	snprintf(path, sizeof(path), "events/%s/%s/format", event->system, colon + 1);
	ret = io_read_file(catalog->tracefs_fd, path, FILE_SIZE_LIMIT, &format);
	if (ret)
		return error_sys(err, ret, "cannot read the format of %s", name);
	if (!catalog->kernel_writes && !strcmp(event->system, "syscalls"))
		syscall_strings_amend(colon + 1, &format);
	if (format.failed)
		return error_no_memory(err);
	tep_parse_format(catalog->parser, &parsed, format.data, format.size, event->system);
	if (!parsed)
		return error_set(err, -EBADMSG, "cannot parse the format of %s", name);
	event->format = TAKE(format.data);
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = parsed->id;
	event->attr.sample_type = PERF_SAMPLE_RAW;
	read_layout(event, parsed);
	spell_out_dynamic_array(event);
	for (size_t i = 0; i < HY_MAX_TAILS; i++) {
		if (event->bpf.tails[i].kind != HY_TAIL_USER_BYTES)
			continue;
		io_read_long(catalog->tracefs_fd, "syscall_user_buf_size", &buffer_limit);
		event->bpf.tails[i].limit = MIN(buffer_limit, HY_MAX_USER_BYTES);
	}
	return 0;
}

int tracepoint_catalog_add(struct tracepoint_catalog *catalog, struct event_list *list,
			   const char *pattern, struct error *err)
{
	CLEANUP(tracefs_names_deinit) struct tracefs_names found = { 0 };
	const char *colon = strchrnul(pattern, ':');
	AUTO_FREE char *system = strndup(pattern, colon - pattern);
	int ret = system ? tracepoint_catalog_open(catalog, err) : error_no_memory(err);

	if (ret)
		return ret;
	ret = tracefs_list(catalog->tracefs_fd, system, colon + 1, &found);
	if (ret)
		return error_sys(err, ret, "cannot list the tracepoints");
	if (!found.names.count)
		return -ENOENT;
	for (size_t i = 0; !ret && i < found.names.count; i++)
		ret = add_one(catalog, list, found.names.items[i], err);
	return ret;
}

int tracepoint_catalog_parse(struct tracepoint_catalog *catalog, const struct event *event,
			     struct tep_event **out, struct error *err)
{
	int ret = tracepoint_catalog_open(catalog, err);

	if (ret)
		return ret;
	*out = tep_find_event(catalog->parser, event->bpf.tracepoint_id);
	if (!*out)
		tep_parse_format(catalog->parser, out, event->format, strlen(event->format),
				 event->system);
	return *out ? 0 : error_no_memory(err);
}

int tracepoint_catalog_filter(struct tracepoint_catalog *catalog, struct event_list *list,
			      struct event *event, const char *filter, struct error *err)
{
	struct tep_event *parsed;
	int ret = tracepoint_catalog_parse(catalog, event, &parsed, err);

	if (ret)
		return ret;
	ret = filter_compile(&list->filters, filter, parsed, &event->bpf.first_test, err);
	if (ret) {
		error_add_context(err, "invalid --filter for %s", event->name);
		return ret;
	}
	event->filter = filter;
	return 0;
}

int tracepoint_catalog_describe(struct tracepoint_catalog *catalog, struct event_list *list,
				struct error *err)
{
	AUTO_FREE struct tracing_format *formats = calloc(list->events.count + 1, sizeof(*formats));
	AUTO_BUF page = { 0 };
	AUTO_BUF header = { 0 };
	AUTO_BUF strings = { 0 };
	size_t count = 0;
	int ret;

	if (!formats)
		return error_no_memory(err);
	vec_for_each(event, &list->events)
		if (event->format)
			formats[count++] = (struct tracing_format){ event->system, event->format };
	if (!count)
		return 0;
	ret = tracepoint_catalog_open(catalog, err);
	if (ret)
		return ret;
	ret = io_read_file(catalog->tracefs_fd, "events/header_page", FILE_SIZE_LIMIT, &page)
		      ?: io_read_file(catalog->tracefs_fd, "events/header_event", FILE_SIZE_LIMIT,
				      &header);
	if (ret)
		return error_sys(err, ret, "cannot read tracefs's record headers");
	/* Without these, which a locked-down kernel hides, some strings show as addresses. */
	io_read_file(catalog->tracefs_fd, "printk_formats", FILE_SIZE_LIMIT, &strings);
	tracing_data_write(&(struct tracing_content){ buf_text(&page), buf_text(&header),
						      buf_text(&strings), formats, count },
			   &list->tracing_data);
	return list->tracing_data.failed ? error_no_memory(err) : 0;
}
