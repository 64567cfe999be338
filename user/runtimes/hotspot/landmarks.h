/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where in its source compiled x86-64 code was interrupted. HotSpot notes that only where it can
 * stop a thread: at calls and polls. The nearest note in memory is often of quite another method.
 * So this follows the code to the landmarks on either side: those instructions, and the checks that
 * lead straight to a call when they fail.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Such a note. They are in order. */
struct pc_desc {
	int32_t offset; /* in the code; for a call, of what follows it */
	uint32_t scope; /* an offset in the nmethod's scopes, or 0 */
	uint32_t objects, flags;
};

/* An instruction that faults on a null pointer, and where the code then goes on. */
struct null_check {
	uint32_t offset, handler;
};

/* All of it is hostile. */
struct compiled_code {
	const uint8_t *bytes;
	size_t size;
	const struct pc_desc *descs;
	size_t desc_count;
	const struct null_check *checks;
	size_t check_count;
};

/* Their scopes; 0 where there is none. */
struct landmarks {
	uint32_t before, after;
};

/* The first at that offset or later. NULL if there is none. */
const struct pc_desc *landmarks_next_desc(const struct compiled_code *code, uint32_t offset);

struct landmarks landmarks_around(const struct compiled_code *code, uint32_t offset);
