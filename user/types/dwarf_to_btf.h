/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turning DWARF's types into BTF, so that one reader of types serves programs and the kernel. */
#pragma once

#include <elfutils/libdw.h>

#include "base/u64map.h"
#include "base/vec.h"

/* Zero-initialized, it is empty. */
struct dwarf_to_btf {
	struct btf *btf;
	VEC(Dwarf_Die) dies; /* by BTF id, from 1; those past BTF's count are yet to be turned */
	struct u64map ids;   /* by the DIE's address */
};

void dwarf_to_btf_deinit(struct dwarf_to_btf *turner);

/* The id that the type of `owner` will have; 0 for void, and beyond a limit on their number. */
uint32_t dwarf_to_btf_type_of(struct dwarf_to_btf *turner, Dwarf_Die *owner);

/* Adds the types that have been asked for, and those that they lead to. Returns 0 or -ENOMEM. */
int dwarf_to_btf_finish(struct dwarf_to_btf *turner);
