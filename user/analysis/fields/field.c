// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/field.h"

#include <string.h>

#include "calls/call.h"
#include "hytrace/notice.h"
#include "perfdata/layout.h"

static bool is_number_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline uint64_t read_number(const char *bytes, size_t size)
{
	uint64_t wide;
	uint32_t middle;
	uint16_t narrow;

	switch (size) {
	case sizeof(wide):
		memcpy(&wide, bytes, sizeof(wide));
		return wide;
	case sizeof(middle):
		memcpy(&middle, bytes, sizeof(middle));
		return middle;
	case sizeof(narrow):
		memcpy(&narrow, bytes, sizeof(narrow));
		return narrow;
	default:
		return (unsigned char)*bytes;
	}
}

static inline const char *bytes_at(const struct decoded_record *record, uint64_t offset,
				   uint64_t size)
{
	if (!record->raw || offset > record->raw_size || size > record->raw_size - offset)
		return NULL;
	return (const char *)record->raw + offset;
}

/* The library takes every array of bytes for a string, addresses and hashes too. */
bool field_is_text(const struct tep_format_field *field)
{
	return field->flags & TEP_FIELD_IS_STRING && field->type && strstr(field->type, "char") &&
	       !strstr(field->type, "unsigned");
}

/* Whether it is a probe's, and BPF could not read it. */
static bool is_unread(const struct tep_format_field *field, const struct decoded_record *record)
{
	size_t index = (field->offset - HY_PROBE_FIELD_AT(0)) / sizeof(uint64_t);

	return field->event->id >= MADE_UP_FIRST_ID && index < HY_MAX_PROBE_FIELDS &&
	       strstr(field->event->system, "probe") &&
	       read_number((const char *)record->raw + offsetof(struct hy_probe_fields, unread),
			   sizeof(uint32_t)) >>
			       index &
		       1;
}

struct field_value field_read(const struct tep_format_field *field,
			      const struct decoded_record *record)
{
	struct field_value value = { .size = field->size };

	value.bytes = bytes_at(record, field->offset, value.size);
	if (value.bytes && field->flags & TEP_FIELD_IS_DYNAMIC) {
		/* A length in the high half, and an offset in the low. */
		uint64_t place =
			is_number_size(value.size) ? read_number(value.bytes, value.size) : 0;
		uint64_t base =
			field->flags & TEP_FIELD_IS_RELATIVE ? field->offset + value.size : 0;

		value.size = place >> 16;
		value.bytes = bytes_at(record, base + (place & 0xffff), value.size);
	}
	if (!value.bytes ||
	    (field->offset >= (int)HY_PROBE_FIELD_AT(0) && is_unread(field, record)))
		return (struct field_value){ .kind = FIELD_MISSING };
	if (field_is_text(field)) {
		value.kind = FIELD_TEXT;
		value.is_absent = !value.size;
		value.size = strnlen(value.bytes, value.size);
	} else if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
		   !is_number_size(value.size)) {
		value.kind = FIELD_ARRAY;
		value.element_size = is_number_size(field->elementsize) ? field->elementsize : 1;
	} else if (field->flags & TEP_FIELD_IS_SIGNED && !(field->flags & TEP_FIELD_IS_POINTER)) {
		unsigned int spare = 64 - 8 * value.size;

		value.kind = FIELD_SIGNED;
		value.number = (int64_t)(read_number(value.bytes, value.size) << spare) >> spare;
	} else {
		value.kind = field->flags & TEP_FIELD_IS_POINTER ? FIELD_POINTER : FIELD_UNSIGNED;
		value.number = read_number(value.bytes, value.size);
	}
	return value;
}

const char *field_error_name(const struct tep_format_field *field, const struct field_value *value)
{
	if (value->kind != FIELD_SIGNED || !syscall_failed(value->number) || !field->type ||
	    (strcmp(field->type, PROBE_ERRNO_TYPE) &&
	     strcmp(field->type, PROBE_ERROR_POINTER_TYPE)))
		return NULL;
	return syscall_error_name(value->number);
}

uint64_t field_element(const struct field_value *value, size_t index)
{
	return read_number(value->bytes + index * value->element_size, value->element_size);
}
