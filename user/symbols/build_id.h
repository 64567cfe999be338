/* SPDX-License-Identifier: GPL-2.0-or-later */
/* GNU build ids, read from files and notes that may be hostile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_TEXT_SIZE 41

struct build_id {
	uint8_t size;	   /* 0 if there is none */
	uint8_t bytes[20]; /* zero past size; a longer id is cut, as perf cuts it */
};

/*
 * Uses pread only, and reads a bounded amount. Returns -ENOENT for an ELF file without a build id,
 * and -ENOEXEC if it is not an ELF file of this byte order.
 */
int build_id_read_fd(int fd, struct build_id *out);

/* notes is the content of a note segment, or of /sys/kernel/notes. Returns 0 or -ENOENT. */
int build_id_from_notes(const void *notes, size_t size, struct build_id *out);

/* That of the running kernel; empty if it has none. */
void build_id_of_kernel(struct build_id *out);

/* Lower-case hex. Returns out. */
char *build_id_format(const struct build_id *id, char out[BUILD_ID_TEXT_SIZE]);

/* Padding does not count, since old versions of perf store every id as 20 bytes. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
