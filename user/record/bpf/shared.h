/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readers and their openers share. The engine owns it, and they only borrow it. */
#pragma once

#include "record/bpf/sources.h"
#include "record/bpf/table_builder.h"
#include "record/bpf/thread_names.h"
#include "record/bpf/track.h"
#include "record/engine/ring_budget.h"

struct shared {
	const struct engine_host *host;
	const struct session_opts *opts; /* the host's */
	struct programs *programs;
	struct sources *sources;
	struct track *track;		   /* reader 0 drains it */
	struct table_builder *tables;	   /* NULL unless BPF unwinds */
	struct thread_names *thread_names; /* the same */
	struct ring_budget budget;
	enum ring_mode ring_mode; /* the user's, unless no thread can have a ring */
	uint64_t start_ns;
};
