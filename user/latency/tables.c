// SPDX-License-Identifier: GPL-2.0-or-later
#include "latency/tables.h"

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/macros.h"

static size_t size_of_sets(const struct latency_tables *tables)
{
	return HY_LATENCY_SETS(tables->cell_sets) * sizeof(*tables->sets);
}

int latency_tables_init(struct latency_tables *tables, const struct hy_latency_config *config,
			int sets_fd, int state_fd)
{
	*tables = (struct latency_tables){ .cell_sets = config->cell_sets };
	tables->sets = io_map_shared(sets_fd, size_of_sets(tables));
	tables->state = tables->sets ? io_map_shared(state_fd, sizeof(*tables->state)) : NULL;
	return tables->state ? 0 : -errno;
}

void latency_tables_deinit(struct latency_tables *tables)
{
	if (tables->sets)
		munmap(tables->sets, size_of_sets(tables));
	if (tables->state)
		munmap(tables->state, sizeof(*tables->state));
}

/* Returns the half that no program is adding to any more. */
static uint32_t change_half(struct hy_latency_state *state)
{
	uint32_t half = state->half;

	/* A full barrier: a writer that is not seen below has yet to read the half. */
	__atomic_exchange_n(&state->half, !half, __ATOMIC_SEQ_CST);
	for (size_t i = 0; i < HY_WRITER_LINES; i++)
		while (__atomic_load_n(&state->writers[i].count, __ATOMIC_SEQ_CST))
			sched_yield();
	return half;
}

int latency_tables_drain(struct latency_tables *tables, latency_cells *out)
{
	struct hy_latency_set *set = tables->sets + HY_OPEN_SETS +
				     (size_t)change_half(tables->state) * tables->cell_sets;

	for (uint32_t left = tables->cell_sets; left--; set++) {
		for (size_t way = 0; way < HY_WAYS; way++) {
			struct hy_latency_entry *cell = &set->entries[way];

			if (!set->tags[way])
				continue;
			if (vec_push(out, *cell))
				return -ENOMEM;
			cell->count = cell->sum_ns = cell->max_ns = 0;
			set->tags[way] = set->claims[way] = 0;
		}
	}
	return 0;
}

static void survey_span(struct latency_tables *tables, struct hy_latency_set *set, size_t way,
			uint64_t now_ns, struct latency_gaps *gaps)
{
	__u64 tag = __atomic_load_n(&set->tags[way], __ATOMIC_ACQUIRE);
	const volatile struct hy_latency_entry *span = &set->entries[way];
	uint64_t start_ns = tag ? span->start_ns : 0, owner = tag ? span->owner : 0;
	size_t what = tag ? span->key.what % HY_MAX_WHATS : 0;

	if (owner && kill(owner, 0) && errno == ESRCH) {
		/* The entry may have been freed, and taken again, since it was read. */
		if (!__atomic_compare_exchange_n(&set->tags[way], &tag, 0, false, __ATOMIC_SEQ_CST,
						 __ATOMIC_SEQ_CST))
			return;
		__atomic_fetch_sub(&set->claims[way], 1, __ATOMIC_RELEASE);
		tables->cut_off[what] += !!start_ns;
	} else if (start_ns && start_ns < now_ns) {
		gaps[what].open++;
		gaps[what].oldest_open_ns = MAX(gaps[what].oldest_open_ns, now_ns - start_ns);
	}
}

void latency_tables_survey(struct latency_tables *tables, uint64_t now_ns,
			   struct latency_gaps out[HY_MAX_WHATS])
{
	const volatile struct hy_latency_state *state = tables->state;

	for (size_t i = 0; i < HY_MAX_WHATS; i++)
		out[i] = (struct latency_gaps){ .dropped = state->losses[i].dropped,
						.missed = state->losses[i].missed };
	for (size_t i = 0; i < (size_t)HY_OPEN_SETS * HY_WAYS; i++)
		survey_span(tables, &tables->sets[i / HY_WAYS], i % HY_WAYS, now_ns, out);
	for (size_t i = 0; i < HY_MAX_WHATS; i++)
		out[i].cut_off = tables->cut_off[i];
}

void latency_tables_forget_labels(struct latency_tables *tables)
{
	for (size_t i = 0; i < HY_SENT_LABELS; i++)
		__atomic_store_n(&tables->state->sent_labels[i], 0, __ATOMIC_RELAXED);
}
