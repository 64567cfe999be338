// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/session.h"

#include <bpf/libbpf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "record/kernel_keeper.h"
#include "sys/cpu_watch.h"
#include "sys/perf_event.h"

/* For the programs, their maps and links, and files that are open for a moment. */
#define FIXED_FDS 48
#define FDS_PER_READER 3
#define KEEPER_MOST_FILES 512
#define SEARCH_EVERY_NS (250 * NS_PER_MS)
/* How long a thread that no scan can see any more may take to reach its last switch. */
#define DYING_GRACE_NS (200 * NS_PER_MS)

struct session {
	struct session_opts opts;
	struct programs *programs;
	struct bridge *bridge;
	struct keeper *keeper;
	struct track *track;
	struct ring_budget budget;
	struct reader *readers[HY_MAX_READERS];
	unsigned int reader_count;
	int attention_fd, cpu_watch_fd, poll_fd, anchor_fd;
	struct kernel_keeper kernel;
	bool is_stopped;
	int symbols_error;
	uint64_t start_ns, end_ns;
	uint64_t scans_done;
	struct cgroup_target cgroup;
	uint64_t next_search_ns;
};

DEFINE_AUTO(session)

static int record_bpf_symbols(struct session *session, struct error *err)
{
	AUTO_BUF records = { 0 };
	int ret;

	kernel_code_add_bpf(&records);
	ret = session->opts.sink->ops->write_track(session->opts.sink, &records);
	return ret ? error_sys(err, ret, "cannot write the recording") : 0;
}

static unsigned int keeper_files(const struct session_opts *opts)
{
	return MIN(opts->fd_limit / 8, KEEPER_MOST_FILES);
}

static void init_budget(struct session *session)
{
	const struct session_opts *opts = &session->opts;
	long cpus = libbpf_num_possible_cpus();
	struct ring_budget_opts budget = {
		.fixed_size = opts->ring_size,
		.overwrite_bytes = opts->overwrite_bytes,
		.fds_per_ring = opts->events->ring_event_count,
		.fd_limit = opts->fd_limit,
		.fds_reserved = FIXED_FDS + KEEPER_EXTRA_FDS + keeper_files(opts) + opts->sink_fds +
				FDS_PER_READER * opts->readers + cpus,
	};

	vec_for_each(event, &opts->events->events) {
		budget.fds_reserved += event_is_per_cpu(event)	 ? 2 * cpus
				       : event_has_source(event) ? 3
								 : 0;
		if (event->bpf.ring_index != HY_NO_RING)
			budget.sample_size = MAX(budget.sample_size, event_sample_size(event));
	}
	ring_budget_init(&session->budget, &budget, opts->notes);
}

static int start_readers(struct session *session, struct error *err)
{
	struct reader_opts opts = {
		.programs = session->programs,
		.events = session->opts.events,
		.bridge = session->bridge,
		.budget = &session->budget,
		.notes = session->opts.notes,
		.sink = session->opts.sink,
		.track = session->track,
		.mode = session->opts.ring_mode,
		.overwrites = session->opts.overwrite_bytes,
		.attention_fd = session->attention_fd,
	};

	init_budget(session);
	for (unsigned int i = 0; i < session->opts.readers; i++) {
		int ret = reader_new(&opts, i, &session->readers[i], err);

		if (ret)
			return ret;
		session->reader_count++;
	}
	bridge_release_timers(session->bridge);
	return 0;
}

void session_sync(struct session *session)
{
	for (unsigned int i = 0; i < session->reader_count; i++)
		reader_sync(session->readers[i]);
}

static int search_cgroup(struct session *session, struct error *err)
{
	int ret = cgroup_target_find(&session->cgroup, err);

	if (!ret)
		programs_set_cgroup(session->programs, &session->cgroup);
	session->next_search_ns = clock_now_ns() + SEARCH_EVERY_NS;
	return ret;
}

/* A scan is no snapshot, so it is repeated until it finds nobody new. */
static int adopt_target(struct session *session, struct error *err)
{
	struct hy_control *control = session->programs->control;
	struct session_totals totals;
	int ret;

	/* It may have been created, or removed, before BPF was there to see it. */
	if (target_is_cgroup(session->opts.target)) {
		ret = search_cgroup(session, err);
		if (ret)
			return ret;
	}
	session->start_ns = clock_now_ns();
	programs_read_counters(session->programs);
	do
		ret = programs_scan(session->programs, HY_SCAN_SEED);
	while (!ret && control->scan_changes);
	if (ret)
		return error_sys(err, ret, "cannot scan the running tasks");
	session_sync(session);
	keeper_sync(session->keeper, KEEPER_DESCRIBED);
	SHARED_STORE(control->attaching, 0);
	session_get_totals(session, &totals);
	if (session->programs->config.scope == HY_SCOPE_FAMILY &&
	    SHARED_LOAD(control->members) <= 0 && !totals.threads)
		return error_set(err, -ESRCH, "cannot trace the target: it has already exited");
	return 0;
}

/*
 * Opening the machine's first per-task event waits for an RCU grace period. Holding one for the
 * whole session spares the readers that wait.
 */
static void drop_anchor(struct session *session)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };

	if (session->programs->config.buckets_per_reader)
		session->anchor_fd = perf_event_open(&attr, 0, -1);
}

static int start(struct session *session, struct error *err)
{
	const struct session_opts *opts = &session->opts;
	struct programs_opts programs = {
		.target = opts->target,
		.events = opts->events,
		.readers = opts->readers,
		.use_rings = opts->ring_mode != RINGS_NEVER,
		.wake_at_birth = opts->ring_mode == RINGS_ALWAYS,
	};
	int ret = programs_check_machine(err);

	if (ret)
		return ret;
	session->kernel = (struct kernel_keeper){ .sink = opts->sink,
						  .dir = opts->dir,
						  .notes = opts->notes };
	ret = kernel_keeper_start(&session->kernel);
	if (ret)
		return error_sys(err, ret, "cannot start a thread");
	ret = programs_new(&programs, &session->programs, err);
	if (ret)
		return ret;
	drop_anchor(session);
	session->programs->control->attaching = 1;
	session->programs->control->paused_ns = opts->starts_disabled ? clock_now_ns() : 0;
	session->cgroup = opts->target->cgroup;
	if (target_is_cgroup(opts->target))
		programs_set_cgroup(session->programs, &session->cgroup);
	return keeper_new(&(struct keeper_opts){ opts->sink, opts->notes, opts->dir, opts->bundle,
						 opts->target->cgroup.container_id, keeper_files(opts), !!session->programs->config.max_user_stack_size },
			  &session->keeper, err)
	       ?: bridge_new(session->programs, opts->events, &session->bridge, err)
	       ?: track_new(session->programs, opts->sink, session->keeper, &session->track, err)
	       ?: record_bpf_symbols(session, err)
	       ?: programs_attach(session->programs, err)
	       ?: start_readers(session, err)
	       ?: adopt_target(session, err);
}

static int open_descriptors(struct session *session)
{
	struct epoll_event readable = { .events = EPOLLIN };

	session->attention_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->cpu_watch_fd = cpu_watch_open();
	if (session->cpu_watch_fd >= 0)
		epoll_ctl(session->poll_fd, EPOLL_CTL_ADD, session->cpu_watch_fd, &readable);
	if (session->attention_fd < 0 || session->poll_fd < 0)
		return -EMFILE;
	return epoll_ctl(session->poll_fd, EPOLL_CTL_ADD, session->attention_fd, &readable) ? -errno
											    : 0;
}

int session_new(const struct session_opts *opts, struct session **out, struct error *err)
{
	AUTO(session) *session = calloc(1, sizeof(*session));
	int ret;

	if (!session)
		return error_no_memory(err);
	session->opts = *opts;
	session->anchor_fd = -1;
	ret = open_descriptors(session);
	ret = ret ? error_sys(err, ret, "cannot start") : start(session, err);
	if (!ret)
		*out = TAKE(session);
	return ret;
}

int session_fd(const struct session *session)
{
	return session->poll_fd;
}

/* BPF cannot know a container by a name that only its runtime has. */
static void await_container(struct session *session)
{
	struct hy_control *control = session->programs->control;
	struct error ignored;

	if (!session->cgroup.container || SHARED_LOAD(control->cgroup_id) ||
	    clock_now_ns() < session->next_search_ns || search_cgroup(session, &ignored) ||
	    !session->cgroup.id || SHARED_LOAD(control->members))
		return;
	if (!programs_scan(session->programs, HY_SCAN_REPAIR) && control->scan_changes)
		notes_add(
			session->opts.notes,
			"the container was found by its name only after it had started; to catch all of it, create it first or give its id");
}

static void renew_cpus(struct session *session)
{
	for (int cpu; (cpu = cpu_watch_next(session->cpu_watch_fd)) >= 0;) {
		int ret = bridge_renew_cpu(session->bridge, cpu);

		if (ret)
			notes_add(session->opts.notes,
				  "CPU %d has come online, but cannot be sampled: %s", cpu,
				  strerrordesc_np(-ret));
		track_renew_cpu(session->track, cpu);
		reader_sync(session->readers[0]);
	}
}

bool session_poll(struct session *session)
{
	struct hy_control *control = session->programs->control;
	uint64_t scans_wanted = SHARED_LOAD(control->scans_wanted);
	struct session_totals totals;

	eventfd_read(session->attention_fd, &(eventfd_t){ 0 });
	if (scans_wanted != session->scans_done &&
	    !programs_scan(session->programs, HY_SCAN_REPAIR) && !control->scan_changes)
		session->scans_done = scans_wanted;
	renew_cpus(session);
	await_container(session);
	if (SHARED_LOAD(control->invisible) && session->programs->config.scope == HY_SCOPE_CGROUP)
		notes_add(
			session->opts.notes,
			"some of the cgroup's tasks are outside hytrace's PID namespace, and are not traced");
	session_get_totals(session, &totals);
	if (totals.error || SHARED_LOAD(control->cgroup_gone))
		return false;
	return session->programs->config.scope != HY_SCOPE_FAMILY ||
	       SHARED_LOAD(control->members) > 0;
}

/* The syncs keep a ring from carrying samples across the change. */
void session_set_enabled(struct session *session, bool enabled)
{
	struct hy_control *control = session->programs->control;

	if (enabled == !control->paused_ns)
		return;
	/* And this a wait. */
	if (session->programs->config.off_cpu)
		programs_scan(session->programs, HY_SCAN_REPORT);
	session_sync(session);
	SHARED_STORE(control->paused_ns, enabled ? 0 : clock_now_ns());
	session_sync(session);
}

bool session_take_trigger(struct session *session)
{
	return __atomic_exchange_n(&session->programs->control->triggered, 0, __ATOMIC_SEQ_CST);
}

uint64_t session_collect(struct session *session)
{
	uint64_t until_ns = UINT64_MAX;

	programs_read_counters(session->programs);
	programs_scan(session->programs, HY_SCAN_REPORT);
	for (unsigned int i = 0; i < session->reader_count && session->opts.overwrite_bytes; i++)
		reader_ask_harvest(session->readers[i]);
	session_sync(session);
	/* Again, for a track that reader 0 drained before another reader's harvest. */
	session_sync(session);
	for (unsigned int i = 0; i < session->reader_count; i++) {
		struct reader_stats stats;

		reader_get_stats(session->readers[i], false, &stats);
		until_ns = MIN(until_ns, stats.harvested_ns ?: clock_now_ns());
	}
	keeper_sync(session->keeper, KEEPER_DESCRIBED);
	kernel_keeper_sync(&session->kernel);
	return until_ns;
}

void session_save_assets(struct session *session)
{
	keeper_sync(session->keeper, KEEPER_CURRENT);
	kernel_keeper_sync(&session->kernel);
}

static void end_members(struct session *session)
{
	struct hy_control *control = session->programs->control;
	uint64_t now_ns = clock_now_ns();
	uint64_t skipped = programs_skipped_hits(session->programs, session->opts.events);

	if (skipped)
		notes_add(session->opts.notes,
			  "the kernel skipped %" PRIu64
			  " hits, of any task, that came while another BPF program was running",
			  skipped);
	programs_read_counters(session->programs);
	SHARED_STORE(control->closed, 1);
	SHARED_STORE(control->paused_ns, control->paused_ns ?: now_ns);
	while (SHARED_LOAD(control->members) > 0 &&
	       !programs_scan(session->programs, HY_SCAN_FINISH)) {
		if (control->scan_members)
			now_ns = clock_now_ns();
		else if (clock_now_ns() > now_ns + DYING_GRACE_NS)
			break;
		session_sync(session);
	}
}

/* The bridge's events have no ring, so no record tells that they were throttled. */
static void note_rate_limit(struct session *session)
{
	uint64_t limit_hz = perf_event_sysctl("perf_event_max_sample_rate", INT32_MAX);

	vec_for_each(event, &session->opts.events->events)
		if (event_period_ns(event) && event_period_ns(event) < NS_PER_SEC / limit_hz)
			notes_add(session->opts.notes,
				  "the kernel throttled sampling to about %" PRIu64
				  " Hz (kernel.perf_event_max_sample_rate)",
				  limit_hz);
}

void session_stop(struct session *session)
{
	if (session->is_stopped)
		return;
	session->is_stopped = true;
	if (session->reader_count == session->opts.readers)
		end_members(session);
	session->end_ns = clock_now_ns();
	note_rate_limit(session);
	for (unsigned int i = 0; i < session->reader_count; i++)
		reader_stop(session->readers[i]);
	if (session->keeper)
		keeper_sync(session->keeper, KEEPER_FINISHED);
	session->symbols_error = kernel_keeper_finish(&session->kernel);
}

void session_free(struct session *session)
{
	if (!session)
		return;
	session_stop(session);
	for (unsigned int i = 0; i < session->reader_count; i++)
		reader_free(session->readers[i]);
	track_free(session->track);
	keeper_free(session->keeper);
	bridge_free(session->bridge);
	programs_free(session->programs);
	kernel_keeper_deinit(&session->kernel);
	close_at(&session->anchor_fd);
	close_at(&session->attention_fd);
	close_at(&session->cpu_watch_fd);
	close_at(&session->poll_fd);
	free(session);
}

void session_get_totals(struct session *session, struct session_totals *out)
{
	const struct hy_control *control = session->programs->control;

	*out = (struct session_totals){
		.lost_unplaced = SHARED_LOAD(control->lost_unplaced),
		.start_ns = session->start_ns,
		.end_ns = session->end_ns,
		.lost_track = track_lost(session->track),
		.lost_notices = SHARED_LOAD(control->lost_notices),
		.missed_threads = SHARED_LOAD(control->missed_threads),
		.error = session->is_stopped ? session->symbols_error : 0,
	};
	for (unsigned int i = 0; i < session->reader_count; i++) {
		struct reader_stats stats;

		reader_get_stats(session->readers[i], false, &stats);
		tally_add(&out->tally, &stats.tally);
		out->threads += stats.threads;
		out->live_threads += stats.live_threads;
		out->rings += stats.rings;
		out->cpu_ns += stats.cpu_ns;
		out->sampled_ns += stats.sampled_ns;
		out->error = out->error ?: stats.error;
	}
}

int session_describe(struct session *session, struct manifest *manifest)
{
	struct session_totals totals;

	session_get_totals(session, &totals);
	manifest->lost_unplaced = totals.lost_unplaced;
	manifest->lost_track = totals.lost_track;
	manifest->lost_notices = totals.lost_notices;
	manifest->missed_threads = totals.missed_threads;
	return notes_copy_to(session->opts.notes, manifest)
		       ?: keeper_copy_containers(session->keeper, manifest);
}

struct reader *session_reader(struct session *session, unsigned int index)
{
	return session->readers[index];
}
