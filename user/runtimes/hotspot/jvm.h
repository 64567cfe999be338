/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running JVM, and reading its memory. All that is read is hostile, and may be changing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"
#include "hytrace/hotspot.h"

bool jvm_read(const struct hy_jvm *jvm, uint64_t address, void *out, size_t size);
/* A number of `size` bytes, or 0 if it cannot be read. */
uint64_t jvm_number(const struct hy_jvm *jvm, uint64_t address, size_t size);
/* A C string, cut to fit, or "" if it cannot be read. Returns out. */
const char *jvm_text(const struct hy_jvm *jvm, uint64_t address, char *out, size_t size);

/* A number in HotSpot's compressed streams, which have the line tables and the scopes. */
uint32_t jvm_unpack(const struct hy_jvm *jvm, struct cursor *in);
