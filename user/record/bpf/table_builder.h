/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The thread that compiles unwind tables and puts them on the shelf. It hears of files from the
 * keeper, which sees every mapping, and from BPF, which says what it lacks.
 */
#pragma once

#include "record/bpf/table_shelf.h"
#include "record/core/notes.h"

/* The descriptors that it takes at most. */
#define TABLE_BUILDER_FDS 32

struct table_builder;

/* Borrows the notes. `program` is a file that is about to be run, or NULL. */
int table_builder_new(const struct table_maps *maps, const char *program, struct notes *notes,
		      struct table_builder **out);
/* A thread that is at work, perhaps on a file that never answers, is left to free itself. */
void table_builder_free(struct table_builder *builder);

/* Has a table built for the file, unless it has one. Returns whether it took fd. Any thread. */
bool table_builder_offer(void *builder, int fd);

/* Waits until the files offered so far have their tables. */
void table_builder_await(struct table_builder *builder, uint64_t at_most_ns);

/* Passes on what BPF has asked for since the last call, and returns whether it has. Any thread. */
bool table_builder_poll(struct table_builder *builder);
