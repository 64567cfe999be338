/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes perf.data as tools write it that a test cannot run: later perfs, simpleperf, and perf on a
 * processor with branch records. Each makes a file of that name in the pipe format, whose process 7
 * is "app".
 */
#pragma once

#include "support/test.h"

#define FOREIGN_KERNEL 0xffffffff81000000ULL

/*
 * {cpu-clock,page-faults}:S, inherited by threads 7 and 8, out of order. They have 30 and 500
 * faults, and 3,000 and 2,000 ns.
 */
void forge_perf_group(const char *path, bool overwrites);
/* The sample of period n ends with the user frames n << 12 and 0x1000, if it ought to have any. */
void forge_perf_deferred(const char *path);
/* Thread 8 waits 600 ms at 0x2000 under 0x1000, and 5 ms in all at 0x3000. */
void forge_perf_off_cpu(const char *path);
/* Twenty samples in the kernel, under 0x9000, and under that many calls from 0x1000, 0x1001... */
void forge_perf_calls(const char *path, unsigned int depth);
/* Five samples, with records between them that hytrace has no use for. */
void forge_perf_strangers(const char *path);
