/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The unwind tables that BPF can see: their memory, and their entries in the directory. One thread
 * at a time. It has descriptors and mappings of its own, so it may outlive the programs.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "hytrace/directory.h"

struct table_maps {
	int directory_fd, first_slab_fd, slabs_fd;
	int messages_fd;
	int identify_fd; /* the program hytrace_identify */
};

/* Returns the fd of a map. */
int table_slab_create(size_t size);

struct table_shelf;

int table_shelf_new(const struct table_maps *maps, struct table_shelf **out);
void table_shelf_free(struct table_shelf *shelf);

struct hy_directory *table_shelf_directory(const struct table_shelf *shelf);

/* The key by which BPF knows the file as it is now; 0 if it cannot tell. */
uint64_t table_shelf_identify(struct table_shelf *shelf, int fd);
/* NULL if it has no entry. */
const struct hy_file *table_shelf_find(const struct table_shelf *shelf, uint64_t key);

/*
 * The table is empty unless the state is HY_FILE_HAS_TABLE. Returns -ENOSPC if there is no room for
 * it, and then enters the file as refused. It takes the place of an entry that was pending.
 */
int table_shelf_add(struct table_shelf *shelf, uint64_t key, enum hy_file_state state,
		    unsigned int runtime, const struct buf *table);

/* Returns its number, or 0 if there is no room. Equal descriptions share one, which lasts. */
unsigned int table_shelf_add_runtime(struct table_shelf *shelf, const struct hy_runtime *runtime);

/* Drops what no stack has gone through for a while. Call it every few seconds. */
void table_shelf_sweep(struct table_shelf *shelf);
