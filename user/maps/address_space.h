/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What one program image had mapped, and when. Nothing is ever removed: a later mapping hides an
 * earlier one from its time on, so any moment can be asked about in any order.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/u64map.h"
#include "base/vec.h"

struct mapping {
	uint64_t time;
	uint64_t start, end;
	uint64_t bias; /* an address plus this is an offset in the source */
	void *source;  /* whatever its user makes of the file; NULL in a hole, which only hides */
};

struct mapping_list {
	VEC(struct mapping) by_time;
};

void mapping_list_deinit(struct mapping_list *list);

/* Zero-initialized, it is empty. */
struct address_space {
	VEC(struct mapping) mappings; /* by time */
	/* After a fork, what it does not map itself is what its parent had then. */
	const struct address_space *parent;
	uint64_t forked_ns;
	struct address_space *flat_parent; /* owned: a parent that stands for a whole line */
	size_t depth;
	uint64_t highest_end;  /* of its mappings and its parent's; 0 if there is none */
	struct u64map buckets; /* an index, once there are many mappings */
	struct arena links;
	bool has_no_index; /* set before the first mapping: it is then smaller, and slow to search
			    */
};

void address_space_deinit(struct address_space *space);

/*
 * A search walks up the line of parents, so a long line is replaced by a flat copy. The copies are
 * paid for from an allowance; without it, searches are slower and their answers the same.
 */
struct copy_allowance {
	int64_t mappings; /* the last copy may overdraw it */
	bool fell_short;
};

/* Borrows parent. Both return 0 or -ENOMEM. */
int address_space_inherit(struct address_space *space, struct address_space *parent, uint64_t time,
			  struct copy_allowance *allowance);
int address_space_map(struct address_space *space, struct mapping mapping);

/*
 * Makes holes, from `time` on, of the addresses that hold nothing newer than since_ns. Returns 0 or
 * -ENOMEM.
 */
int address_space_unmap(struct address_space *space, uint64_t start, uint64_t end,
			uint64_t since_ns, uint64_t time);

/*
 * Fills an empty list with all that can be seen at a time, each mapping trimmed to the pieces that
 * show. A piece has been the answer ever since its own time, so an address space made of these may
 * lack an earlier answer, but has no wrong one. Returns 0 or -ENOMEM.
 */
int address_space_list_at(const struct address_space *space, uint64_t time,
			  struct mapping_list *out);

/* Maps into `to`, which is empty, the pieces that show at last. Returns 0 or -ENOMEM. */
int address_space_copy_latest(struct address_space *to, const struct address_space *from);

/* Whether adding the mapping would change no answer. May say no for a large one. */
bool address_space_has(const struct address_space *space, const struct mapping *mapping);

struct mapping_answer {
	const struct mapping *mapping; /* NULL if there is none; valid until the next change */
	uint64_t first_ns, last_ns;    /* the same address gets the same answer between these */
	uint64_t inherited_ns; /* when its maker forked; 0 for a mapping of the space's own */
};

struct mapping_answer address_space_find(const struct address_space *space, uint64_t address,
					 uint64_t time);
