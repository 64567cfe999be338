// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/deferred_chains.h"

/* From Linux 6.19 on: a mark in call chains, and the attr's defer_callchain and defer_output. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define ATTR_FLAGS_AT (offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t))
#define ATTR_DEFERS_CHAINS (1ULL << 38)
#define ATTR_DEFERS_OUTPUT (1ULL << 39)
/* What ends such a chain: the mark, and the cookie. */
#define PROMISE_SIZE (2 * sizeof(uint64_t))

struct held_sample {
	struct held_sample *next;
	struct sample_parts parts; /* its cursors point into bytes */
	uint64_t sample_type, size;
	char bytes[];
};

/* One stay of a thread in the kernel, in which its user frames cannot change. */
struct stay {
	uint64_t cookie;
	struct held_sample *first, *last;
	bool has_frames; /* samples may still come between their record and the return */
	struct buf frames;
};

static uint64_t flags_of(const struct perf_event_attr *attr)
{
	uint64_t flags;

	memcpy(&flags, (const char *)attr + ATTR_FLAGS_AT, sizeof(flags));
	return flags;
}

bool attr_defers_chains(const struct perf_event_attr *attr)
{
	return flags_of(attr) & ATTR_DEFERS_CHAINS;
}

void attr_clear_deferring(struct perf_event_attr *attr)
{
	uint64_t flags = flags_of(attr) & ~(ATTR_DEFERS_CHAINS | ATTR_DEFERS_OUTPUT);

	memcpy((char *)attr + ATTR_FLAGS_AT, &flags, sizeof(flags));
}

/* frames is NULL if they are unknown. */
static bool write_joined(struct deferred_chains *chains, struct sample_parts parts,
			 uint64_t sample_type, const struct buf *frames)
{
	struct buf *chain = &chains->chain;

	chain->size = 0;
	buf_add(chain, parts.chain.data, parts.chain.size - PROMISE_SIZE);
	if (frames && frames->size) {
		buf_add_u64(chain, PERF_CONTEXT_USER);
		buf_add(chain, frames->data, frames->size);
	}
	chains->unfinished += !frames;
	chains->out->failed |= chain->failed;
	parts.chain = cursor_over(chain->data, chain->size);
	return sample_parts_write(&parts, sample_type, chains->out);
}

static void release(struct deferred_chains *chains, struct stay *stay, const struct buf *frames)
{
	while (stay->first) {
		AUTO_FREE struct held_sample *held = stay->first;

		stay->first = held->next;
		chains->held_bytes -= held->size;
		write_joined(chains, held->parts, held->sample_type, frames);
	}
}

static void end_stay(struct deferred_chains *chains, struct stay *stay)
{
	if (!stay)
		return;
	release(chains, stay, NULL);
	chains->held_bytes -= stay->frames.size;
	buf_deinit(&stay->frames);
	free(stay);
}

/* NULL when out of memory. */
static struct stay *stay_of(struct deferred_chains *chains, uint32_t tid, uint64_t cookie)
{
	struct stay *stay = u64map_get(&chains->threads, tid);

	if (stay && stay->cookie == cookie)
		return stay;
	end_stay(chains, u64map_remove(&chains->threads, tid));
	stay = calloc(1, sizeof(*stay));
	if (!stay || u64map_put(&chains->threads, tid, stay)) {
		free(stay);
		chains->out->failed = true;
		return NULL;
	}
	stay->cookie = cookie;
	return stay;
}

static char *move_part(struct cursor *part, char *to)
{
	if (part->size)
		part->data = memcpy(to, part->data, part->size);
	return to + part->size;
}

static void hold(struct deferred_chains *chains, struct stay *stay,
		 const struct sample_parts *sample, uint64_t sample_type)
{
	size_t size = sizeof(struct held_sample) + sample->chain.size + sample->raw.size +
		      sample->rest.size;
	struct held_sample *held = malloc(size);
	char *to;

	if (!held) {
		chains->out->failed = true;
		return;
	}
	*held = (struct held_sample){ .parts = *sample, .sample_type = sample_type, .size = size };
	to = move_part(&held->parts.chain, held->bytes);
	to = move_part(&held->parts.raw, to);
	move_part(&held->parts.rest, to);
	*(stay->first ? &stay->last->next : &stay->first) = held;
	stay->last = held;
	chains->held_bytes += size;
}

bool deferred_chains_add_sample(struct deferred_chains *chains, const struct sample_parts *sample,
				uint64_t sample_type)
{
	struct cursor promise = sample->chain;
	struct stay *stay;

	cursor_bytes(&promise, promise.size - PROMISE_SIZE);
	if (cursor_u64(&promise) != CONTEXT_USER_DEFERRED)
		return sample_parts_write(sample, sample_type, chains->out);
	stay = stay_of(chains, sample->tid, cursor_u64(&promise));
	if (stay && stay->has_frames)
		return write_joined(chains, *sample, sample_type, &stay->frames);
	if (!stay || chains->held_bytes > DEFERRED_MAX_BYTES)
		return write_joined(chains, *sample, sample_type, NULL);
	hold(chains, stay, sample, sample_type);
	return true;
}

static void take_frames(struct deferred_chains *chains, const struct decoded_record *record)
{
	const struct perf_event_header *header = record->header;
	struct cursor in = cursor_over(header + 1, header->size - sizeof(*header));
	uint64_t cookie = cursor_u64(&in), count = cursor_u64(&in);
	const void *frames = cursor_array(&in, count, sizeof(uint64_t));
	struct stay *stay = frames ? stay_of(chains, record->tid, cookie) : NULL;

	if (!stay || stay->has_frames)
		return;
	buf_add(&stay->frames, frames, count * sizeof(uint64_t));
	chains->out->failed |= stay->frames.failed;
	release(chains, stay, &stay->frames);
	stay->has_frames = chains->held_bytes <= DEFERRED_MAX_BYTES;
	if (!stay->has_frames)
		buf_deinit(&stay->frames);
	chains->held_bytes += stay->frames.size;
}

void deferred_chains_note(struct deferred_chains *chains, const struct decoded_record *record)
{
	const struct perf_event_header *header = record->header;
	struct stay *stay = u64map_get(&chains->threads, record->tid);

	if (header->type == RECORD_CALLCHAIN_DEFERRED)
		take_frames(chains, record);
	/* The frames to come are the new program's, and would be looked up in the old one. */
	else if (stay && header->type == PERF_RECORD_COMM &&
		 header->misc & PERF_RECORD_MISC_COMM_EXEC)
		release(chains, stay, &(struct buf){ 0 });
	else if (stay && header->type == PERF_RECORD_EXIT && !stay->first)
		end_stay(chains, u64map_remove(&chains->threads, record->tid));
}

void deferred_chains_finish(struct deferred_chains *chains)
{
	u64map_for_each(entry, &chains->threads)
		end_stay(chains, entry->value);
	u64map_deinit(&chains->threads);
}

void deferred_chains_deinit(struct deferred_chains *chains)
{
	deferred_chains_finish(chains);
	buf_deinit(&chains->chain);
}
