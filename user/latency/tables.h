/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's side of the tables in hytrace/latency.h. One thread at a time. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "hytrace/latency.h"

typedef VEC(struct hy_latency_entry) latency_cells;

/* What is not in the histograms, of one WHAT. */
struct latency_gaps {
	uint64_t dropped, missed; /* as in struct hy_latency_state */
	uint64_t cut_off;	  /* its thread has ended, and it never will */
	uint64_t open, oldest_open_ns;
};

/* Zero-initialized, nothing is mapped. */
struct latency_tables {
	struct hy_latency_set *sets;
	struct hy_latency_state *state;
	uint32_t cell_sets;
	uint64_t cut_off[HY_MAX_WHATS];
};

/* Returns 0 or a negative errno. Deinit it in either case. */
int latency_tables_init(struct latency_tables *tables, const struct hy_latency_config *config,
			int sets_fd, int state_fd);
void latency_tables_deinit(struct latency_tables *tables);

/* Appends the cells that BPF has filled since the last call. Returns 0 or -ENOMEM. */
int latency_tables_drain(struct latency_tables *tables, latency_cells *out);

/* Frees the spans of threads that have ended. The counts are since the start. */
void latency_tables_survey(struct latency_tables *tables, uint64_t now_ns,
			   struct latency_gaps out[HY_MAX_WHATS]);

/* BPF will send the stack of each label again. */
void latency_tables_forget_labels(struct latency_tables *tables);
