/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that hears from BPF of Python and Java code that it has met, and has that named. */
#pragma once

#include "record/bpf/table_shelf.h"
#include "record/core/notes.h"
#include "runtimes/names.h"

#define NAMER_FDS 3

struct namer;

/* Holds the names, and borrows the notes. Call it before any sample is taken. */
int namer_new(const struct table_maps *maps, struct names *names, struct notes *notes,
	      struct namer **out);
/* A thread that is stuck on the target's memory is left to free itself. */
void namer_free(struct namer *namer);

/* Waits until what BPF has sent so far is named, unless the thread stops making progress. */
void namer_sync(struct namer *namer);
