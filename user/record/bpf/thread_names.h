/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names that a runtime has for threads, in the place of the kernel's. Any thread. */
#pragma once

#include "hytrace/runtime.h"
#include "record/core/sink.h"

struct thread_names;

/* Borrows the sink, until thread_names_cut(). NULL when out of memory. */
struct thread_names *thread_names_new(struct sink *sink);
void thread_names_cut(struct thread_names *names);
void thread_names_free(struct thread_names *names);

/* If that is news, renames the thread in the track from the time of the question on. */
void thread_names_set(struct thread_names *names, const struct hy_message *message,
		      const struct hy_thread_question *question, const char *name);

/* Renames a row that has the kernel's name. */
void thread_names_apply(struct thread_names *names, struct thread_row *row);
