/* SPDX-License-Identifier: GPL-2.0-or-later */
/* C++ and Rust names as their programmers wrote them, without hashes. */
#pragma once

#include "base/buf.h"

#define DEMANGLE_MAX_SIZE MIB

enum demangle_form {
	DEMANGLE_BARE,
	DEMANGLE_WITH_PARAMETERS,
};

/*
 * Returns the text of room, which it replaces, or name itself if that is not mangled or would take
 * more than limit. A suffix from "@" on is kept.
 */
const char *demangle(const char *name, enum demangle_form form, size_t limit, struct buf *room);

/* Whether it is mangled by the rules of C++, and is not Rust's. */
bool demangle_is_cxx(const char *name);
