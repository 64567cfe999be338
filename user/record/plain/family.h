/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who belongs to the target, without BPF: perf's records of births, execs and exits say so, and
 * /proc for what they cannot. It tells the roster what BPF would. One thread at a time.
 */
#pragma once

#include "record/plain/plain_threads.h"
#include "record/engine/roster.h"
#include "record/engine/side_band.h"

struct family_process {
	struct hy_track_notice program; /* what the next notice about it starts from */
	unsigned int threads;
	bool is_whole; /* all its threads are members, not only some and those that they start */
};

/* Zero-initialized, it can be deinitialized. */
struct family {
	const struct session_opts *opts;
	struct plain_threads *threads;
	struct side_band band;
	struct roster *roster;
	struct u64map processes; /* by pid */
	size_t most_followers;	 /* descriptors */
	bool may_have_strays;	 /* members that are neither known nor followed */
	bool has_new_strays;	 /* the same, since a search began */
	bool is_blind;		 /* some members cannot be followed */
	uint64_t lost_at_scan, next_scan_ns, next_repair_ns;
};

/* Borrows all. */
int family_init(struct family *family, const struct engine_host *host,
		struct plain_threads *threads, struct error *err);
void family_deinit(struct family *family);

/* Takes in the records up to now, and returns that time. */
uint64_t family_drain(struct family *family);
/* Passes them on to the sink and the keeper. */
void family_flush(struct family *family);

/*
 * Makes a member, as of that time, of a thread whose birth was not seen. Returns -ESRCH if it is
 * exiting, -EEXIST if it is a zombie, and -EACCES, with a note, if it may not be traced.
 */
int family_adopt(struct family *family, pid_t tid, bool is_whole, uint64_t time_ns);
/* The same for a command that is held before its exec. */
int family_await_exec(struct family *family, pid_t pid);
/* For a thread whose end was not seen. */
void family_remove(struct family *family, struct plain_thread *thread, bool has_exited,
		   uint64_t time_ns);
