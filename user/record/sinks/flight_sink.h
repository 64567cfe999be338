/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flight recorder's sink: it keeps each thread's recent past in memory, and writes nothing. */
#pragma once

#include "record/core/sink.h"

struct flight_sink;

/* It takes at most twice history_bytes, the second half only while a snapshot is being written. */
int flight_sink_new(unsigned int lanes, uint64_t history_bytes, struct flight_sink **out);
void flight_sink_free(struct flight_sink *sink);

struct sink *flight_sink_as_sink(struct flight_sink *sink);

/*
 * Writes what it holds, up to a time, to lane 0 of another sink, while the readers go on. Adds that
 * up in `written`.
 */
int flight_sink_dump(struct flight_sink *sink, uint64_t until_ns, struct sink *to,
		     struct tally *written);
