/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that hears from BPF of Python and Java code that it has met, and has that named. */
#pragma once

#include "record/bpf/table_shelf.h"
#include "record/bpf/thread_names.h"
#include "record/core/options.h"
#include "runtimes/runtime.h"

#define NAMER_FDS 3

struct namer;

/* Holds the options' names, and borrows their notes and sink. Call it before any sample is taken.
 */
int namer_new(const struct table_maps *maps, const struct session_opts *opts, struct namer **out);
/* A thread that is stuck on the target's memory is left to free itself. */
void namer_free(struct namer *namer);

/* Has a process described to BPF, once its runtime has started. Any thread. */
void namer_meet(void *context, const struct runtime_process *process);
bool namer_has_met(const struct namer *namer);

/* Waits until what BPF has sent so far is named, unless the thread stops making progress. */
void namer_sync(struct namer *namer);

struct thread_names *namer_thread_names(const struct namer *namer);
