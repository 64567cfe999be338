// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine that misses nothing: the BPF programs, the bridge, the track and the readers. */
#include <bpf/libbpf.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "sys/preemption.h"
#include "sys/privilege.h"
#include "record/bpf/bpf_threads.h"
#include "record/bpf/namer.h"
#include "record/bpf/return_probes.h"
#include "record/bpf/reader.h"
#include "record/bpf/table_builder.h"
#include "record/engine/engine.h"
#include "record/assets/kernel_code.h"

#define SEARCH_EVERY_NS (250 * NS_PER_MS)
/* How long a thread that no scan can see any more may take to reach its last switch. */
#define DYING_GRACE_NS (200 * NS_PER_MS)
/* How long a command's launch may wait for the tables of its program and C library. */
#define FIRST_TABLES_NS (15 * NS_PER_MS)
/* And an attachment for that of libjvm, without which no stack gets from the JVM to Java. */
#define JVM_TABLES_NS NS_PER_SEC

struct bpf_engine {
	struct engine base;
	struct shared shared;
	struct namer *namer; /* NULL unless BPF unwinds */
	struct reader *readers[HY_MAX_READERS];
	unsigned int reader_count;
	uint64_t scans_done;
	struct cgroup_target cgroup;
	struct cgroup_watch watch;
	uint64_t next_search_ns;
	uint32_t cgroups_gone;
};

static struct bpf_engine *engine_of(struct engine *base)
{
	return container_of(base, struct bpf_engine, base);
}

static int record_first_names(struct bpf_engine *engine, struct error *err)
{
	AUTO_BUF records = { 0 };
	int ret;

	kernel_code_add_bpf(&records);
	ret = engine->shared.opts->sink->ops->write_track(engine->shared.opts->sink, &records);
	return ret ? error_sys(err, ret, "cannot write the recording") : 0;
}

static void init_budget(struct bpf_engine *engine)
{
	const struct session_opts *opts = engine->shared.opts;
	long cpus = libbpf_num_possible_cpus();
	struct ring_limits budget = {
		.fds_reserved = engine->shared.host->fds_reserved + cpus + opts->options->readers,
	};

	vec_for_each(event, &opts->events->events) {
		if (event->kind->reach == REACH_EACH_CPU)
			budget.fds_reserved += 2 * cpus;
		else if (event->kind->reach == REACH_MACHINE)
			budget.fds_reserved += event->kind->entry_program ? 6 : 3;
	}
	if (event_list_unwinds(opts->events))
		budget.fds_reserved += TABLE_BUILDER_FDS + NAMER_FDS;
	ring_budget_init(&engine->shared.budget, opts, &budget);
}

static int start_readers(struct bpf_engine *engine, struct error *err)
{
	engine->shared.start_ns = clock_now_ns();
	for (unsigned int i = 0; i < engine->shared.opts->options->readers; i++) {
		int ret = reader_new(&engine->shared, i, &engine->readers[i], err);

		if (ret)
			return ret;
		engine->reader_count++;
	}
	sources_release_timers(engine->shared.sources);
	return 0;
}

static void sync_readers(struct engine *base)
{
	struct bpf_engine *engine = engine_of(base);

	for (unsigned int i = 0; i < engine->reader_count; i++)
		reader_sync(engine->readers[i]);
}

static void sync_all(struct engine *base)
{
	struct bpf_engine *engine = engine_of(base);

	sync_readers(base);
	if (engine->namer)
		namer_sync(engine->namer);
}

static int search_cgroup(struct bpf_engine *engine, struct error *err)
{
	int ret = cgroup_target_find(&engine->cgroup, err);

	if (!ret)
		programs_set_cgroup(engine->shared.programs, &engine->cgroup);
	engine->next_search_ns = clock_now_ns() + SEARCH_EVERY_NS;
	return ret;
}

/* Returns whether some task may have to join or leave. */
static bool review_cgroups(struct bpf_engine *engine)
{
	struct cgroup_judge *judge = engine->shared.opts->target->judge;

	engine->watch.shared = engine->shared.programs->watch;
	engine->watch.needs_scan = false;
	if (judge)
		judge->review(judge, &engine->watch);
	return engine->watch.needs_scan;
}

/* A scan is no snapshot, so it is repeated until it finds nobody new. */
static int adopt_target(struct bpf_engine *engine, struct error *err)
{
	struct hy_control *control = engine->shared.programs->control;
	uint64_t threads = 0;
	int ret;

	/* It may have been created, or removed, before BPF was there to see it. */
	if (target_is_cgroup(engine->shared.opts->target)) {
		ret = search_cgroup(engine, err);
		if (ret)
			return ret;
	}
	review_cgroups(engine);
	engine->base.start_ns = clock_now_ns();
	programs_read_counters(engine->shared.programs);
	do
		ret = programs_scan(engine->shared.programs, HY_SCAN_SEED);
	while (!ret && control->scan_changes);
	ret = ret ?: programs_find_blocked_calls(engine->shared.programs);
	if (ret)
		return error_sys(err, ret, "cannot scan the running tasks");
	sync_readers(&engine->base);
	keeper_sync(engine->shared.host->keeper, KEEPER_DESCRIBED);
	if (engine->namer)
		namer_sync(engine->namer);
	SHARED_STORE(control->attaching, 0);
	for (unsigned int i = 0; i < engine->reader_count; i++) {
		struct reader_stats stats;

		reader_get_stats(engine->readers[i], false, &stats);
		threads += stats.threads;
	}
	if (engine->shared.programs->config.scope == HY_SCOPE_FAMILY &&
	    SHARED_LOAD(control->members) <= 0 && !threads)
		return error_set(err, -ESRCH, "cannot trace the target: it has already exited");
	return 0;
}

static enum ring_mode choose_ring_mode(const struct session_opts *opts)
{
	bool has_samples = false;

	vec_for_each(event, &opts->events->events)
		has_samples |= event->kind->measure != MEASURE_USAGE &&
			       event->kind->measure != MEASURE_READINGS;
	if (!has_samples || opts->options->ring_mode == RINGS_NEVER)
		return RINGS_NEVER;
	if (preemption_can_be_suspended())
		return opts->options->ring_mode;
	notes_add(
		opts->notes,
		"all threads stay on the bridge, which records them all the same: on this kernel, rings need a real-time priority (%s)",
		privilege_has(CAP_SYS_NICE)
			? "hytrace has CAP_SYS_NICE, but its cgroup or container denies one"
			: "CAP_SYS_NICE, or `ulimit -r 99`");
	return RINGS_NEVER;
}

static int load_programs(struct bpf_engine *engine, struct error *err)
{
	const struct session_opts *opts = engine->shared.opts;
	struct programs_opts programs = {
		.target = opts->target,
		.events = opts->events,
		.options = opts->options,
		.notes = opts->notes,
		.smallest_ring = engine->shared.ring_mode == RINGS_NEVER
					 ? 0
					 : engine->shared.budget.smallest,
	};

	return programs_new(&programs, &engine->shared.programs, err);
}

static int start_tables(struct bpf_engine *engine, struct error *err)
{
	const struct shared *shared = &engine->shared;
	int ret;

	if (!shared->programs->config.slab_size)
		return 0;
	ret = namer_new(&shared->programs->tables, shared->opts, &engine->namer)
		      ?: table_builder_new(&shared->programs->tables, shared->opts->target->program,
					   shared->opts->notes, &engine->shared.tables);
	if (ret)
		return error_sys(err, ret, "cannot start building unwind tables");
	engine->shared.thread_names = namer_thread_names(engine->namer);
	keeper_offer_files(shared->host->keeper, table_builder_offer, engine->shared.tables);
	keeper_offer_processes(shared->host->keeper, namer_meet, engine->namer);
	return 0;
}

static int start(struct engine *base, struct error *err)
{
	struct bpf_engine *engine = engine_of(base);
	const struct session_opts *opts = engine->shared.opts;
	int ret;

	engine->shared.ring_mode = choose_ring_mode(opts);
	init_budget(engine);
	ret = load_programs(engine, err) ?: start_tables(engine, err);
	if (ret)
		return ret;
	engine->shared.programs->control->attaching = 1;
	engine->shared.programs->control->paused_ns =
		opts->options->starts_disabled ? clock_now_ns() : 0;
	engine->cgroup = opts->target->cgroup;
	if (target_is_cgroup(opts->target))
		programs_set_cgroup(engine->shared.programs, &engine->cgroup);
	ret = sources_new(engine->shared.programs, opts->events, &engine->shared.sources, err);
	ret = ret
		      ?: track_new(engine->shared.host, engine->shared.programs,
				   &engine->shared.track, err);
	ret = ret ?: record_first_names(engine, err);
	ret = ret ?: programs_attach(engine->shared.programs, err);
	ret = ret ?: start_readers(engine, err);
	ret = ret ?: adopt_target(engine, err);
	if (!ret && engine->shared.tables && opts->target->program)
		table_builder_await(engine->shared.tables, FIRST_TABLES_NS);
	else if (!ret && engine->namer && namer_has_met(engine->namer))
		table_builder_await(engine->shared.tables, JVM_TABLES_NS);
	return ret;
}

/* BPF cannot know a container by a name that only its runtime has. */
static void await_container(struct bpf_engine *engine)
{
	struct hy_control *control = engine->shared.programs->control;
	struct error ignored;

	if (engine->cgroup.path || !target_is_cgroup(engine->shared.opts->target) ||
	    SHARED_LOAD(control->cgroup_id) || clock_now_ns() < engine->next_search_ns ||
	    search_cgroup(engine, &ignored) || !engine->cgroup.id || SHARED_LOAD(control->members))
		return;
	if (!programs_scan(engine->shared.programs, HY_SCAN_REPAIR) && control->scan_changes)
		notes_add(
			engine->shared.opts->notes,
			"the container was found by its name only after it had started; to catch all of it, create it first or give its id");
}

/* Returns whether to go on. */
static bool outlive_cgroup(struct bpf_engine *engine)
{
	uint32_t gone = SHARED_LOAD(engine->shared.programs->control->cgroup_gone);

	if (gone == engine->cgroups_gone || !engine->cgroup.follows_restarts)
		return gone == engine->cgroups_gone;
	engine->cgroups_gone = gone;
	cgroup_target_forget(&engine->cgroup);
	log_info("the target has stopped; waiting for it to start again");
	return true;
}

static void renew_cpu(struct engine *base, int cpu)
{
	struct bpf_engine *engine = engine_of(base);
	int ret = sources_renew_cpu(engine->shared.sources, cpu);

	if (ret)
		notes_add(engine->shared.opts->notes,
			  "CPU %d has come online, but cannot be sampled: %s", cpu,
			  strerrordesc_np(-ret));
	track_renew_cpu(engine->shared.track, cpu);
	reader_sync(engine->readers[0]);
}

static bool poll_target(struct engine *base)
{
	struct bpf_engine *engine = engine_of(base);
	struct hy_control *control = engine->shared.programs->control;
	uint64_t scans_wanted = SHARED_LOAD(control->scans_wanted);

	if (review_cgroups(engine))
		engine->scans_done = UINT64_MAX;
	if (scans_wanted != engine->scans_done &&
	    !programs_scan(engine->shared.programs, HY_SCAN_REPAIR) && !control->scan_changes)
		engine->scans_done = scans_wanted;
	await_container(engine);
	/* The process may be gone already, and then only the track tells of its files. */
	if (engine->shared.tables && table_builder_poll(engine->shared.tables))
		reader_sync(engine->readers[0]);
	return_probes_note_limits(control, engine->shared.opts->notes);
	if (SHARED_LOAD(control->invisible) &&
	    engine->shared.programs->config.scope != HY_SCOPE_ALL)
		notes_add(
			engine->shared.opts->notes,
			"some of the cgroup's tasks are outside hytrace's PID namespace, and are not traced");
	if (!outlive_cgroup(engine))
		return false;
	return engine->shared.programs->config.scope != HY_SCOPE_FAMILY ||
	       SHARED_LOAD(control->members) > 0;
}

/* The last sync has the readers start or stop the timers. */
static void set_enabled(struct engine *base, bool enabled)
{
	struct bpf_engine *engine = engine_of(base);
	struct hy_control *control = engine->shared.programs->control;

	if (enabled == !control->paused_ns)
		return;
	/* This keeps an off-CPU interval from spanning the change. */
	if (engine->shared.programs->config.off_cpu)
		programs_scan(engine->shared.programs, HY_SCAN_REPORT);
	SHARED_STORE(control->paused_ns, enabled ? 0 : clock_now_ns());
	sync_readers(&engine->base);
}

static bool take_trigger(struct engine *base)
{
	return __atomic_exchange_n(&engine_of(base)->shared.programs->control->triggered, 0,
				   __ATOMIC_SEQ_CST);
}

static uint64_t collect(struct engine *base)
{
	struct bpf_engine *engine = engine_of(base);
	uint64_t until_ns;

	programs_read_counters(engine->shared.programs);
	programs_scan(engine->shared.programs, HY_SCAN_REPORT);
	until_ns = clock_now_ns();
	sync_all(base);
	return until_ns;
}

static void end_members(struct bpf_engine *engine)
{
	struct hy_control *control = engine->shared.programs->control;
	uint64_t now_ns = clock_now_ns();
	uint64_t skipped =
		programs_skipped_hits(engine->shared.programs, engine->shared.opts->events);

	if (skipped)
		notes_add(engine->shared.opts->notes,
			  "the kernel skipped %" PRIu64
			  " hits, of any task, that came while another BPF program was running",
			  skipped);
	programs_read_counters(engine->shared.programs);
	SHARED_STORE(control->closed, 1);
	SHARED_STORE(control->paused_ns, control->paused_ns ?: now_ns);
	return_probes_note_limits(control, engine->shared.opts->notes);
	if (SHARED_LOAD(control->unjudged_hits))
		notes_add(
			engine->shared.opts->notes,
			"%" PRIu64
			" hits were left out because their filter needs a field that could not be read: a NULL was on the way, or a page was not in memory",
			(uint64_t)SHARED_LOAD(control->unjudged_hits));
	return_probes_note_unjudged(control, engine->shared.opts->notes);
	while (SHARED_LOAD(control->members) > 0 &&
	       !programs_scan(engine->shared.programs, HY_SCAN_FINISH)) {
		if (control->scan_members)
			now_ns = clock_now_ns();
		else if (clock_now_ns() > now_ns + DYING_GRACE_NS)
			break;
		sync_readers(&engine->base);
	}
}

static void stop(struct engine *base)
{
	struct bpf_engine *engine = engine_of(base);

	/* So that the threads' last rows have their names. */
	if (engine->namer)
		namer_sync(engine->namer);
	if (engine->reader_count == engine->shared.opts->options->readers)
		end_members(engine);
	base->end_ns = clock_now_ns();
	keeper_offer_files(engine->shared.host->keeper, NULL, NULL);
	keeper_offer_processes(engine->shared.host->keeper, NULL, NULL);
	for (unsigned int i = 0; i < engine->reader_count; i++)
		reader_stop(engine->readers[i]);
	table_builder_free(TAKE(engine->shared.tables));
	namer_free(TAKE(engine->namer));
}

static void destroy(struct engine *base)
{
	struct bpf_engine *engine = engine_of(base);

	for (unsigned int i = 0; i < engine->reader_count; i++)
		reader_free(engine->readers[i]);
	track_free(engine->shared.track);
	sources_free(engine->shared.sources);
	programs_free(engine->shared.programs);
	free(engine);
}

static void get_reader_stats(struct engine *base, unsigned int index, bool take_peaks,
			     struct reader_stats *out)
{
	reader_get_stats(engine_of(base)->readers[index], take_peaks, out);
}

static void get_losses(struct engine *base, struct session_totals *out)
{
	struct bpf_engine *engine = engine_of(base);
	const struct hy_control *control = engine->shared.programs->control;

	out->lost_unplaced = SHARED_LOAD(control->lost_unplaced);
	out->lost_returns = SHARED_LOAD(control->lost_returns);
	out->lost_track = track_lost(engine->shared.track);
	out->lost_notices = SHARED_LOAD(control->lost_notices);
	out->missed_threads = SHARED_LOAD(control->missed_threads);
}

static int map_fd(const struct engine *base, const char *name)
{
	return programs_map_fd(container_of(base, struct bpf_engine, base)->shared.programs, name);
}

struct engine *bpf_engine_new(const struct engine_host *host)
{
	static const struct engine_ops ops = {
		.start = start,
		.stop = stop,
		.free = destroy,
		.poll = poll_target,
		.renew_cpu = renew_cpu,
		.set_enabled = set_enabled,
		.take_trigger = take_trigger,
		.sync = sync_all,
		.collect = collect,
		.get_reader_stats = get_reader_stats,
		.map_fd = map_fd,
		.get_losses = get_losses,
	};
	struct bpf_engine *engine = malloc(sizeof(*engine));

	if (!engine)
		return NULL;
	*engine = (struct bpf_engine){ .base.ops = &ops,
				       .shared = { .host = host, .opts = &host->opts } };
	return &engine->base;
}
