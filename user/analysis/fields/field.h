/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One field of a tracepoint's record, read within bounds. */
#pragma once

#include <event-parse.h>

#include "perfdata/decode.h"

enum field_kind {
	FIELD_MISSING, /* it lies outside the record */
	FIELD_UNSIGNED,
	FIELD_SIGNED,
	FIELD_POINTER,
	FIELD_TEXT,
	FIELD_ARRAY,
};

struct field_value {
	enum field_kind kind;
	uint64_t number;	   /* sign-extended if signed */
	const char *bytes;	   /* of a text, without a NUL, or of an array */
	size_t size, element_size; /* in bytes */
	bool is_absent;		   /* a text without so much as its NUL, which could not be read */
};

bool field_is_text(const struct tep_format_field *field);
struct field_value field_read(const struct tep_format_field *field,
			      const struct decoded_record *record);

/* The errno that a probed function returned in this field, or NULL. */
const char *field_error_name(const struct tep_format_field *field, const struct field_value *value);

/* Of an array; index is below size / element_size. */
uint64_t field_element(const struct field_value *value, size_t index);
