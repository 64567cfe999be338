/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes a recording whole after its recorder was killed or its files were cut. Each step leaves it
 * readable, and it counts as unfinished until the last, so a repair can itself be killed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/warnings.h"

struct repair_result {
	bool was_whole; /* nothing was changed */
	uint64_t threads, samples, lost;
	uint64_t cut_files, cut_bytes;
	struct warnings lacks; /* what is gone for good; the recording now has notes of it */
};

/*
 * Follows no symlink from path's last name on. -EBUSY while the recording is being written. Deinit
 * out->lacks even on failure.
 */
int repair_recording(const char *path, struct repair_result *out, struct error *err);
