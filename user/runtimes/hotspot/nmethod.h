/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which methods, inlined into each other, are at a place in compiled code. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "runtimes/names.h"

/* Adds the place and its methods, unless the nmethod has gone. */
void nmethod_name_place(const struct hy_jvm *jvm, const struct hy_jvm_message *place, uint64_t id,
			struct names *names);
