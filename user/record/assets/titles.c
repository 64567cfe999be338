// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/titles.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/io.h"
#include "sys/task_state.h"

/* A title is most likely to be set soon, so looks get rarer as a process gets older. */
#define SHORTEST_REST_NS (50 * NS_PER_MS)
#define LONGEST_REST_NS NS_PER_SEC
#define REST_NS_PER_PROCESS (5 * NS_PER_MS) /* with many, so that the cost stays the same */
/* One byte more shows that there is more. */
#define READ_SIZE (HY_ARGV_LIMIT + 1)

struct process {
	uint64_t met_ns, due_ns;
	uint64_t hash, changed_ns; /* of what a reader knows of it; 0 for nothing */
	bool has_exec_record;
};

void titles_deinit(struct titles *titles)
{
	u64map_deinit_values(&titles->processes);
}

/* A record has room for this much, before its last NUL. */
static uint64_t hash_of(const char *bytes, size_t size)
{
	return hash_bytes(bytes, MIN(size - !bytes[size - 1], HY_ARGV_LIMIT - 1)) | 1;
}

void titles_meet(struct titles *titles, const struct hy_track_notice *notice, bool is_stranger)
{
	const struct process *creator = u64map_get(&titles->processes, notice->creator_pid);
	struct process *process = u64map_get(&titles->processes, notice->ids.pid);

	if (!process) {
		process = calloc(1, sizeof(*process));
		if (!process || u64map_put(&titles->processes, notice->ids.pid, process)) {
			free(process);
			return;
		}
		if (creator && creator->changed_ns < notice->time_ns)
			process->hash = creator->hash;
	}
	if (notice->head.kind == HY_NOTICE_NEW_PROGRAM && !process->has_exec_record)
		is_stranger = true;
	if (is_stranger)
		process->hash = 0;
	process->has_exec_record = false;
	process->met_ns = notice->time_ns ?: clock_now_ns();
	process->due_ns = is_stranger ? 0 : process->met_ns + SHORTEST_REST_NS;
	/* A launched command is a copy of the recorder until its exec. */
	if (!is_stranger && notice->head.kind == HY_NOTICE_JOIN && !notice->ids.creator_tid)
		process->due_ns = INT64_MAX;
	titles->due_ns = MIN(titles->due_ns, process->due_ns);
}

void titles_learn(struct titles *titles, const struct perf_event_header *record)
{
	struct process *process = u64map_get(&titles->processes, synth_trailer_of(record)->pid);
	enum argv_origin origin;
	struct argv argv;

	if (!process || !argv_from_record(record, &argv, &origin))
		return;
	process->hash = hash_of(argv.words, argv.size);
	process->changed_ns = synth_time_of(record);
	process->has_exec_record = true;
}

void titles_forget(struct titles *titles, uint32_t pid)
{
	free(u64map_remove(&titles->processes, pid));
}

/* Returns the bytes read. */
static size_t read_start(uint32_t pid, const char *name, char out[READ_SIZE])
{
	AUTO_CLOSE int fd = -1;
	char path[48];
	ssize_t size;

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	size = fd < 0 ? 0 : read(fd, out, READ_SIZE);
	return MAX(size, 0);
}

static size_t without_padding(const char *bytes, size_t size)
{
	while (size && (!bytes[size - 1] || bytes[size - 1] == ' '))
		size--;
	return size;
}

/*
 * The environment lies right after the arguments, and /proc reads on into it if they do not end in
 * a NUL. A program that needs that room for its title blanks all of it first. So what lies there
 * is a title's only if nothing but blanks follows it, and more than a variable's own NUL.
 */
static bool is_title_alone(uint32_t pid, const char *overflow, size_t size)
{
	char area[READ_SIZE];
	size_t area_size = read_start(pid, "environ", area);
	bool is_alone = area_size > size + 1 && without_padding(area, area_size) == size &&
			!memcmp(area, overflow, size);

	explicit_bzero(area, sizeof(area));
	return is_alone;
}

/* Returns how many of the bytes are its command line. */
static size_t trim(uint32_t pid, const struct task_state *state, const char *bytes, size_t size,
		   bool *is_cut)
{
	size_t room = state->argv_size, used = without_padding(bytes, size);

	if (used > room && !is_title_alone(pid, bytes + room, used - room)) {
		*is_cut = true;
		return room;
	}
	/* One word and its padding is a title. Other empty words are arguments. */
	if (size > room || !memchr(bytes, '\0', used))
		size = used;
	*is_cut = size == READ_SIZE;
	return size;
}

/* The record's time has to lie in the life of the very program whose bytes it has. */
static void add_record(uint32_t pid, struct process *process, struct buf *out)
{
	struct synth_trailer trailer = { .pid = pid, .tid = pid, .id = 1 };
	struct task_state before, after;
	char bytes[READ_SIZE];
	size_t size, trimmed;
	bool is_cut;

	if (task_state_read(pid, &before) || before.birth_ns > process->met_ns || !before.argv_size)
		return;
	trailer.time_ns = clock_now_ns();
	size = read_start(pid, "cmdline", bytes);
	trimmed = trim(pid, &before, bytes, size, &is_cut);
	if (!trimmed || task_state_read(pid, &after) || after.stack_start != before.stack_start ||
	    after.argv_size != before.argv_size)
		return;
	process->hash = hash_of(bytes, size);
	process->changed_ns = trailer.time_ns;
	argv_add_record(out, ARGV_SEEN, bytes, trimmed, is_cut, &trailer);
}

static void look(uint32_t pid, struct process *process, struct buf *out)
{
	char bytes[READ_SIZE];
	size_t size = read_start(pid, "cmdline", bytes);

	if (size && hash_of(bytes, size) != process->hash)
		add_record(pid, process, out);
}

uint64_t titles_update(struct titles *titles, bool is_thorough, struct buf *out)
{
	uint64_t longest_ns = MAX(LONGEST_REST_NS, titles->processes.count * REST_NS_PER_PROCESS);
	uint64_t now_ns = clock_now_ns();

	if (!is_thorough && now_ns < titles->due_ns)
		return titles->due_ns;
	titles->due_ns = INT64_MAX;
	u64map_for_each(entry, &titles->processes) {
		struct process *process = entry->value;

		if (is_thorough || now_ns >= process->due_ns) {
			look(entry->key, process, out);
			titles->progress(titles->context);
			process->due_ns =
				now_ns + MIN(now_ns - MIN(process->met_ns, now_ns), longest_ns);
		}
		titles->due_ns = MIN(titles->due_ns, process->due_ns);
	}
	titles->due_ns = MAX(titles->due_ns, now_ns + SHORTEST_REST_NS);
	return titles->due_ns;
}
