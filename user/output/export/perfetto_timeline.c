// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/perfetto_timeline.h"

/* Ids are used again, so the task tells owners apart wherever a record told of one. */
struct owner {
	const struct machine_task *task;
	uint32_t pid, tid;
	uint64_t is_process;
};

void timeline_init(struct timeline *timeline)
{
	*timeline = (struct timeline){ .owners.value_size = sizeof(uint64_t) };
}

void timeline_deinit(struct timeline *timeline)
{
	perfetto_sequence_deinit(&timeline->sequence);
	container_map_deinit(&timeline->containers);
	intern_deinit(&timeline->owners);
	buf_deinit(&timeline->event);
	buf_deinit(&timeline->track);
}

static uint64_t begin_track(struct timeline *timeline)
{
	timeline->track.size = 0;
	protobuf_number(&timeline->track, TRACK_UUID, ++timeline->last_uuid);
	return timeline->last_uuid;
}

/* Returns whether the owner is new, and its track has been begun. */
static bool find_track(struct timeline *timeline, struct owner owner, uint64_t *out)
{
	struct intern_entry *entry = intern_add(&timeline->owners, &owner, sizeof(owner));

	*out = 0;
	timeline->event.failed |= !entry;
	if (entry)
		memcpy(out, entry->value, sizeof(*out));
	if (!entry || *out)
		return false;
	*out = begin_track(timeline);
	memcpy(entry->value, out, sizeof(*out));
	return true;
}

/* A track has one name for all time. */
static const char *last_name(const struct machine_task *task)
{
	return task ? machine_task_comm(task, UINT64_MAX) : NULL;
}

static void add_command(struct buf *track, const struct argv *argv)
{
	if (!argv)
		return;
	argv_for_each(word, argv)
		protobuf_text(track, PROCESS_CMDLINE, word);
	if (argv->is_cut)
		protobuf_text(track, PROCESS_CMDLINE, ARGV_CUT_WORD);
}

static void describe_process(struct timeline *timeline, const struct trace_event *event)
{
	const struct machine_task *leader = event->task ? event->task->leader : NULL;
	uint32_t pid = event->record->pid;
	struct buf *track = &timeline->track;
	const char *container;
	uint64_t uuid;
	size_t start;

	if (!find_track(timeline, (struct owner){ leader, pid, pid, true }, &uuid))
		return;
	start = protobuf_begin(track, TRACK_PROCESS);
	protobuf_number(track, PROCESS_PID, (int32_t)pid);
	add_command(track, task_image_command(machine_task_image(leader, UINT64_MAX)));
	if (last_name(leader))
		protobuf_text(track, PROCESS_NAME, last_name(leader));
	container = container_map_find(&timeline->containers, pid, event->record->tid);
	if (container)
		protobuf_text(track, PROCESS_LABEL, container);
	protobuf_end(track, start);
	perfetto_sequence_write(&timeline->sequence, 0, PACKET_TRACK, track);
}

uint64_t timeline_thread_track(struct timeline *timeline, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct buf *track = &timeline->track;
	uint64_t uuid;
	size_t start;

	describe_process(timeline, event);
	if (!find_track(timeline, (struct owner){ event->task, record->pid, record->tid, false },
			&uuid))
		return uuid;
	start = protobuf_begin(track, TRACK_THREAD);
	protobuf_number(track, THREAD_PID, (int32_t)record->pid);
	protobuf_number(track, THREAD_TID, (int32_t)record->tid);
	protobuf_text(track, THREAD_NAME, last_name(event->task) ?: event->comm);
	protobuf_end(track, start);
	perfetto_sequence_write(&timeline->sequence, 0, PACKET_TRACK, track);
	return uuid;
}

uint64_t timeline_add_track(struct timeline *timeline, uint64_t parent, const char *name)
{
	uint64_t uuid = begin_track(timeline);

	if (parent)
		protobuf_number(&timeline->track, TRACK_PARENT, parent);
	protobuf_text(&timeline->track, TRACK_NAME, name);
	perfetto_sequence_write(&timeline->sequence, 0, PACKET_TRACK, &timeline->track);
	return uuid;
}

static void add_interned(struct timeline *timeline, unsigned int field, enum perfetto_table table,
			 const char *text)
{
	protobuf_number(&timeline->event, field,
			perfetto_sequence_text(&timeline->sequence, table, text));
}

void timeline_name(struct timeline *timeline, const char *category, const char *name)
{
	if (category)
		add_interned(timeline, EVENT_CATEGORY, TABLE_CATEGORIES, category);
	if (name)
		add_interned(timeline, EVENT_NAME, TABLE_EVENT_NAMES, name);
}

static size_t begin_annotation(struct timeline *timeline, const char *key)
{
	size_t start = protobuf_begin(&timeline->event, EVENT_ANNOTATION);

	add_interned(timeline, ANNOTATION_NAME, TABLE_ANNOTATION_NAMES, key);
	return start;
}

void timeline_number(struct timeline *timeline, const char *key, unsigned int kind, uint64_t value)
{
	size_t start = begin_annotation(timeline, key);

	protobuf_number(&timeline->event, kind, value);
	protobuf_end(&timeline->event, start);
}

void timeline_text(struct timeline *timeline, const char *key, const char *text)
{
	size_t start = begin_annotation(timeline, key);

	protobuf_text(&timeline->event, ANNOTATION_TEXT, text);
	protobuf_end(&timeline->event, start);
}

static void add_elements(struct buf *event, const struct field_value *value)
{
	for (size_t i = 0; i < value->size / value->element_size; i++) {
		size_t start = protobuf_begin(event, ANNOTATION_ELEMENT);

		protobuf_number(event, ANNOTATION_UNSIGNED, field_element(value, i));
		protobuf_end(event, start);
	}
}

static void add_field(struct timeline *timeline, const char *key, struct field_value value)
{
	static const unsigned int kinds[] = { [FIELD_UNSIGNED] = ANNOTATION_UNSIGNED,
					      [FIELD_SIGNED] = ANNOTATION_SIGNED,
					      [FIELD_POINTER] = ANNOTATION_POINTER };
	size_t start;

	if (value.kind == FIELD_MISSING || value.is_absent ||
	    (value.kind == FIELD_ARRAY && value.size < value.element_size))
		return;
	start = begin_annotation(timeline, key);
	if (value.kind == FIELD_TEXT)
		protobuf_text_sized(&timeline->event, ANNOTATION_TEXT, value.bytes, value.size);
	else if (value.kind == FIELD_ARRAY)
		add_elements(&timeline->event, &value);
	else
		protobuf_number(&timeline->event, kinds[value.kind], value.number);
	protobuf_end(&timeline->event, start);
}

void timeline_fields(struct timeline *timeline, const struct tep_format_field *first,
		     const struct decoded_record *record)
{
	for (const struct tep_format_field *field = first; field; field = field->next)
		if (strcmp(field->name, "__syscall_nr"))
			add_field(timeline, field->name, field_read(field, record));
}

void timeline_stack(struct timeline *timeline, const struct stack_entry *stack, size_t depth)
{
	protobuf_number(&timeline->event, EVENT_CALLSTACK,
			perfetto_sequence_stack(&timeline->sequence, stack, depth));
}

void timeline_write(struct timeline *timeline, enum perfetto_event_type type, uint64_t track,
		    uint64_t time_ns)
{
	protobuf_number(&timeline->event, EVENT_TYPE, type);
	protobuf_number(&timeline->event, EVENT_TRACK, track);
	/* Perfetto drops an event that has no time. */
	perfetto_sequence_write(&timeline->sequence, time_ns ?: 1, PACKET_TRACK_EVENT,
				&timeline->event);
	timeline->event.size = 0;
}
