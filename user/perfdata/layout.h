/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names and constants of a recording directory. docs/format.md describes them. */
#pragma once

#define RECORDING_FORMAT_VERSION 1
#define RECORDING_DEFAULT_PATH "hytrace.data"
#define RECORDING_PERF_PATH "perf.data" /* which is read if there is none of that name */

#define RECORDING_HEADER "data"
#define RECORDING_DATA_PREFIX "data."
#define RECORDING_TRACK "data.track"
#define RECORDING_KCORE_DIR "kcore_dir"
#define RECORDING_KALLSYMS "kallsyms" /* in RECORDING_KCORE_DIR */
#define RECORDING_BUILDID_DIR "buildid"
#define RECORDING_VDSO_ID "vdso-id" /* there, in a pack whose records have none */
#define RECORDING_OWN_DIR "hytrace"

/* In RECORDING_OWN_DIR. */
#define RECORDING_MANIFEST "manifest.json"
#define RECORDING_THREADS "threads"
#define RECORDING_NAMES "names"
#define RECORDING_JIT_DIR "jit" /* perf-<pid>.map, by the pid that the recording uses */

/* Of the formats that hytrace makes up: far above the ids that a kernel gives out. */
#define MADE_UP_FIRST_ID 0xe000
/* Types of a kernel function's result. In the second, only the last 4,095 values are negative. */
#define PROBE_ERRNO_TYPE "errno_t"
#define PROBE_ERROR_POINTER_TYPE "err_ptr_t"
#define PROBE_UNREAD_FIELD "__unread"

#define OFF_CPU_EVENT_NAME "offcpu-time"
#define OFF_CPU_WAKER_EVENT_NAME "hytrace:waker"
/* In the ADDR of an off-CPU sample. */
#define OFF_CPU_RUNNABLE_NS_MASK ((1ULL << 56) - 1)
#define OFF_CPU_THROTTLED (1ULL << 60)
#define OFF_CPU_UNENDED (1ULL << 61)
#define OFF_CPU_SUMMED (1ULL << 62)
#define OFF_CPU_PREEMPTED (1ULL << 63)
