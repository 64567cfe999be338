/* SPDX-License-Identifier: GPL-2.0-or-later */
/* C++ and Rust names as their programmers wrote them, without parameter lists or hashes. */
#pragma once

#define DEMANGLE_SIZE 8192

/*
 * Returns out, or name itself if it is not mangled or would not fit. A suffix from "@" on is kept.
 */
const char *demangle(const char *name, char out[DEMANGLE_SIZE]);
