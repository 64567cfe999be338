/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the kernel's symbols and maps in a recording, on a thread of its own. */
#pragma once

#include "record/assets/kernel_code.h"
#include "record/disk/output_dir.h"
#include "record/core/sink.h"

/* Zero-initialized, it has not started. */
struct kernel_keeper {
	/* Set by the caller, and borrowed. dir may be NULL. */
	struct sink *sink;
	const struct output_dir *dir;
	struct notes *notes;

	pthread_t thread;
	bool has_started, is_running;
	int error;
	struct kernel_modules first_modules;
	struct buf first_module_symbols;
};

int kernel_keeper_start(struct kernel_keeper *keeper);
/* Waits until the symbols from the start are kept. */
void kernel_keeper_sync(struct kernel_keeper *keeper);
/* The same, and adds the modules that have been loaded since. Returns the sink's failure. */
int kernel_keeper_finish(struct kernel_keeper *keeper);
void kernel_keeper_deinit(struct kernel_keeper *keeper);
