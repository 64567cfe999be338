// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/perfetto_sequence.h"

/* Past this the ids are forgotten, and what comes up again is defined again under a new one. */
#define MAX_REMEMBERED (32 * MIB)
#define ENTRY_OVERHEAD 48

static void write_packet(struct perfetto_sequence *sequence, uint64_t time_ns, unsigned int flags,
			 unsigned int field, const struct buf *message)
{
	struct buf *packet = &sequence->packet, *definitions = &sequence->definitions;
	size_t start;

	packet->size = 0;
	start = protobuf_begin(packet, TRACE_PACKET);
	if (time_ns)
		protobuf_number(packet, PACKET_TIME, time_ns);
	protobuf_number(packet, PACKET_SEQUENCE, sequence->number);
	protobuf_number(packet, PACKET_FLAGS, flags);
	if (definitions->size)
		protobuf_bytes(packet, PACKET_INTERNED, definitions->data, definitions->size);
	definitions->size = 0;
	protobuf_bytes(packet, field, message->data, message->size);
	protobuf_end(packet, start);
	if (packet->failed || definitions->failed || message->failed)
		sequence->out->error = sequence->out->error ?: -ENOMEM;
	else
		writer_add(sequence->out, packet->data, packet->size);
}

void perfetto_sequence_start(struct perfetto_sequence *sequence, struct writer *out,
			     uint32_t number, const struct buf *defaults)
{
	*sequence = (struct perfetto_sequence){ out, number, .ids.value_size = sizeof(uint64_t) };
	write_packet(sequence, 0, FLAG_STATE_CLEARED, PACKET_DEFAULTS, defaults);
}

void perfetto_sequence_deinit(struct perfetto_sequence *sequence)
{
	intern_deinit(&sequence->ids);
	buf_deinit(&sequence->definitions);
	buf_deinit(&sequence->key);
	buf_deinit(&sequence->packet);
}

void perfetto_sequence_write(struct perfetto_sequence *sequence, uint64_t time_ns,
			     unsigned int field, const struct buf *message)
{
	write_packet(sequence, time_ns, FLAG_NEEDS_STATE, field, message);
	if (sequence->remembered_bytes < MAX_REMEMBERED)
		return;
	intern_deinit(&sequence->ids);
	sequence->ids = (struct intern){ .value_size = sizeof(uint64_t) };
	sequence->remembered_bytes = 0;
}

/*
 * For the entry of table that sequence->key stands for. Returns whether it has yet to be defined.
 */
static bool take_id_of_key(struct perfetto_sequence *sequence, enum perfetto_table table,
			   uint64_t *out)
{
	struct buf *key = &sequence->key;
	struct intern_entry *entry;

	buf_add_u32(key, table);
	entry = key->failed ? NULL : intern_add(&sequence->ids, key->data, key->size);
	key->size = 0;
	*out = 0;
	if (!entry) {
		sequence->definitions.failed = true;
		return false;
	}
	memcpy(out, entry->value, sizeof(*out));
	if (*out)
		return false;
	*out = ++sequence->last_id;
	memcpy(entry->value, out, sizeof(*out));
	sequence->remembered_bytes += entry->key_size + ENTRY_OVERHEAD;
	return true;
}

static bool take_id(struct perfetto_sequence *sequence, enum perfetto_table table, const void *key,
		    size_t size, uint64_t *out)
{
	buf_add(&sequence->key, key, size);
	return take_id_of_key(sequence, table, out);
}

static size_t begin_entry(struct perfetto_sequence *sequence, enum perfetto_table table,
			  uint64_t id)
{
	size_t start = protobuf_begin(&sequence->definitions, table);

	protobuf_number(&sequence->definitions, ENTRY_ID, id);
	return start;
}

static void define(struct perfetto_sequence *sequence, enum perfetto_table table, uint64_t id,
		   const struct buf *fields)
{
	size_t start = begin_entry(sequence, table, id);

	buf_add(&sequence->definitions, fields->data, fields->size);
	protobuf_end(&sequence->definitions, start);
	sequence->definitions.failed |= fields->failed;
}

static uint64_t text_id(struct perfetto_sequence *sequence, enum perfetto_table table,
			const char *text, size_t size)
{
	uint64_t id;
	size_t start;

	if (!take_id(sequence, table, text, size, &id))
		return id;
	start = begin_entry(sequence, table, id);
	protobuf_text_sized(&sequence->definitions, ENTRY_TEXT, text, size);
	protobuf_end(&sequence->definitions, start);
	return id;
}

uint64_t perfetto_sequence_text(struct perfetto_sequence *sequence, enum perfetto_table table,
				const char *text)
{
	return text_id(sequence, table, text, strlen(text));
}

static uint64_t build_id_id(struct perfetto_sequence *sequence, const char *hex)
{
	AUTO_BUF fields = { 0 };
	size_t start;
	uint64_t id;

	if (!take_id(sequence, TABLE_BUILD_IDS, hex, strlen(hex), &id))
		return id;
	start = protobuf_begin(&fields, ENTRY_TEXT);
	for (; hex[0] && hex[1]; hex += 2) {
		uint8_t byte = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);

		buf_add(&fields, &byte, 1);
	}
	protobuf_end(&fields, start);
	define(sequence, TABLE_BUILD_IDS, id, &fields);
	return id;
}

static uint64_t mapping_id(struct perfetto_sequence *sequence, const struct code_object *object)
{
	AUTO_BUF fields = { 0 };
	uint64_t id;

	if (!take_id(sequence, TABLE_MAPPINGS, &object, sizeof(const void *), &id))
		return id;
	protobuf_number(&fields, MAPPING_BUILD_ID, build_id_id(sequence, object->build_id));
	for (const char *part = object->path, *end; *part; part = end + !!*end) {
		end = strchrnul(part, '/');
		if (end > part)
			protobuf_number(&fields, MAPPING_PATH_PART,
					text_id(sequence, TABLE_PATHS, part, end - part));
	}
	define(sequence, TABLE_MAPPINGS, id, &fields);
	return id;
}

/* A frame stands for a whole function, which keeps the distinct stacks few. */
static uint64_t frame_id(struct perfetto_sequence *sequence, const struct frame *frame)
{
	const struct function *function = frame->function;
	AUTO_BUF fields = { 0 };
	uint64_t id;

	if (!take_id(sequence, TABLE_FRAMES, &function, sizeof(const void *), &id))
		return id;
	protobuf_number(&fields, FRAME_NAME,
			perfetto_sequence_text(sequence, TABLE_FUNCTION_NAMES, function->name));
	protobuf_number(&fields, FRAME_MAPPING, mapping_id(sequence, function->object));
	protobuf_number(&fields, FRAME_OFFSET, frame->offset - frame->symbol_offset);
	define(sequence, TABLE_FRAMES, id, &fields);
	return id;
}

uint64_t perfetto_sequence_stack(struct perfetto_sequence *sequence,
				 const struct stack_entry *stack, size_t depth)
{
	AUTO_BUF fields = { 0 };
	uint64_t id;

	for (size_t i = 0; i < depth; i++)
		buf_add_u64(&sequence->key, (uintptr_t)stack[i].frame->function);
	if (!take_id_of_key(sequence, TABLE_CALLSTACKS, &id))
		return id;
	while (depth--)
		protobuf_number(&fields, CALLSTACK_FRAME, frame_id(sequence, stack[depth].frame));
	define(sequence, TABLE_CALLSTACKS, id, &fields);
	return id;
}
