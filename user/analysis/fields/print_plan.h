/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A tracepoint's print format, compiled. Most formats, and those of all system calls, only lay out
 * plain fields; a plan prints them as libtraceevent would, several times as fast.
 */
#pragma once

#include "analysis/fields/field.h"
#include "base/writer.h"

struct print_step {
	const char *text; /* what comes before the field */
	size_t text_size;
	const struct tep_format_field *field; /* NULL in the last step */
	char conversion, pad;
	uint8_t width, bits;
};

struct print_plan {
	VEC(struct print_step) steps;
};

/* Borrows format. False, with out left empty, if it needs more than a plan can do. */
bool print_plan_compile(const struct tep_event *format, struct print_plan *out);
void print_plan_deinit(struct print_plan *plan);

void print_plan_write(const struct print_plan *plan, const struct decoded_record *record,
		      struct writer *out);

/* Whether libtraceevent can evaluate the format on any record whose fields are in bounds. */
bool print_format_is_safe(const struct tep_event *format);
