// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/decode.h"

#include "base/cursor.h"
#include "perfdata/synth.h"

/* Newer than the oldest headers that this builds with. */
#define LOST_MISC_FILTERED (1U << 15) /* by the user's own BPF filter */
#define BRANCH_COUNTERS (1U << 19)

static const struct attr_entry *find_event(const struct attr_table *table,
					   const struct perf_event_header *header)
{
	bool is_sample = header->type == PERF_RECORD_SAMPLE;
	size_t at = is_sample ? table->sample_id_at : table->trailer_id_at;
	const uint64_t *words = (const uint64_t *)header;
	size_t count = header->size / sizeof(*words);
	uint64_t id;

	if (table->entries.count == 1 || !at)
		return table->entries.items[0];
	if (at >= count)
		return NULL;
	id = words[is_sample ? at : count - at];
	return id ? u64map_get(&table->by_id, id) : table->entries.items[0];
}

static inline void read_ids(struct cursor *in, uint64_t type, struct decoded_record *out)
{
	if (type & PERF_SAMPLE_TID) {
		out->pid = cursor_u32(in);
		out->tid = cursor_u32(in);
	}
	out->time = cursor_u64_if(in, type & PERF_SAMPLE_TIME);
}

static inline void read_cpu(struct cursor *in, uint64_t type, struct decoded_record *out)
{
	cursor_u64_if(in, type & PERF_SAMPLE_ID);
	cursor_u64_if(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		out->cpu = cursor_u32(in);
		cursor_u32(in);
	}
}

static void skip_counter_values(struct cursor *in, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;

	cursor_u64_if(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	cursor_u64_if(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	cursor_array(in, count, 8 * (1 + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST)));
}

static void read_branches(struct cursor *in, uint64_t type, struct decoded_record *out)
{
	uint64_t count = cursor_u64(in);

	cursor_u64_if(in, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	out->calls = cursor_array(in, count, sizeof(*out->calls));
	out->call_count = type & PERF_SAMPLE_BRANCH_CALL_STACK ? count : 0;
	cursor_array(in, count, type & BRANCH_COUNTERS ? 8 : 0);
}

static void read_user_state(struct cursor *in, const struct perf_event_attr *attr,
			    struct decoded_record *out)
{
	uint64_t size, filled;

	out->user_abi = cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_REGS_USER);
	if (out->user_abi)
		out->user_registers =
			cursor_array(in, __builtin_popcountll(attr->sample_regs_user), 8);
	size = cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_STACK_USER);
	if (!size)
		return;
	in->failed |= size % sizeof(uint64_t) != 0;
	out->user_stack = cursor_bytes(in, size);
	filled = cursor_u64(in);
	out->user_stack_size = MIN(size, filled);
}

static uint64_t read_cgroup(struct cursor *in, const struct perf_event_attr *attr)
{
	cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE);
	cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_DATA_SRC);
	cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_TRANSACTION);
	if (cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_REGS_INTR))
		cursor_array(in, __builtin_popcountll(attr->sample_regs_intr), 8);
	cursor_u64_if(in, attr->sample_type & PERF_SAMPLE_PHYS_ADDR);
	return cursor_u64(in);
}

static inline void read_fixed_fields(struct cursor *in, const struct perf_event_attr *attr,
				     struct decoded_record *out)
{
	uint64_t type = attr->sample_type;

	cursor_u64_if(in, type & PERF_SAMPLE_IDENTIFIER);
	out->ip = cursor_u64_if(in, type & PERF_SAMPLE_IP);
	read_ids(in, type, out);
	out->address = cursor_u64_if(in, type & PERF_SAMPLE_ADDR);
	read_cpu(in, type, out);
	if (type & PERF_SAMPLE_PERIOD)
		out->period = cursor_u64(in);
	else
		out->period = attr->freq ? 1 : MAX(attr->sample_period, 1);
}

/* The same with one check of bounds, for the fields that most of hytrace's samples have. */
static inline void read_usual_fields(struct cursor *in, struct decoded_record *out)
{
	const struct {
		uint64_t id, ip;
		uint32_t pid, tid;
		uint64_t time;
		uint32_t cpu, reserved;
		uint64_t period;
	} *fields = cursor_bytes(in, sizeof(*fields));

	if (!fields)
		return;
	out->ip = fields->ip;
	out->pid = fields->pid;
	out->tid = fields->tid;
	out->time = fields->time;
	out->cpu = fields->cpu;
	out->period = fields->period;
}

/* Flattened, so that the cursor stays in registers. */
__attribute__((flatten)) static int decode_sample(struct decoded_record *out)
{
	struct cursor in = cursor_over(out->header + 1, out->header->size - sizeof(*out->header));
	const struct perf_event_attr *attr = &out->event->attr;
	uint64_t type = attr->sample_type;

	if ((type & FIXED_FIELDS) == SYNTH_SAMPLE_TYPE)
		read_usual_fields(&in, out);
	else
		read_fixed_fields(&in, attr, out);
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&in, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t length = cursor_u64(&in);

		out->callchain = cursor_array(&in, length, sizeof(uint64_t));
		out->callchain_length = length;
	}
	if (type & PERF_SAMPLE_RAW) {
		out->raw_size = cursor_u32(&in);
		out->raw = cursor_bytes(&in, out->raw_size);
		cursor_bytes(&in, -in.at & 7);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(&in, attr->branch_sample_type, out);
	if (type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
		read_user_state(&in, attr, out);
	if (type & PERF_SAMPLE_CGROUP)
		out->cgroup_id = read_cgroup(&in, attr);
	if (out->header->misc & HY_MISC_RUNTIME_FRAMES) {
		out->runtime_frame_count = cursor_left(&in) / sizeof(*out->runtime_frames);
		out->runtime_frames =
			cursor_array(&in, out->runtime_frame_count, sizeof(*out->runtime_frames));
	}
	return in.failed ? -EBADMSG : 0;
}

/* For the records that start with a pid and a tid, and have a name at name_offset. */
static void read_named(struct cursor *in, size_t name_offset, struct decoded_record *out)
{
	out->pid = cursor_u32(in);
	out->tid = cursor_u32(in);
	cursor_bytes(in, name_offset - in->at);
	out->name = cursor_text(in);
}

static int decode_body(size_t size, struct decoded_record *out)
{
	struct cursor in = cursor_over(out->header, size);
	struct perf_record_task task;

	cursor_bytes(&in, sizeof(*out->header));
	switch (out->header->type) {
	case PERF_RECORD_MMAP:
		read_named(&in, sizeof(struct perf_record_mmap), out);
		break;
	case PERF_RECORD_MMAP2:
		read_named(&in, sizeof(struct perf_record_mmap2), out);
		break;
	case PERF_RECORD_COMM:
		read_named(&in, sizeof(struct perf_record_comm), out);
		break;
	case PERF_RECORD_KSYMBOL:
		cursor_bytes(&in, sizeof(struct perf_record_ksymbol) - in.at);
		out->name = cursor_text(&in);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		in.at = 0;
		cursor_copy(&in, &task, sizeof(task));
		out->pid = task.pid;
		out->tid = task.tid;
		break;
	case PERF_RECORD_LOST:
		cursor_u64(&in);
		out->lost = cursor_u64(&in);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		out->lost = cursor_u64_if(&in, !(out->header->misc & LOST_MISC_FILTERED));
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		cursor_bytes(&in, sizeof(struct perf_record_throttle) - in.at);
		break;
	default:
		break;
	}
	return in.failed ? -EBADMSG : 0;
}

static int decode_other(struct decoded_record *out)
{
	const struct perf_event_attr *attr = &out->event->attr;
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	size_t trailer_size = sizeof(uint64_t) * __builtin_popcountll(type);
	size_t body_size = out->header->size - trailer_size;
	struct cursor in;

	if (out->header->size < sizeof(*out->header) + trailer_size)
		return -EBADMSG;
	in = cursor_over((const char *)out->header + body_size, trailer_size);
	read_ids(&in, type, out);
	read_cpu(&in, type, out);
	return decode_body(body_size, out);
}

int decode_record(const struct attr_table *table, const struct perf_event_header *header,
		  struct decoded_record *out)
{
	static const struct decoded_record empty = {
		.pid = DECODED_NONE,
		.tid = DECODED_NONE,
		.cpu = DECODED_NONE,
	};

	*out = empty;
	out->header = header;
	if (header->size < sizeof(*header))
		return -EBADMSG;
	out->event = find_event(table, header);
	if (!out->event)
		return -ENOENT;
	return header->type == PERF_RECORD_SAMPLE ? decode_sample(out) : decode_other(out);
}
