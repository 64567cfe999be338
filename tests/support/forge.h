/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a recording from code, as hytrace.data, so that a test of the readers needs no root. */
#pragma once

#include "base/buf.h"
#include "hytrace/stack_end.h"
#include "perfdata/synth.h"
#include "support/test.h"

/* Every forged recording has these events. */
enum forged_event {
	FORGED_CLOCK,
	FORGED_FAULTS,
	FORGED_ENTER_LSEEK, /* raw: struct forged_syscall, with fd, offset and whence */
	FORGED_EXIT_LSEEK,  /* the same, with the result */
	FORGED_RAW_ENTER,
	FORGED_RAW_EXIT,
	FORGED_OFF_CPU,
	FORGED_WAKER,
	FORGED_UNWOUND, /* only after forge_begin_unwound() */
};

#define FORGED_COPY_SIZE 1024
#define FORGED_CODE 0x7f0000000000ULL
#define FORGED_KERNEL 0xffffffff81000000ULL
/* A return address in the nth function of forge_process(), or of forge_kernel(). */
#define USER(n) (FORGED_CODE + 0x100ULL * (n) + 8)
#define KERNEL(n) (FORGED_KERNEL + 0x100ULL * (n) + 8)
#define STACK(...) ((const uint64_t[]){ __VA_ARGS__, 0 })
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct forged_syscall {
	uint64_t common;
	int64_t number, values[6];
};

struct forged_waker {
	uint64_t common;
	uint32_t wakee_tid, pid, tid, in_target;
	char comm[16];
};

struct forged_sample {
	enum forged_event event;
	uint32_t pid, tid; /* tid is pid if it is 0 */
	uint32_t cpu;
	uint64_t time, period, address; /* period is 1 if it is 0 */
	const uint64_t *stack;		/* innermost first, up to a 0; may be NULL */
	const void *raw;
	uint32_t raw_size;

	/* Of FORGED_UNWOUND. It has registers only if pc is not 0. */
	enum hy_stack_end end;
	uint64_t pc, sp, fp;
	const void *copy;
	uint32_t copy_size;
};

/* Records gather here, in any order, until forge_file(). */
extern struct buf forged;

/* Makes the directory, with a header and a manifest. */
void forge_begin(bool has_off_cpu);
/* The same with all events. The last is as `--call-graph auto` makes them. */
void forge_begin_unwound(void);
/* Moves the records so far into data.NAME. */
void forge_file(const char *name);

void forge_sample(struct forged_sample sample);
#define SAMPLE(...) forge_sample((struct forged_sample){ __VA_ARGS__ })
#define RAW(type, ...) .raw = &(struct type){ 0, __VA_ARGS__ }, .raw_size = sizeof(struct type)

struct synth_trailer *forge_at(uint32_t pid, uint32_t tid, uint64_t time);
/*
 * Maps 256 MiB of path, from its start. The file of build_id_of may be another, or NULL for none.
 */
void forge_map(uint32_t pid, uint64_t time, uint64_t start, const char *path,
	       const char *build_id_of);
/* A process whose generated code has these names. */
void forge_process(uint32_t pid, const char *comm, const char *const *names);
void forge_kernel(const char *const *names);
/* Adds a row to the thread table, for a thread that switched 100 times. */
void forge_life(uint32_t pid, uint32_t tid, const char *comm, uint64_t start, uint64_t end,
		uint64_t cpu_ns);

/* What a Python expression gives for `it`, the list of the JSON lines that command prints. */
char *json_query(const char *command, const char *expression);
