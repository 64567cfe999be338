/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that feeds one other sink after another, so that each gets a recording that reads alone.
 */
#pragma once

#include "record/core/sink.h"

struct rotor_sink;

int rotor_sink_new(unsigned int lanes, struct sink *first, struct rotor_sink **out);
void rotor_sink_free(struct rotor_sink *sink);

struct sink *rotor_sink_as_sink(struct rotor_sink *sink);

/* The rest is for the main thread. */

/* Forgets the maps and names that no later part needs. Call it several times a second. */
int rotor_sink_tidy(struct rotor_sink *sink);

/* Each lane moves to `next` at its next flush. Meanwhile the track goes to both. */
int rotor_sink_begin_turn(struct rotor_sink *sink, struct sink *next);
/* Once every lane has flushed, and the track has caught up: lets go of the earlier sink. */
void rotor_sink_end_turn(struct rotor_sink *sink);
