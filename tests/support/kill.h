/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kills a busy recorder, and checks all that is promised of what it leaves. */
#pragma once

#include "support/recording.h"

struct kill_round {
	const char *flags;
	unsigned int seed;    /* picks the load and the moment */
	bool trusts_a_second; /* sleeps for the promised second, rather than wait for the early
				 marks */
};

void kill_and_repair(struct kill_round round);

/* Checks that info, script and stock perf all count the same marks. Returns their owners. */
struct mark_owner *check_counts_agree(const char *path, long last_owner, long most_each);
