/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `record --print`: events on stdout as they happen. */
#pragma once

#include "base/clock.h"
#include "cli/tracer.h"

struct live_print;

/* Borrows tracer and dir. Wraps *sink, and puts the wrapper in its place. */
int live_print_new(const struct tracer *tracer, const struct output_dir *dir, struct sink **sink,
		   struct live_print **out, struct error *err);

/* These do nothing with NULL. Start it once the session is attached; free the session first. */
int live_print_start(struct live_print *print, struct error *err);
void live_print_free(struct live_print *print);
/* Once the session has stopped: prints the rest, and says what it could not print. */
void live_print_finish(struct live_print *print);

/* Whether a status line on stderr would run into the events. */
bool live_print_hides_status(const struct live_print *print);

/* Waits for a spool, until it has stalled for that long or the user sends another signal to stop.
 */
struct spool;
#define LIVE_PATIENCE_NS (2 * NS_PER_SEC)
void live_drain(struct spool *spool, uint64_t patience_ns);
