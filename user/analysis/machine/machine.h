/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The traced machine through time: a task table whose mappings lead to code, and the kernel's own.
 * Records go in in time order; after that any moment can be asked about, in any order and from many
 * threads, as long as no record goes in meanwhile. It needs no files, so a live stream can feed it.
 */
#pragma once

#include "analysis/code/code_table.h"
#include "analysis/code/runtime_code.h"
#include "maps/task_table.h"

struct machine;

/* Borrows recording, which is NULL for records of the running machine, and the strings of opts. */
int machine_new(const struct recording *recording, const struct symbol_opts *opts,
		struct machine **out);
void machine_free(struct machine *machine);
DEFINE_AUTO(machine)

/* Whether machine_apply() would do anything with it. */
bool machine_wants(const struct perf_event_header *header);
/* Copies what it keeps. Returns 0 or -ENOMEM. */
int machine_apply(struct machine *machine, const struct decoded_record *record);
/* For a live stream, whose gaps let machine_prune() forget maps. Returns 0 or -ENOMEM. */
int machine_unmap(struct machine *machine, const struct gap_record *gap, uint64_t time);
/* Whether some line of forks was too costly to copy flat, which makes searches slow. */
bool machine_has_long_lines(const struct machine *machine);

/*
 * For a live stream: keeps only the present, and the threads that ended after ended_ns. Every task
 * and frame handed out so far is then gone. *kept counts tasks and mappings. After -ENOMEM the
 * machine can only be freed.
 */
int machine_prune(struct machine *machine, uint64_t ended_ns, size_t *kept);
/* For a live stream: looks again for names that were missing. */
void machine_refresh(struct machine *machine);

/* NULL if no record told of it. */
const struct machine_task *machine_find_task(const struct machine *machine, uint32_t pid,
					     uint32_t tid, uint64_t time);
struct task_answer machine_describe_task(const struct machine *machine, uint32_t pid, uint32_t tid,
					 uint64_t time);
/* Changes whenever an earlier task_answer may have. */
uint64_t machine_task_generation(const struct machine *machine);

/* In order of appearance; NULL past the last. */
const struct machine_task *machine_task_at(const struct machine *machine, size_t index);
const struct task_table *machine_tasks(const struct machine *machine);

const struct address_space *machine_kernel_space(const struct machine *machine);
struct code_table *machine_code(const struct machine *machine);
struct runtime_code *machine_runtime_code(const struct machine *machine);
/* Changes whenever an earlier answer of address_space_find() may have. */
uint32_t machine_generation(const struct machine *machine);
