/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the rest of hytrace asks of a language's runtime. Each has a folder beside this file. */
#pragma once

#include "hytrace/runtime.h"
#include "runtimes/names.h"
#include "symbols/elf_image.h"

#define RUNTIME_NOTE_SIZE 320

/* What a file turns out to be. Zeros if it is no runtime. */
struct runtime_finding {
	bool is_supported;
	struct hy_runtime description; /* if so */
	char note[RUNTIME_NOTE_SIZE];  /* if not: what that means, and what to do */
};

/* A message from BPF, which came from a hostile process. */
struct runtime_request {
	const struct hy_message *message;
	struct cursor body;
	const struct hy_runtime *description; /* NULL if the message has no runtime's number */
	struct hy_runtimes *runtimes;
	struct names *names;
	void **memory; /* what the runtime keeps from one request to the next; NULL at first */
};

/* One that has loaded a runtime's library. */
struct runtime_process {
	uint32_t pid;
	uint64_t stack_start; /* of its program */
	uint64_t base;	      /* as in struct hy_message */
	struct hy_runtime description;
	uint64_t memory;	      /* the runtime's, from one call to the next; 0 at first */
	char note[RUNTIME_NOTE_SIZE]; /* as in a finding */
};

struct runtime {
	const char *object;  /* stands for the source file of a frame that has none */
	const char *unknown; /* and for its function */
	const char *library; /* the name of its file, if it has `meet` */
	/* Returns whether the file is this runtime's. */
	bool (*recognise)(struct elf_image *image, struct runtime_finding *out);
	/*
	 * Describes a process to BPF; NULL if its file tells enough. Returns -EAGAIN to be called
	 * later, and -EPERM if its memory may not be read. It may block on the target.
	 */
	int (*meet)(struct runtime_process *process, struct hy_runtimes *runtimes);
	/* Adds the entry that the message asks for, if it can be had. It may block on the target.
	 */
	void (*name_code)(struct runtime_request *request);
	/* Appends the thread's name, if it can be had. NULL if BPF never asks. It may block too. */
	void (*name_thread)(const struct runtime_request *request,
			    const struct hy_thread_question *question, struct buf *out);
	void (*forget)(void *memory); /* may be NULL if it keeps nothing */
};

/* NULL if there is no such language. */
const struct runtime *runtime_of(uint64_t language);

/* By the name of a native function: whether it is an interpreter's loop, or only passes calls on.
 */
bool runtime_is_loop(const char *function);
bool runtime_is_plumbing(const char *function);

/* Whether a mapping's path is that of a library whose processes have to be met. */
bool runtime_is_library(const char *path);

/* The file is hostile, and may change meanwhile. Any thread. */
void runtime_recognise(int fd, struct runtime_finding *out);

/*
 * For a process that has mapped the file's code from `offset` on at `address`. Fills in its base
 * and description, and returns whether it has to be met.
 */
bool runtime_locate(int fd, uint64_t address, uint64_t offset, struct runtime_process *process);

/* Reads a process's memory, which may fault a page in. Returns whether all of it could be read. */
bool runtime_peek(uint32_t tid, uint64_t address, void *out, size_t size);
