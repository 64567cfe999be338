/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The thread table: a file of fixed-size rows that is only appended to. A thread gets a row when it
 * is first seen and another when it ends; the last row with its serial counts.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/vec.h"

/* A week at 25,000 births a second. */
#define THREAD_TABLE_MAX_ROWS (1ULL << 35)

enum thread_row_flag {
	THREAD_ROW_FINAL = 1 << 0,	 /* its counts are complete */
	THREAD_ROW_PREEXISTING = 1 << 1, /* start_ns is when tracing reached it, not its birth */
	THREAD_ROW_EXITED = 1 << 2,	 /* end_ns is its death, and wait_status holds */
	THREAD_ROW_RENUMBERED = 1 << 3,	 /* it called exec, and goes on under the leader's tid */
	THREAD_ROW_LEFT = 1 << 4,	 /* it left the traced cgroup, or perf's reach */
	THREAD_ROW_INCOMPLETE = 1 << 5,	 /* a notice was lost, so times and usage are unknown */
	THREAD_ROW_KERNEL = 1 << 6,	 /* a kernel thread */
	THREAD_ROW_SUCCESSOR = 1 << 7,	 /* it goes on from a renumbered thread */
	/* Without BPF. */
	THREAD_ROW_ROUGH =
		1 << 8, /* cpu_ns is an estimate; after an exit, no other count or status holds */
	THREAD_ROW_MISSED = 1 << 9, /* it never had a ring */
	/* A snapshot or a part ends or begins within its life, a moment after its usage was read.
	 */
	THREAD_ROW_CUT = 1 << 10,
	THREAD_ROW_BYSTANDER = 1 << 11, /* idle CPUs or the recorder: it has hits, and no life */
};

enum thread_file_kind {
	THREAD_FILE_NONE,
	THREAD_FILE_OWN,    /* data.<tid>, or data.<tid>.<file_number> */
	THREAD_FILE_SHARED, /* data.more.<file_number> */
};

/* Usage counts cover start_ns to end_ns. Ids are those of the recorder's PID namespace. */
struct thread_row {
	uint64_t serial; /* unique within a recording */
	uint64_t start_ns, end_ns;
	uint64_t cpu_ns, run_delay_ns;
	uint64_t voluntary_switches, involuntary_switches;
	uint64_t minor_faults, major_faults;
	uint64_t samples, bridged, lost;
	uint64_t cgroup_id;
	uint32_t pid, tid;
	uint32_t ppid;		       /* the parent process */
	uint32_t creator_tid;	       /* the thread that made it, if that was seen */
	uint32_t inner_pid, inner_tid; /* in its own PID namespace */
	uint32_t wait_status;
	uint32_t flags;
	uint32_t file_kind, file_number;
	char comm[16]; /* its last name; untrusted */
};

_Static_assert(sizeof(struct thread_row) == 160, "rows are stored as they are");

/* Whether end_ns and the usage counts are known. */
static inline bool thread_row_has_usage(const struct thread_row *row)
{
	return row->flags & THREAD_ROW_FINAL && !(row->flags & THREAD_ROW_INCOMPLETE);
}

/* The signal that ended it; 0 if there was none, or none is known. */
static inline int thread_row_signal(const struct thread_row *row)
{
	bool has_status = row->flags & THREAD_ROW_EXITED && !(row->flags & THREAD_ROW_ROUGH);

	return has_status && WIFSIGNALED(row->wait_status) ? WTERMSIG(row->wait_status) : 0;
}

struct thread_table {
	VEC(struct thread_row) rows; /* one per thread, by start time */
};

/*
 * dir_fd is the recording, and path its name for messages. A cut last row is ignored, and so are
 * rows of zeros. Returns -EFBIG for a file of more than THREAD_TABLE_MAX_ROWS.
 */
int thread_table_read(int dir_fd, const char *path, struct thread_table *out, struct error *err);
void thread_table_deinit(struct thread_table *table);
void thread_table_sort(struct thread_table *table);

/* own_dir_fd is the recording's RECORDING_OWN_DIR. Replaces the file in one step. */
int thread_table_write(const struct thread_table *table, int own_dir_fd);

#define THREAD_FILE_NAME_SIZE 32
/* The file that holds the thread's records; "" if it has none. */
const char *thread_row_file(const struct thread_row *row, char out[THREAD_FILE_NAME_SIZE]);
