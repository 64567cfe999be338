/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracepoint formats for the records that BPF makes up, so that every reader can decode them. */
#pragma once

#include "record/events/event.h"

struct made_up_field {
	const char *type, *name;
	unsigned int size;
	const char *conversion; /* for printf; NULL to leave it out of the text */
};

/* Gives the event a format, numbered by a unique index, with these fields after the common ones. */
int made_up_format(struct event *event, size_t index, const char *system,
		   const struct made_up_field *fields, size_t count);
/* The same for fields that may overlap, each at its offset. The caller sets the record's size. */
int made_up_format_at(struct event *event, size_t index, const char *system,
		      const struct made_up_field *fields, const unsigned int *offsets,
		      size_t count);
