/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flags that choose system calls, and how much of each is read. */
#pragma once

#include "cli/trace_flags.h"

/* Each applies to a struct trace_settings. The first is `trace`'s, and the second `record`'s. */
extern const struct flag trace_call_flags[], record_call_flags[];

/* Turns the decoding of calls on, for all of them unless a flag has chosen. */
void call_flags_enable(struct trace_settings *settings);
