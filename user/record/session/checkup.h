/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds out what tracing this process may do on this machine, by trying where that is harmless. */
#pragma once

#include "base/error.h"

enum checkup_verdict {
	CHECKUP_OK,
	CHECKUP_LIMITED, /* an extra is missing, but no thread or event of the target is */
	CHECKUP_NO_BPF,	 /* only perf events are left, which can miss the start of a thread */
	CHECKUP_FAILED,
};

struct checkup {
	const char *topic;
	/* The message says what was found, and the hint what to do about a lack. */
	enum checkup_verdict (*run)(struct error *finding);
};

/* Ends with an entry that has no topic. Raises the soft limits, as a recorder does. */
extern const struct checkup checkups[];
