// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct pool {
	parallel_job_fn *run;
	void *context;
	size_t job_count;
	atomic_size_t next_job;
	atomic_uint next_worker;
	atomic_int result;
	struct error *err;
};

unsigned int parallel_workers(void)
{
	cpu_set_t allowed;

	/* It fails when the machine has more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return PARALLEL_MAX_WORKERS;
	return MIN(CPU_COUNT(&allowed), PARALLEL_MAX_WORKERS);
}

static void work(struct pool *pool, unsigned int worker)
{
	struct error err = { 0 };

	for (size_t job;
	     !pool->result && (job = atomic_fetch_add(&pool->next_job, 1)) < pool->job_count;) {
		int ret = pool->run(pool->context, worker, job, &err), none = 0;

		if (ret && atomic_compare_exchange_strong(&pool->result, &none, ret))
			*pool->err = err;
	}
}

static void *start_worker(void *argument)
{
	struct pool *pool = argument;

	work(pool, atomic_fetch_add(&pool->next_worker, 1) + 1);
	return NULL;
}

int parallel_run(unsigned int workers, size_t job_count, parallel_job_fn *run, void *context,
		 struct error *err)
{
	struct pool pool = { .run = run, .context = context, .job_count = job_count, .err = err };
	size_t wanted = MIN(MIN(workers, PARALLEL_MAX_WORKERS), job_count), started = 0;
	pthread_t threads[PARALLEL_MAX_WORKERS];

	/* A thread that cannot be made leaves its share to the others. */
	while (started + 1 < wanted &&
	       !pthread_create(&threads[started], NULL, start_worker, &pool))
		started++;
	work(&pool, 0);
	while (started)
		pthread_join(threads[--started], NULL);
	return pool.result;
}
