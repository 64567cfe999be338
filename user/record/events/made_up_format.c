// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/made_up_format.h"

#include <string.h>

#include "base/text.h"
#include "perfdata/layout.h"

static void add_fields(struct buf *out, const struct made_up_field *fields,
		       const unsigned int *offsets, size_t count, unsigned int *offset)
{
	for (const struct made_up_field *field = fields; field < fields + count; field++) {
		bool is_text = !strcmp(field->type, "char");

		if (offsets)
			*offset = offsets[field - fields];
		buf_printf(out, "\tfield:%s %s", field->type, field->name);
		if (is_text)
			buf_printf(out, "[%u]", field->size);
		buf_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", *offset, field->size,
			   !is_text && !text_starts_with(field->type, "unsigned") &&
				   !strpbrk(field->type, "*["));
		*offset += field->size;
	}
	buf_add_text(out, "\n");
}

int made_up_format(struct event *event, size_t index, const char *system,
		   const struct made_up_field *fields, size_t count)
{
	return made_up_format_at(event, index, system, fields, NULL, count);
}

int made_up_format_at(struct event *event, size_t index, const char *system,
		      const struct made_up_field *fields, const unsigned int *offsets, size_t count)
{
	static const struct made_up_field common[] = {
		{ "unsigned short", "common_type", 2, NULL },
		{ "unsigned char", "common_flags", 1, NULL },
		{ "unsigned char", "common_preempt_count", 1, NULL },
		{ "int", "common_pid", 4, NULL },
	};
	const char *separator = "";
	unsigned int offset = 0;
	AUTO_BUF text = { 0 };

	event->bpf.tracepoint_id = MADE_UP_FIRST_ID + index;
	buf_printf(&text, "name: event%zu\nID: %u\nformat:\n", index, event->bpf.tracepoint_id);
	add_fields(&text, common, NULL, ARRAY_SIZE(common), &offset);
	add_fields(&text, fields, offsets, count, &offset);
	buf_add_text(&text, "print fmt: \"");
	for (size_t i = 0; i < count; i++) {
		if (fields[i].conversion)
			buf_printf(&text, "%s%s=%s", separator, fields[i].name,
				   fields[i].conversion);
		separator = fields[i].conversion ? " " : separator;
	}
	buf_add_text(&text, "\"");
	for (size_t i = 0; i < count; i++)
		if (fields[i].conversion)
			buf_printf(&text,
				   text_starts_with(fields[i].type, "__data_loc")
					   ? ", __get_str(%s)"
					   : ", REC->%s",
				   fields[i].name);
	buf_add_text(&text, "\n");
	event->bpf.fixed_size = offset;
	event->attr.sample_type |= PERF_SAMPLE_RAW;
	event->system = strdup(system);
	event->format = text.failed ? NULL : TAKE(text.data);
	return event->system && event->format ? 0 : -ENOMEM;
}
