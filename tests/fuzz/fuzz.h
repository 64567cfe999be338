/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the fuzz targets share. Each NAME_target.c is linked with engine.c for libFuzzer, and with
 * replay.c in ordinary builds. The first byte of an input picks what the rest is given to.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/error.h"

/* Each target defines these. data is followed by a NUL, and may be changed. */
void target_prepare(void);
void target_run(char mode, char *data, size_t size);

/* Moves to a scratch directory, which stands for the root of every path that hytrace reads. */
void fuzz_begin(void);
void fuzz_end(void);
/* Also aborts if the input leaks a descriptor, or takes more than a few seconds of CPU time. */
void fuzz_one(const void *input, size_t size);

/* While it is set, every file in /proc reads as this. */
extern const struct buf *fuzz_proc_text;

/* Makes the directories that lead to it, too. */
void fuzz_write(const char *path, const void *data, size_t size);
/* What has gone to stdout since the last call. */
void fuzz_take_output(struct buf *out);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Defines what hytrace's calls of a function reach instead of it; fuzz.mk finds these. */
#define WRAP(type, name, ...)                                   \
	type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
	type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
	type wrap_##name(__VA_ARGS__)
