/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which methods, inlined into each other, are at a place in compiled code. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "runtimes/names.h"

/* The ids of methods, which take nine reads each. They hold while the nmethod that has them lasts.
 */
struct inlined_ids {
	struct inlined_id {
		uint64_t key, id;
	} recent[4096];
};

/* Adds the place and its methods, unless the nmethod has gone. */
void nmethod_name_place(const struct hy_jvm *jvm, const struct hy_jvm_message *place, uint64_t id,
			struct inlined_ids *known, struct names *names);
