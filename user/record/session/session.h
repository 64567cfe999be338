/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One tracing session: an engine that follows the target, and the keepers, feeding a sink. */
#pragma once

#include "record/core/options.h"
#include "record/core/reader_stats.h"
#include "record/session/fallback.h"

struct session;

/* On success the target is being traced and, with BPF, nothing more of it can be missed. */
int session_new(const struct session_opts *opts, struct session **out, struct error *err);
void session_free(struct session *session);

/* Readable when session_poll() may have news. */
int session_fd(const struct session *session);

/* With BPF: the map that has this name in bpf/. */
int session_map_fd(const struct session *session, const char *name);

/*
 * Upkeep, to be called a few times a second. Returns false once the target is gone or the sink has
 * failed.
 */
bool session_poll(struct session *session);

/* While it is disabled, threads are followed but not sampled. */
void session_set_enabled(struct session *session, bool enabled);

/* Whether a trigger has fired since the last call. */
bool session_take_trigger(struct session *session);

/* Returns once every reader has flushed. */
void session_sync(struct session *session);
/*
 * The same, with every row brought up to date. Returns the time up
 * to which the sink then has everything.
 */
uint64_t session_collect(struct session *session);
/* Returns once the symbols, binaries and JIT maps so far are in the directory. */
void session_save_assets(struct session *session);

/* Ends tracing. All that was traced has then gone to the sink. */
void session_stop(struct session *session);

void session_get_totals(struct session *session, struct session_totals *out);
/* The flags that would keep samples from being lost, for the buffers that this session has. */
const char *session_loss_remedy(const struct session *session, const struct session_totals *totals);
/* Adds the losses, notes and containers. */
int session_describe(struct session *session, struct manifest *manifest);
/* As of that reader's last tick. */
void session_get_reader_stats(struct session *session, unsigned int index, bool take_peaks,
			      struct reader_stats *out);
