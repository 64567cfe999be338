// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/wait_clip.h"

#include "perfdata/layout.h"

uint64_t wait_clip_horizon(const struct analysis *analysis)
{
	const struct selection *selection = analysis->selection;

	vec_for_each(event, &analysis->recording->header.events.entries)
		if (selection->clips_waits && (*event)->is_off_cpu &&
		    selection->events[(*event)->index])
			return UINT64_MAX;
	return selection->to_ns;
}

/* For one of a sample's first fields, which each take a word, in this order. */
static void set_field(struct buf *sample, uint64_t sample_type, uint64_t field, uint64_t value)
{
	static const uint64_t order[] = { PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,
					  PERF_SAMPLE_TID,	  PERF_SAMPLE_TIME,
					  PERF_SAMPLE_ADDR,	  PERF_SAMPLE_ID,
					  PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,
					  PERF_SAMPLE_PERIOD };
	uint64_t *word = (uint64_t *)(sample->data + sizeof(struct perf_event_header));

	for (size_t i = 0; order[i] != field; i++)
		word += !!(sample_type & order[i]);
	if (sample_type & field)
		*word = value;
}

static uint64_t length_within(const struct analysis *analysis, uint64_t start_ns, uint64_t end_ns)
{
	start_ns = MAX(start_ns, analysis->selection->from_ns);
	return end_ns > start_ns ? end_ns - start_ns -
					   pauses_within(&analysis->recording->manifest.pauses,
							 start_ns, end_ns)
				 : 0;
}

const struct decoded_record *wait_clip_apply(struct wait_clip *clip,
					     const struct analysis *analysis,
					     const struct decoded_record *record)
{
	const struct selection *selection = analysis->selection;
	uint64_t type, start_ns, end_ns, woken_ns;

	/* A sum has no place in time, and nor has a wait that perf has recorded. */
	if (!selection->clips_waits || record->header->type != PERF_RECORD_SAMPLE ||
	    !record->event->is_off_cpu ||
	    !((type = record->event->attr.sample_type) & PERF_SAMPLE_ADDR) ||
	    record->address & OFF_CPU_SUMMED)
		return record;
	start_ns = record->time - MIN(record->time, record->period);
	if ((start_ns >= selection->from_ns && record->time <= selection->to_ns) ||
	    start_ns >= selection->to_ns || record->time < selection->from_ns)
		return record;
	end_ns = MIN(record->time, selection->to_ns);
	woken_ns = record->time -
		   MIN(record->address & OFF_CPU_RUNNABLE_NS_MASK, record->time - start_ns);
	clip->bytes.size = 0;
	buf_add(&clip->bytes, record->header, record->header->size);
	if (clip->bytes.failed)
		return NULL;
	set_field(&clip->bytes, type, PERF_SAMPLE_TIME, end_ns);
	set_field(&clip->bytes, type, PERF_SAMPLE_PERIOD,
		  length_within(analysis, start_ns, end_ns));
	set_field(&clip->bytes, type, PERF_SAMPLE_ADDR,
		  (record->address & ~OFF_CPU_RUNNABLE_NS_MASK) |
			  length_within(analysis, woken_ns, end_ns) |
			  (end_ns < record->time ? OFF_CPU_UNENDED : 0));
	return decode_record(&analysis->recording->header.events, (const void *)clip->bytes.data,
			     &clip->record)
		       ? record
		       : &clip->record;
}
