/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tracks of a Perfetto trace, and the events on them. An event is put together by
 * timeline_name() and the rest, and then written. Perfetto sorts by time, so any order will do.
 */
#pragma once

#include "analysis/machine/container_map.h"
#include "analysis/fields/field.h"
#include "analysis/machine/machine.h"
#include "output/export/perfetto_sequence.h"

struct timeline {
	struct perfetto_sequence sequence;
	struct container_map containers;
	struct intern owners; /* threads and processes, to the uuid of their track */
	uint64_t last_uuid;
	struct buf event, track; /* under construction */
};

/* Start the sequence and fill containers after this. */
void timeline_init(struct timeline *timeline);
void timeline_deinit(struct timeline *timeline);

/* Both give the uuid of a track. A thread's is described, with its process, at the first call. */
uint64_t timeline_thread_track(struct timeline *timeline, const struct trace_event *event);
uint64_t timeline_add_track(struct timeline *timeline, uint64_t parent, const char *name);

/* All text is untrusted. Either may be NULL. */
void timeline_name(struct timeline *timeline, const char *category, const char *name);
/* kind is one of ANNOTATION_BOOL, _UNSIGNED, _SIGNED and _POINTER. */
void timeline_number(struct timeline *timeline, const char *key, unsigned int kind, uint64_t value);
void timeline_text(struct timeline *timeline, const char *key, const char *text);
void timeline_fields(struct timeline *timeline, const struct tep_format_field *first,
		     const struct decoded_record *record);
void timeline_stack(struct timeline *timeline, const struct stack_entry *stack, size_t depth);

void timeline_write(struct timeline *timeline, enum perfetto_event_type type, uint64_t track,
		    uint64_t time_ns);
