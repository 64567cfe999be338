// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/census.h"

#include <sys/mman.h>

#include "maps/gap.h"
#include "perfdata/synth.h"
#include "sys/procfs.h"

/* A look is due after this many maps, or as many as the last look showed. */
#define FEWEST_NEW_MAPS 256
/* It holds up the process's own mmap() calls. */
#define REST_NS (100 * NS_PER_MS)
/* At one look, the widest first. Whoever takes them in compares each with the others. */
#define MOST_GAPS 1024

struct gap {
	uint64_t start, end;
	bool is_told; /* it has been passed on, and nothing has been mapped in it since */
};

struct gaps {
	VEC(struct gap) all;
};

struct process {
	uint32_t tid; /* of its last map; a leader that has exited shows none */
	size_t new_maps, listed_maps;
	uint64_t looked_ns;
	struct gaps gaps; /* of the last look, by address */
	bool is_due;
};

static void gaps_deinit(struct gaps *gaps)
{
	vec_deinit(&gaps->all);
}

/* The index of the first that ends after an address. */
static size_t gaps_search(const struct gaps *gaps, uint64_t address)
{
	return PARTITION_POINT(gaps->all.count, i, gaps->all.items[i].end <= address);
}

void census_deinit(struct census *census)
{
	u64map_for_each(entry, &census->processes)
		gaps_deinit(&((struct process *)entry->value)->gaps);
	u64map_deinit_values(&census->processes);
	vec_deinit(&census->due);
}

void census_count(struct census *census, const struct perf_record_mmap2 *map)
{
	struct process *process = u64map_get(&census->processes, map->pid);

	if (!process && (process = calloc(1, sizeof(*process))) &&
	    u64map_put(&census->processes, map->pid, process))
		free(TAKE(process));
	if (!process)
		return;
	process->tid = map->tid;
	for (size_t i = gaps_search(&process->gaps, map->start);
	     i < process->gaps.all.count &&
	     process->gaps.all.items[i].start < map->start + map->length;
	     i++)
		process->gaps.all.items[i].is_told = false;
	if (++process->new_maps >= MAX(FEWEST_NEW_MAPS, process->listed_maps) && !process->is_due)
		process->is_due = !vec_push(&census->due, map->pid);
}

void census_forget(struct census *census, uint32_t pid)
{
	struct process *process = u64map_remove(&census->processes, pid);

	if (process)
		gaps_deinit(&process->gaps);
	free(process);
}

/*
 * A gap is what lies between maps that are executable or have a file. A listing is cut short if the
 * process ends meanwhile, so nothing is known of what lies past its last line.
 */
static size_t find_gaps(char *text, struct gaps *out)
{
	struct gap gap = { 0 };
	struct procfs_map map;
	size_t lines = 0;

	for (; procfs_next_map(&text, &map); lines++) {
		if (!(map.prot & PROT_EXEC) && !map.inode) {
			gap.end = map.end;
			continue;
		}
		gap.end = map.start;
		if (gap.start < gap.end && vec_push(&out->all, gap))
			return lines;
		gap.start = gap.end = map.end;
	}
	if (gap.start < gap.end)
		(void)vec_push(&out->all, gap);
	return lines;
}

static int compare_widths(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return COMPARE(b->end - b->start, a->end - a->start);
}

static int compare_starts(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static bool is_old_news(const struct gaps *earlier, const struct gap *gap)
{
	size_t index = gaps_search(earlier, gap->start);
	const struct gap *there = index < earlier->all.count ? &earlier->all.items[index] : NULL;

	return there && there->is_told && there->start <= gap->start && gap->end <= there->end;
}

/* Takes the gaps, and passes on those that say something new. */
static void tell(uint32_t pid, struct process *process, struct gaps *gaps, uint64_t since_ns,
		 struct buf *out)
{
	struct synth_trailer trailer = {
		.pid = pid, .tid = pid, .time_ns = process->looked_ns, .id = 1
	};
	size_t told = 0;

	vec_sort(&gaps->all, compare_widths);
	vec_for_each(gap, &gaps->all) {
		struct gap_record record = { .header.type = RECORD_GAP,
					     .pid = pid,
					     .start = gap->start,
					     .end = gap->end,
					     .since_ns = since_ns };

		gap->is_told = is_old_news(&process->gaps, gap);
		if (gap->is_told || told == MOST_GAPS)
			continue;
		synth_record(out, &record, sizeof(record), NULL, &trailer);
		gap->is_told = true;
		told++;
	}
	vec_sort(&gaps->all, compare_starts);
	gaps_deinit(&process->gaps);
	process->gaps = *gaps;
}

static void look(uint32_t pid, struct process *process, struct buf *out)
{
	uint64_t since_ns = clock_now_ns();
	struct gaps gaps = { 0 };
	AUTO_BUF text = { 0 };
	char name[32];
	int ret;

	/* By way of the process, so that the tid cannot have become a stranger's. */
	snprintf(name, sizeof(name), "task/%u/maps", process->tid);
	ret = procfs_read(pid, name, &text);
	if (ret || !text.size) {
		text.size = 0;
		ret = procfs_read(pid, "maps", &text);
	}
	process->looked_ns = clock_now_ns();
	process->new_maps = 0;
	if (ret || !text.size || process->looked_ns - since_ns > GAP_LONGEST_LOOK_NS)
		return;
	process->listed_maps = find_gaps(text.data, &gaps);
	tell(pid, process, &gaps, since_ns, out);
}

void census_take(struct census *census, bool is_urgent, struct buf *out)
{
	size_t waiting = 0;

	vec_for_each(pid, &census->due) {
		struct process *process = u64map_get(&census->processes, *pid);

		if (!process || !process->is_due)
			continue;
		if (!is_urgent && clock_now_ns() < process->looked_ns + REST_NS) {
			census->due.items[waiting++] = *pid;
			continue;
		}
		process->is_due = false;
		look(*pid, process, out);
	}
	census->due.count = waiting;
}
