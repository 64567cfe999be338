/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pprof's Profile message. The fields of a message may come in any order, so each string, function
 * and location is written when it is first needed. Frames and objects are known by their addresses.
 */
#pragma once

#include "analysis/code/frame.h"
#include "base/buf.h"
#include "base/intern.h"

struct pprof {
	/* Whole fields of the Profile. The caller may take them at any time, and checks `failed`.
	 */
	struct buf pending;
	bool has_inlines;

	struct buf sample, location; /* under construction, while what they name goes to pending */
	struct intern strings, functions, locations; /* each value is an id, from 1 */
	struct intern mappings;			     /* by object */
};

void pprof_init(struct pprof *pprof);
void pprof_deinit(struct pprof *pprof);

/* The first column counts samples. */
void pprof_add_column(struct pprof *pprof, const char *type, const char *unit);
void pprof_set_default(struct pprof *pprof, const char *type, const char *unit, uint64_t period);
/* wall_ns is 0 if it is not known. */
void pprof_set_time(struct pprof *pprof, uint64_t wall_ns, uint64_t duration_ns);
void pprof_add_comment(struct pprof *pprof, const char *text);

/* The innermost frame comes first. */
void pprof_begin_sample(struct pprof *pprof, const struct frame *const *frames, size_t depth,
			const uint64_t *values, size_t columns);
/* Both as text, since fleet stores index no other kind of label. */
void pprof_add_label(struct pprof *pprof, const char *key, const char *text);
void pprof_add_id_label(struct pprof *pprof, const char *key, uint32_t id);
void pprof_end_sample(struct pprof *pprof);

/* After the last sample. */
void pprof_finish(struct pprof *pprof);
