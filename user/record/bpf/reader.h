/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reader thread. It owns the threads that BPF deals to it: it drains its BPF ringbuf and their
 * rings into their batches, and gives those to the sink.
 */
#pragma once

#include "record/bpf/shared.h"

struct reader;

/* Starts the thread. */
int reader_new(struct shared *shared, unsigned int index, struct reader **out, struct error *err);
/* Drains everything, ends the threads that are left, and joins the thread. */
void reader_stop(struct reader *reader);
void reader_free(struct reader *reader);

/* Returns once all that happened before the call has gone to the sink. */
void reader_sync(struct reader *reader);

/* As of the reader's last tick. */
void reader_get_stats(struct reader *reader, bool take_peaks, struct reader_stats *out);
