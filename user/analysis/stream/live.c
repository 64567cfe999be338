// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/live.h"

#include "base/clock.h"
#include "base/heap.h"
#include "perfdata/synth.h"

/* Past this, records go out before their time rather than pile up. */
#define MOST_HELD_BYTES (128 * MIB)
/* The machine is pruned once it has taken in this many records, or as many as it kept. */
#define PRUNE_AFTER_RECORDS 16384
/* A thread is still sampled for a moment after its EXIT. */
#define AFTERLIFE_NS (200 * NS_PER_MS)

struct block {
	struct buf records;
	size_t runs;
};

/* Records of one block that are in time order. */
struct run {
	struct block *block;
	size_t at, end;
	uint64_t cgroup_id;
};

struct live {
	struct live_opts opts;
	struct machine *machine;
	struct resolver *resolver;
	struct heap runs;
	uint64_t runs_made, visited_ns, late_samples;
	size_t held_bytes, applied, kept;
};

DEFINE_AUTO(live)

int live_new(const struct live_opts *opts, struct live **out)
{
	/* Loading DWARF for the sake of inlined functions would hold events up for seconds. */
	static const struct resolver_opts resolve = { .inlines = INLINE_NEVER };
	AUTO(live) *live = calloc(1, sizeof(*live));

	if (!live ||
	    machine_new(NULL,
			&(struct symbol_opts){ .live = opts->files, .live_names = opts->names },
			&live->machine) ||
	    resolver_new(live->machine, &resolve, &live->resolver))
		return -ENOMEM;
	live->opts = *opts;
	resolver_kernel_frame(live->resolver, 0, 0);
	*out = TAKE(live);
	return 0;
}

static void release_block(struct live *live, struct block *block)
{
	if (--block->runs)
		return;
	live->held_bytes -= block->records.size;
	buf_deinit(&block->records);
	free(block);
}

static void pop_run(struct live *live)
{
	struct run *run = live->runs.items[0].value;

	heap_pop(&live->runs);
	release_block(live, run->block);
	free(run);
}

void live_free(struct live *live)
{
	if (!live)
		return;
	while (live->runs.count)
		pop_run(live);
	heap_deinit(&live->runs);
	resolver_free(live->resolver);
	machine_free(live->machine);
	free(live);
}

static const struct perf_event_header *record_at(const struct block *block, size_t offset)
{
	return (const void *)(block->records.data + offset);
}

/* Adds the run that starts at *at, and moves *at past it. */
static int add_run(struct live *live, struct block *block, uint64_t cgroup_id, size_t *at)
{
	uint64_t first_ns = synth_time_of(record_at(block, *at)), last_ns = first_ns;
	struct run *run = malloc(sizeof(*run));

	if (!run ||
	    heap_push(&live->runs, (struct heap_item){ first_ns, live->runs_made++, run })) {
		free(run);
		return -ENOMEM;
	}
	*run = (struct run){ block, *at, *at, cgroup_id };
	block->runs++;
	while (run->end < block->records.size && record_at(block, run->end)->type != RECORD_PLACE &&
	       synth_time_of(record_at(block, run->end)) >= last_ns) {
		last_ns = synth_time_of(record_at(block, run->end));
		run->end += record_at(block, run->end)->size;
	}
	*at = run->end;
	return 0;
}

int live_add(struct live *live, struct buf *records)
{
	struct block *block = malloc(sizeof(*block));
	uint64_t cgroup_id = 0;
	int ret = 0;

	if (!block) {
		buf_deinit(records);
		return -ENOMEM;
	}
	*block = (struct block){ *records, 1 };
	*records = (struct buf){ 0 };
	live->held_bytes += block->records.size;
	for (size_t at = 0; !ret && at < block->records.size;) {
		const struct place_record *place = (const void *)record_at(block, at);

		if (place->header.type == RECORD_PLACE) {
			cgroup_id = place->cgroup_id;
			at += sizeof(*place);
		} else {
			ret = add_run(live, block, cgroup_id, &at);
		}
	}
	release_block(live, block);
	return ret;
}

/* A map that comes late must not cover what has taken its place since. */
static bool is_overtaken(const struct live *live, const struct decoded_record *record)
{
	const struct perf_record_mmap2 *map = (const void *)record->header;
	const struct address_space *space;
	const struct machine_task *task;

	if (record->header->type != PERF_RECORD_MMAP2 || record->time >= live->visited_ns)
		return false;
	task = machine_find_task(live->machine, record->pid, record->pid, UINT64_MAX);
	if (!task || task->images.items[task->images.count - 1].time > record->time)
		return true;
	space = machine_task_space(task, UINT64_MAX);
	vec_for_each(mapping, &space->mappings)
		if (mapping->source && mapping->time > record->time &&
		    mapping->start < map->start + map->length && map->start < mapping->end)
			return true;
	return false;
}

static int prune_if_due(struct live *live)
{
	if (live->applied < MAX(PRUNE_AFTER_RECORDS, live->kept) &&
	    !code_table_has_grown(machine_code(live->machine)) &&
	    !runtime_code_has_grown(machine_runtime_code(live->machine)))
		return 0;
	live->applied = 0;
	return machine_prune(live->machine, live->visited_ns - MIN(live->visited_ns, AFTERLIFE_NS),
			     &live->kept);
}

/* A thread that joins the target is named by the record after its FORK. */
static int apply_name_ahead(struct live *live, const struct run *run,
			    const struct decoded_record *birth)
{
	size_t at = run->at + birth->header->size;
	struct decoded_record next;

	if (birth->header->type != PERF_RECORD_FORK || at >= run->end ||
	    decode_record(live->opts.events, record_at(run->block, at), &next) ||
	    next.header->type != PERF_RECORD_COMM ||
	    next.header->misc & PERF_RECORD_MISC_COMM_EXEC || next.tid != birth->tid ||
	    next.time != birth->time)
		return 0;
	return machine_apply(live->machine, &next);
}

static int visit_next(struct live *live, const struct run *run)
{
	const struct perf_event_header *header = record_at(run->block, run->at);
	struct decoded_record record;
	struct trace_event event;

	if (header->type == RECORD_GAP) {
		live->applied++;
		return machine_unmap(live->machine, (const void *)header, synth_time_of(header));
	}
	if (decode_record(live->opts.events, header, &record) || is_overtaken(live, &record))
		return 0;
	record.cgroup_id = run->cgroup_id;
	if (machine_wants(header)) {
		live->applied++;
		if (machine_apply(live->machine, &record) || apply_name_ahead(live, run, &record))
			return -ENOMEM;
	}
	live->late_samples += header->type == PERF_RECORD_SAMPLE && record.time < live->visited_ns;
	live->visited_ns = MAX(live->visited_ns, record.time);
	resolver_describe(live->resolver, &record, &event);
	return live->opts.visit(live->opts.context, live->resolver, &event) ?: prune_if_due(live);
}

int live_advance(struct live *live, uint64_t up_to_ns)
{
	int ret = 0;

	machine_refresh(live->machine);
	while (!ret && live->runs.count &&
	       (live->runs.items[0].key <= up_to_ns || live->held_bytes > MOST_HELD_BYTES)) {
		struct run *run = live->runs.items[0].value;

		ret = visit_next(live, run);
		run->at += record_at(run->block, run->at)->size;
		if (run->at < run->end)
			heap_rekey_least(&live->runs,
					 synth_time_of(record_at(run->block, run->at)));
		else
			pop_run(live);
	}
	return ret;
}

uint64_t live_late_samples(const struct live *live)
{
	return live->late_samples;
}
