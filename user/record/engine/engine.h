/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of a session that follows the target and takes its samples: with BPF, or without. */
#pragma once

#include "base/clock.h"
#include "record/assets/keeper.h"
#include "record/core/options.h"
#include "record/core/reader_stats.h"
#include "record/core/target.h"
#include "record/events/event.h"

/* For the readers of both engines: how often they flush, and their priority. */
#define READER_TICK_NS (100 * NS_PER_MS)
#define READER_NICE (-20)

/* What a session lends to its engine. */
struct engine_host {
	struct session_opts opts;
	struct keeper *keeper;
	int attention_fd;  /* an eventfd: the target is gone, or a reader has failed */
	long fds_reserved; /* for all but the engine's events */
};

struct engine;

/* Those named as in session.h do the engine's share of that. */
struct engine_ops {
	/* Whether or not it succeeds, it is followed by stop() and free(). */
	int (*start)(struct engine *engine, struct error *err);
	void (*stop)(struct engine *engine);
	void (*free)(struct engine *engine);
	/* Returns whether any of the target is left, or may yet come. */
	bool (*poll)(struct engine *engine);
	void (*renew_cpu)(struct engine *engine, int cpu);
	void (*set_enabled)(struct engine *engine, bool enabled);
	bool (*take_trigger)(struct engine *engine);
	void (*sync)(struct engine *engine);
	uint64_t (*collect)(struct engine *engine);
	void (*get_reader_stats)(struct engine *engine, unsigned int index, bool take_peaks,
				 struct reader_stats *out);
	int (*map_fd)(const struct engine *engine, const char *name); /* NULL without BPF */
	/* Fills in the losses that no reader counts. */
	void (*get_losses)(struct engine *engine, struct session_totals *out);
};

struct engine {
	const struct engine_ops *ops;
	uint64_t start_ns, end_ns; /* of tracing */
};

/* Both borrow the host, and return NULL if memory has run out. */
struct engine *bpf_engine_new(const struct engine_host *host);
struct engine *plain_engine_new(const struct engine_host *host);
