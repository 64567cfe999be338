/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between the two formats of script: what an event means, given those before it. */
#pragma once

#include "output/text/script.h"

struct script_notes {
	bool is_syscall, is_wait;
	struct syscall_end syscall;
	const struct call_news *news; /* of a signal or an end under --syscalls; else NULL */
	struct wait wait;
	int fatal_signal;	 /* of an exit; 0 if none is known */
	const struct wake *wake; /* if it is a wake-up */
};

/* Once for each event. Returns 0 or -ENOMEM. */
int script_take_notes(const struct script *script, struct resolver *resolver,
		      struct trace_event *event, struct script_notes *out);

/* The text after the event's name, if the notes have any. Returns whether they did. */
bool script_write_notes(const struct script *script, struct resolver *resolver,
			const struct decoded_record *record, const struct script_notes *notes);
