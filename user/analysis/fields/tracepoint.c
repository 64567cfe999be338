// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/tracepoint.h"

#include "analysis/fields/print_plan.h"
#include "perfdata/tracing_data_read.h"

/* Room for a record, and for whatever 16-bit offsets and lengths can reach from it. */
#define PADDED_SIZE (256 * KIB)

struct printer {
	struct tep_event *format; /* NULL if there is none */
	struct print_plan plan;	  /* may be empty */
	bool is_safe;
};

struct tracepoints {
	struct tep_handle *tep;
	VEC(struct printer) printers; /* by attr_entry.index */
	struct syscall_log syscalls;
	struct wake_log wakes;
	struct trace_seq text;
	/* While the library prints. */
	struct resolver *resolver;
	uint64_t time;
	_Alignas(8) char padded[PADDED_SIZE]; /* zeros, between calls */
};

void tracepoints_free(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	vec_for_each(printer, &tracepoints->printers)
		print_plan_deinit(&printer->plan);
	vec_deinit(&tracepoints->printers);
	syscall_log_deinit(&tracepoints->syscalls);
	wake_log_deinit(&tracepoints->wakes);
	trace_seq_destroy(&tracepoints->text);
	tep_free(tracepoints->tep);
	free(tracepoints);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library's type */
static char *name_kernel_address(void *context, unsigned long long *address, char **module)
{
	struct tracepoints *tracepoints = context;
	const struct frame *frame =
		resolver_kernel_frame(tracepoints->resolver, *address, tracepoints->time);

	*module = NULL;
	if (!frame)
		return NULL;
	*address -= frame->symbol_offset;
	return (char *)frame->function->name;
}

int tracepoints_new(const struct attr_table *events, const struct buf *tracing_data,
		    bool is_trusted, struct warnings *warnings, struct tracepoints **out)
{
	AUTO(tracepoints) *tracepoints = calloc(1, sizeof(*tracepoints));
	bool complained = false;
	struct error err;

	if (!tracepoints)
		return -ENOMEM;
	trace_seq_init(&tracepoints->text);
	if (tracing_data->size && tracing_data_parse(tracing_data->data, tracing_data->size,
						     is_trusted, &tracepoints->tep, &err)) {
		warnings_add(warnings, "%s; fields are shown as bytes", err.message);
		complained = true;
	}
	if (tracepoints->tep &&
	    tep_set_function_resolver(tracepoints->tep, name_kernel_address, tracepoints))
		return -ENOMEM;
	vec_for_each(entry, &events->entries) {
		const struct perf_event_attr *attr = &(*entry)->attr;
		struct printer printer = { 0 };

		if (vec_reserve(&tracepoints->printers, events->entries.count))
			return -ENOMEM;
		if (attr->type == PERF_TYPE_TRACEPOINT && tracepoints->tep &&
		    attr->config <= INT32_MAX)
			printer.format = tep_find_event(tracepoints->tep, attr->config);
		if (printer.format && !print_plan_compile(printer.format, &printer.plan))
			printer.is_safe = print_format_is_safe(printer.format);
		if (attr->type == PERF_TYPE_TRACEPOINT && !printer.format && !complained) {
			warnings_add(
				warnings,
				"the recording has no format for %s; its fields are shown as bytes",
				(*entry)->name);
			complained = true;
		}
		tracepoints->printers.items[tracepoints->printers.count++] = printer;
		wake_log_add_event(&tracepoints->wakes, *entry, printer.format);
		if (syscall_log_add_event(&tracepoints->syscalls, printer.format))
			return -ENOMEM;
	}
	*out = TAKE(tracepoints);
	return 0;
}

struct syscall_log *tracepoints_syscalls(struct tracepoints *tracepoints)
{
	return &tracepoints->syscalls;
}

struct wake_log *tracepoints_wakes(struct tracepoints *tracepoints)
{
	return &tracepoints->wakes;
}

const struct tep_format_field *tracepoints_fields(const struct tracepoints *tracepoints,
						  const struct decoded_record *record)
{
	const struct tep_event *format = tracepoints->printers.items[record->event->index].format;

	return format && record->raw ? format->format.fields : NULL;
}

static bool are_in_bounds(const struct tep_format_field *field, const struct decoded_record *record)
{
	for (; field; field = field->next)
		if (field_read(field, record).kind == FIELD_MISSING)
			return false;
	return true;
}

static void write_by_library(struct tracepoints *tracepoints, struct tep_event *format,
			     const struct decoded_record *record, struct writer *out)
{
	struct tep_record copy = { .data = tracepoints->padded, .size = record->raw_size };
	uint16_t id = format->id;

	memcpy(tracepoints->padded, record->raw, record->raw_size);
	/* The library picks the format by the first field, and only this one has been checked. */
	memcpy(tracepoints->padded, &id, sizeof(id));
	trace_seq_reset(&tracepoints->text);
	if (tep_find_event_by_record(tracepoints->tep, &copy) == format)
		tep_print_event(tracepoints->tep, &tracepoints->text, &copy, "%s", TEP_PRINT_INFO);
	if (tracepoints->text.state == TRACE_SEQ__GOOD)
		writer_escaped(out, tracepoints->text.buffer, tracepoints->text.len);
	memset(tracepoints->padded, 0, record->raw_size);
}

static void write_value(struct field_value value, struct writer *out)
{
	switch (value.kind) {
	case FIELD_MISSING:
		writer_char(out, '?');
		break;
	case FIELD_UNSIGNED:
		writer_unsigned(out, value.number, 0, ' ');
		break;
	case FIELD_SIGNED:
		writer_signed(out, value.number, 0);
		break;
	case FIELD_POINTER:
		writer_text(out, "0x");
		writer_hex(out, value.number, 0, ' ');
		break;
	case FIELD_TEXT:
		writer_escaped(out, value.bytes, value.size);
		break;
	case FIELD_ARRAY:
		writer_char(out, '{');
		for (size_t i = 0; i < value.size / value.element_size; i++) {
			writer_text(out, i ? ",0x" : "0x");
			writer_hex(out, field_element(&value, i), 0, ' ');
		}
		writer_char(out, '}');
		break;
	}
}

static void write_pairs(const struct tep_format_field *field, const struct decoded_record *record,
			struct writer *out)
{
	for (; field; field = field->next) {
		writer_untrusted(out, "", field->name);
		writer_char(out, '=');
		write_value(field_read(field, record), out);
		if (field->next)
			writer_char(out, ' ');
	}
}

void tracepoints_write(struct tracepoints *tracepoints, struct resolver *resolver,
		       const struct decoded_record *record, struct writer *out)
{
	const struct printer *printer = &tracepoints->printers.items[record->event->index];
	struct tep_event *format = printer->format;

	if (!record->raw)
		return;
	if (!format) {
		writer_text(out, "raw=");
		for (size_t i = 0; i < record->raw_size; i++)
			writer_hex(out, ((const uint8_t *)record->raw)[i], 2, '0');
	} else if (printer->plan.steps.count) {
		print_plan_write(&printer->plan, record, out);
	} else if (printer->is_safe && record->raw_size >= sizeof(uint64_t) &&
		   are_in_bounds(format->format.common_fields, record) &&
		   are_in_bounds(format->format.fields, record)) {
		tracepoints->resolver = resolver;
		tracepoints->time = record->time;
		write_by_library(tracepoints, format, record, out);
	} else {
		write_pairs(format->format.fields, record, out);
	}
}
