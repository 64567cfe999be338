/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tables of include/hytrace/latency.h. Nothing here takes a lock or allocates, so it is safe
 * even as the kernel acquires one of its own locks. Global functions know an entry by its number.
 */
#pragma once

#include "filter.h"
#include "hytrace/bucket.h"
#include "hytrace/latency.h"
#include "mapping.h"

#define NO_ENTRY (-1)

const volatile struct hy_latency_config latency;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct hy_latency_set));
} latency_sets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct hy_latency_state));
} latency_state SEC(".maps");

static __always_inline struct hy_latency_state *shared_state(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&latency_state, &zero);
}

#define COUNT_LOSS(kind, what)                                                          \
	do {                                                                            \
		struct hy_latency_state *state_ = shared_state();                       \
                                                                                        \
		if (state_)                                                             \
			COUNT(state_->losses[at_most(what, HY_MAX_WHATS - 1)].kind, 1); \
	} while (0)

static __always_inline struct hy_latency_set *set_of(__u32 number)
{
	number /= HY_WAYS;
	return bpf_map_lookup_elem(&latency_sets, &number);
}

static __always_inline __u64 way_of(__u32 number)
{
	return at_most(number % HY_WAYS, HY_WAYS - 1);
}

/* NULL for NO_ENTRY. */
static __always_inline struct hy_latency_entry *entry_at(__u32 number)
{
	struct hy_latency_set *set = set_of(number);

	return set ? &set->entries[way_of(number)] : NULL;
}

static __always_inline __u64 tag_of(__u64 hash, __u64 value)
{
	return mix(mix(hash, 0), value) | 1;
}

/* The number of the first entry in one of a tag's two sets, among `sets` from `first` on. */
static __always_inline __u32 choice_of(__u64 tag, int choice, __u32 first, __u32 sets)
{
	return (first + (tag >> (16 + 24 * choice) & (sets - 1))) * HY_WAYS;
}

GLOBAL int find_entry(__u64 tag, __u32 first, __u32 sets)
{
	if (!latency.cell_sets)
		return NO_ENTRY;
#pragma unroll
	for (int choice = 0; choice < 2; choice++) {
		__u32 number = choice_of(tag, choice, first, sets);
		struct hy_latency_set *set = set_of(number);

#pragma unroll
		for (int way = 0; set && way < HY_WAYS; way++)
			if (ONCE(set->tags[way]) == tag)
				return number + way;
	}
	return NO_ENTRY;
}

/* The caller fills the entry in, and then publishes it. */
GLOBAL int claim_entry(__u64 tag, __u32 first, __u32 sets)
{
	for (int choice = 0; latency.cell_sets && choice < 2; choice++) {
		__u32 number = choice_of(tag, choice, first, sets);
		struct hy_latency_set *set = set_of(number);

#pragma unroll
		for (int way = 0; set && way < HY_WAYS; way++) {
			if (ONCE(set->claims[way]))
				continue;
			COUNT(set->claims[way], 1);
			if (ONCE(set->claims[way]) == 1)
				return number + way;
			COUNT(set->claims[way], -1);
		}
	}
	return NO_ENTRY;
}

static __always_inline void publish_entry(__u32 number, __u64 tag)
{
	struct hy_latency_set *set = set_of(number);

	if (set)
		ONCE(set->tags[way_of(number)]) = tag;
}

static __always_inline void release_entry(__u32 number)
{
	struct hy_latency_set *set = set_of(number);

	if (!set)
		return;
	ONCE(set->tags[way_of(number)]) = 0;
	COUNT(set->claims[way_of(number)], -1);
}

static __always_inline int find_span_entry(__u64 tag)
{
	return find_entry(tag, 0, HY_OPEN_SETS);
}

/* Goes through the words of a key that are in use. */
#define FOR_EACH_KEY_WORD(i) \
	_Pragma("nounroll") for (__u64 i = 0; i < latency.key_size / sizeof(__u64); i++)

/* Two programs can each make a cell for one key, which does no harm. */
GLOBAL int add_to_cell(const struct hy_latency_key *key, __u32 first, __u64 length_ns)
{
	__u64 tag = bpf_get_smp_processor_id();
	struct hy_latency_entry *cell;
	int number;

	if (!latency.cell_sets || !key)
		return false;
	tag = mix(tag, 0);
	FOR_EACH_KEY_WORD(i)
	tag = mix(tag, ((const __u64 *)key)[i]);
	tag |= 1;
	number = find_entry(tag, first, latency.cell_sets);
	cell = entry_at(number);
	if (!cell) {
		number = claim_entry(tag, first, latency.cell_sets);
		if (!(cell = entry_at(number)))
			return false;
		bpf_probe_read_kernel(&cell->key, latency.key_size, key);
		publish_entry(number, tag);
	}
	COUNT(cell->count, 1);
	COUNT(cell->sum_ns, length_ns);
	if (length_ns > ONCE(cell->max_ns))
		ONCE(cell->max_ns) = length_ns;
	return true;
}

static __always_inline void read_field(char *to, const volatile struct hy_test *field, __u64 record)
{
	__u64 value = 0, size = field->size, from = record + field->offset;
	long length;

	if (size <= sizeof(value))
		bpf_probe_read_kernel(&value, at_most(size, sizeof(value)), (void *)from);
	if (is_unread((const struct hy_test *)field, record)) {
		to[HY_KEY_FIELD_SIZE - 1] = true;
		return;
	}
	if (field->source == HY_TEST_NUMBER) {
		*(__u64 *)to = value;
		return;
	}
	if (field->source == HY_TEST_DATA_LOC) {
		from = record + (value & 0xffff);
		size = value >> 16;
	} else if (field->source != HY_TEST_TEXT) {
		from = value;
		size = HY_KEY_FIELD_SIZE;
	}
	size = at_most(size + 1, HY_KEY_FIELD_SIZE);
	length = field->source == HY_TEST_USER_POINTER
			 ? bpf_probe_read_user_str(to, size, (void *)from)
			 : bpf_probe_read_kernel_str(to, size, (void *)from);
	to[HY_KEY_FIELD_SIZE - 1] = length < 0;
}

/* Applies the filter to the record of a span's start or end, and takes the key's fields from it. */
static __always_inline bool take_record(struct hy_latency_entry *span, bool is_end, __u64 record)
{
	const volatile struct hy_latency_end *end;

	if (!latency.reads_records || !record)
		return true;
	end = &latency.ends[at_most(span->key.what, HY_MAX_WHATS - 1)][is_end];
	if (end->first_test != HY_FILTER_ACCEPT && !run_filter(end->first_test, record))
		return false;
#pragma unroll
	for (int i = 0; i < HY_KEY_FIELDS; i++)
		if (end->fields[i].size)
			read_field(span->key.fields[i], &end->fields[i], record);
	return true;
}

/* For a span whose tag is about to be used again, so that its end must have gone unseen. */
static __always_inline void abandon_span(int number)
{
	struct hy_latency_entry *span = entry_at(number);

	if (!span)
		return;
	if (span->start_ns)
		COUNT_LOSS(missed, span->key.what);
	release_entry(number);
}

/* Gives an entry with an empty key, to be filled in and then started. `record` may be 0. */
GLOBAL int open_span(__u64 tag, __u32 what, __u64 record)
{
	struct hy_latency_entry *span;
	int number;

	if (!latency.cell_sets)
		return NO_ENTRY;
	abandon_span(find_span_entry(tag));
	if (ONCE(control.paused_ns))
		return NO_ENTRY;
	number = claim_entry(tag, 0, HY_OPEN_SETS);
	if (!(span = entry_at(number))) {
		COUNT_LOSS(dropped, what);
		return NO_ENTRY;
	}
	FOR_EACH_KEY_WORD(i)
	((volatile __u64 *)&span->key)[i] = 0;
	span->key.what = what;
	if (take_record(span, false, record))
		return number;
	release_entry(number);
	return NO_ENTRY;
}

/* Adds the span up and frees its entry. Once tracing has stopped, it stays open. */
GLOBAL int close_span(__u32 number, __u64 now_ns, __u64 record)
{
	struct hy_latency_entry *span;
	struct hy_latency_state *state;
	__u32 cpu, *writers;
	__u64 length_ns;

	if (!latency.cell_sets || ONCE(control.paused_ns) || !(span = entry_at(number)) ||
	    !(state = shared_state()))
		return 0;
	if (take_record(span, true, record)) {
		cpu = bpf_get_smp_processor_id();
		length_ns = now_ns > span->start_ns ? now_ns - span->start_ns : 0;
		span->key.bucket = hy_bucket_of(length_ns);
		if (latency.parts & HY_BY_CPU)
			span->key.cpu = cpu;
		/* The recorder changes the half, and then waits until it has seen no writer. */
		writers =
			&state->writers[at_most(cpu % HY_WRITER_LINES, HY_WRITER_LINES - 1)].count;
		COUNT(*writers, 1);
		if (!add_to_cell(&span->key, HY_OPEN_SETS + ONCE(state->half) * latency.cell_sets,
				 length_ns))
			COUNT_LOSS(dropped, span->key.what);
		COUNT(*writers, -1);
	}
	release_entry(number);
	return 0;
}
