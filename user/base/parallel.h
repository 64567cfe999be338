/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A numbered list of jobs, shared among a few threads. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define PARALLEL_MAX_WORKERS 8

/* The CPUs that this process may use, up to PARALLEL_MAX_WORKERS. */
unsigned int parallel_workers(void);

typedef int parallel_job_fn(void *context, unsigned int worker, size_t job, struct error *err);

/*
 * Calls run for each job below job_count, from up to `workers` threads, of which the caller is
 * number 0. The first failure stops the rest, and is returned.
 */
int parallel_run(unsigned int workers, size_t job_count, parallel_job_fn *run, void *context,
		 struct error *err);
