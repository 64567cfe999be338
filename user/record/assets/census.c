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
/* The widest are passed on. In a narrow one, few dead maps fit without hiding each other. */
#define MOST_GAPS 1024

struct process {
	uint32_t tid; /* of its last map; a leader that has exited shows none */
	size_t new_maps, listed_maps;
	uint64_t looked_ns;
	bool is_due;
};

struct gaps {
	VEC(struct gap_record) all;
};

static void gaps_deinit(struct gaps *gaps)
{
	vec_deinit(&gaps->all);
}

void census_deinit(struct census *census)
{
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
	if (++process->new_maps >= MAX(FEWEST_NEW_MAPS, process->listed_maps) && !process->is_due)
		process->is_due = !vec_push(&census->due, map->pid);
}

void census_forget(struct census *census, uint32_t pid)
{
	free(u64map_remove(&census->processes, pid));
}

/*
 * A gap is what lies between maps that are executable or have a file. A listing is cut short if the
 * process ends meanwhile, so nothing is known of what lies past its last line.
 */
static size_t find_gaps(char *text, struct gap_record gap, struct gaps *out)
{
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
	const struct gap_record *a = left, *b = right;

	return COMPARE(b->end - b->start, a->end - a->start);
}

static void look(uint32_t pid, struct process *process, struct buf *out)
{
	struct gap_record gap = { .header.type = RECORD_GAP,
				  .pid = pid,
				  .since_ns = clock_now_ns() };
	struct synth_trailer trailer = { .pid = pid, .tid = pid, .id = 1 };
	CLEANUP(gaps_deinit) struct gaps gaps = { 0 };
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
	process->looked_ns = trailer.time_ns = clock_now_ns();
	process->new_maps = 0;
	if (ret || !text.size || trailer.time_ns - gap.since_ns > GAP_LONGEST_LOOK_NS)
		return;
	process->listed_maps = find_gaps(text.data, gap, &gaps);
	vec_sort(&gaps.all, compare_widths);
	for (size_t i = 0; i < MIN(gaps.all.count, MOST_GAPS); i++)
		synth_record(out, &gaps.all.items[i], sizeof(gap), NULL, &trailer);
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
