/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A machine's threads through time, with their names and address spaces: what forks, execs and maps
 * mean, for the recorder and for readers alike. News goes in in time order; after that any moment
 * can be asked about, in any order and from many threads, as long as none goes in meanwhile.
 */
#pragma once

#include "base/clock.h"
#include "base/intern.h"
#include "maps/address_space.h"
#include "maps/gap.h"
#include "perfdata/argv.h"
#include "perfdata/thread_table.h"

#define COMM_SIZE 16
/* A FORK may be stamped this long after the first record about the thread that it makes. */
#define FORK_SLACK_NS (10 * NS_PER_MS)

struct task_name {
	uint64_t time;
	char comm[COMM_SIZE];
};

struct task_image {
	uint64_t time;
	struct address_space *space;
	/*
	 * The command line that it started with, and the last other one that it was seen with. Each
	 * may be NULL, and equal ones are one. A title is found late, so it has no span of its own.
	 */
	const struct argv *argv, *title;
	uint64_t argv_ns, title_ns; /* when they became known; 0 if it was inherited */
};

static inline const struct argv *task_image_command(const struct task_image *image)
{
	return image ? image->title ?: image->argv : NULL;
}

enum task_birth {
	TASK_UNANNOUNCED, /* no FORK told of it */
	TASK_DESCRIBED,	  /* it was there already */
	TASK_BORN,
};

/* One thread, from birth to exit. A tid that is used again has several. */
struct machine_task {
	size_t number; /* its place in the table */
	uint32_t pid, tid;
	uint32_t ppid, ptid;	   /* who made it; 0 if that was not seen */
	uint64_t start_ns, end_ns; /* start_ns is 0 if it was there before; end_ns until it exits */
	struct machine_task *leader;	   /* itself for a main thread */
	const struct machine_task *parent; /* the leader whose maps it inherited; may be NULL */
	enum task_birth birth;
	bool has_forked;	       /* another address space descends from one of its own */
	VEC(struct task_name) names;   /* by time */
	VEC(struct task_image) images; /* of a leader: one, and another for each exec */
};

struct task_table {
	VEC(struct machine_task *) tasks; /* in order of appearance */
	struct u64map tids;
	struct copy_allowance copies;
	struct arena memory;
	struct intern commands; /* struct argv, by its words */
	bool has_no_index;	/* for its address spaces */
};

void task_table_init(struct task_table *table);
void task_table_deinit(struct task_table *table);

/* All of these return 0 or -ENOMEM. */
int task_table_fork(struct task_table *table, const struct perf_record_task *birth, uint64_t time);
int task_table_name(struct task_table *table, uint32_t pid, uint32_t tid, const char *comm,
		    bool is_exec, uint64_t time);
/* Takes a record of perfdata/argv.h, and ignores any other. */
int task_table_command(struct task_table *table, const struct perf_event_header *record,
		       uint32_t pid, uint64_t time);
int task_table_map(struct task_table *table, uint32_t pid, struct mapping mapping);
int task_table_unmap(struct task_table *table, const struct gap_record *gap, uint64_t time);
void task_table_exit(struct task_table *table, uint32_t pid, uint32_t tid, uint64_t time);

/*
 * Fills an empty table with the present: the threads that have not ended, or did after ended_ns,
 * with their last names and what they have mapped. Returns 0 or -ENOMEM.
 */
int task_table_copy_present(struct task_table *to, const struct task_table *from,
			    uint64_t ended_ns);

/* NULL if no record told of it. */
const struct machine_task *task_table_find(const struct task_table *table, uint32_t pid,
					   uint32_t tid, uint64_t time);
/* COMM_SIZE bytes padded with zeros, or NULL if it has no name. */
const char *machine_task_comm(const struct machine_task *task, uint64_t time);
const struct address_space *machine_task_space(const struct machine_task *task, uint64_t time);
/* NULL for a NULL task. */
const struct task_image *machine_task_image(const struct machine_task *task, uint64_t time);
/* The last program of the process that a row of the thread table belongs to; may be NULL. */
const struct task_image *task_table_last_image(const struct task_table *table,
					       const struct thread_row *row);
/* Which of its names, and which of its leader's images, that is. */
size_t machine_task_name_at(const struct machine_task *task, uint64_t time);
size_t machine_task_image_at(const struct machine_task *task, uint64_t time);

/* A task, its name and its space at once, and for how long they hold. */
struct task_answer {
	const struct machine_task *task; /* may be NULL, and then so are the next two */
	const char *comm;
	const struct address_space *space;
	uint64_t first_ns, last_ns;
};

struct task_answer task_table_describe(const struct task_table *table, uint32_t pid, uint32_t tid,
				       uint64_t time);
