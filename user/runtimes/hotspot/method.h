/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a Java method's name, file and lines from a JVM. */
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "runtimes/names.h"

/* What BPF would read of the Method at that address. Returns false if there is none. */
bool method_read_marks(const struct hy_jvm *jvm, uint64_t method, struct hy_method_marks *out);

/* Adds it under that id, unless it no longer has these marks. Returns whether it has. */
bool method_name(const struct hy_jvm *jvm, uint64_t method, const struct hy_method_marks *marks,
		 uint64_t id, struct names *names);
