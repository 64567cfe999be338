// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/session/session.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "record/engine/engine.h"
#include "record/assets/kernel_keeper.h"
#include "sys/cpu_watch.h"
#include "sys/epoll_set.h"
#include "sys/perf_event.h"
#include "sys/privilege.h"

/* For the programs, their maps and links, and files that are open for a moment. */
#define FIXED_FDS 48
#define FDS_PER_READER 3
#define KEEPER_MOST_FILES 512

struct session {
	struct engine_host host;
	struct engine *engine;
	struct kernel_keeper kernel;
	int cpu_watch_fd, poll_fd;
	bool is_stopped;
	int symbols_error;
};

DEFINE_AUTO(session)

static int start_keepers(struct session *session, struct error *err)
{
	const struct session_opts *opts = &session->host.opts;
	struct keeper_opts keeper = {
		.sink = opts->sink,
		.notes = opts->notes,
		.dir = opts->dir,
		.bundle = opts->options->bundle,
		.container = opts->target->cgroup.container_id,
		.open_files = MIN(opts->fd_limit / 8, KEEPER_MOST_FILES),
		.wants_argv = !opts->options->skips_argv,
		.wants_unwind_tables = event_list_copies_stacks(opts->events),
	};
	int ret;

	session->host.fds_reserved = FIXED_FDS + KEEPER_EXTRA_FDS + keeper.open_files +
				     opts->sink_fds + FDS_PER_READER * opts->options->readers;
	session->kernel = (struct kernel_keeper){ .sink = opts->sink,
						  .dir = opts->dir,
						  .notes = opts->notes };
	ret = opts->options->skips_kernel_symbols ||
			      (opts->fallback && opts->fallback->is_user_only)
		      ? 0
		      : kernel_keeper_start(&session->kernel);
	if (ret)
		return error_sys(err, ret, "cannot start a thread");
	return keeper_new(&keeper, &session->host.keeper, err);
}

static int start_engine(struct session *session, struct error *err)
{
	const struct engine_host *host = &session->host;

	session->engine = host->opts.fallback ? plain_engine_new(host) : bpf_engine_new(host);
	if (!session->engine)
		return error_no_memory(err);
	return session->engine->ops->start(session->engine, err);
}

static int open_descriptors(struct session *session)
{
	session->host.attention_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->cpu_watch_fd = cpu_watch_open();
	if (session->host.attention_fd < 0 || session->poll_fd < 0)
		return -EMFILE;
	if (session->cpu_watch_fd >= 0)
		epoll_set_add(session->poll_fd, session->cpu_watch_fd, EPOLLIN, NULL);
	return epoll_set_add(session->poll_fd, session->host.attention_fd, EPOLLIN, NULL);
}

int session_new(const struct session_opts *opts, struct session **out, struct error *err)
{
	AUTO(session) *session = calloc(1, sizeof(*session));
	int ret;

	if (!session)
		return error_no_memory(err);
	session->host.opts = *opts;
	ret = open_descriptors(session);
	if (ret)
		return error_sys(err, ret, "cannot start tracing");
	ret = start_keepers(session, err) ?: start_engine(session, err);
	if (ret)
		return ret;
	if (opts->fallback)
		fallback_add_notes(opts->fallback, opts->events, opts->notes);
	*out = TAKE(session);
	return 0;
}

int session_fd(const struct session *session)
{
	return session->poll_fd;
}

int session_map_fd(const struct session *session, const char *name)
{
	return session->engine->ops->map_fd(session->engine, name);
}

bool session_poll(struct session *session)
{
	struct engine *engine = session->engine;
	struct session_totals totals;
	bool has_target;

	eventfd_read(session->host.attention_fd, &(eventfd_t){ 0 });
	for (int cpu; (cpu = cpu_watch_next(session->cpu_watch_fd)) >= 0;)
		engine->ops->renew_cpu(engine, cpu);
	has_target = engine->ops->poll(engine);
	session_get_totals(session, &totals);
	return has_target && !totals.error;
}

void session_set_enabled(struct session *session, bool enabled)
{
	session->engine->ops->set_enabled(session->engine, enabled);
}

bool session_take_trigger(struct session *session)
{
	return session->engine->ops->take_trigger(session->engine);
}

void session_sync(struct session *session)
{
	session->engine->ops->sync(session->engine);
}

uint64_t session_collect(struct session *session)
{
	return session->engine->ops->collect(session->engine);
}

void session_save_assets(struct session *session)
{
	keeper_sync(session->host.keeper, KEEPER_CURRENT);
	kernel_keeper_sync(&session->kernel);
}

/* The per-CPU events have no ring, so no record tells that they were throttled. */
static void note_rate_limit(const struct session_opts *opts)
{
	uint64_t limit_hz = perf_event_sysctl("perf_event_max_sample_rate", INT32_MAX);

	vec_for_each(event, &opts->events->events)
		if (event_period_ns(event) && event_period_ns(event) < NS_PER_SEC / limit_hz)
			notes_add(opts->notes,
				  "the kernel throttled sampling to about %" PRIu64
				  " Hz (kernel.perf_event_max_sample_rate)",
				  limit_hz);
}

void session_stop(struct session *session)
{
	if (session->is_stopped)
		return;
	session->is_stopped = true;
	if (session->engine)
		session->engine->ops->stop(session->engine);
	note_rate_limit(&session->host.opts);
	if (session->host.keeper)
		keeper_sync(session->host.keeper, KEEPER_FINISHED);
	session->symbols_error = kernel_keeper_finish(&session->kernel);
}

void session_free(struct session *session)
{
	if (!session)
		return;
	session_stop(session);
	if (session->engine)
		session->engine->ops->free(session->engine);
	keeper_free(session->host.keeper);
	kernel_keeper_deinit(&session->kernel);
	close_at(&session->host.attention_fd);
	close_at(&session->cpu_watch_fd);
	close_at(&session->poll_fd);
	free(session);
}

void session_get_reader_stats(struct session *session, unsigned int index, bool take_peaks,
			      struct reader_stats *out)
{
	session->engine->ops->get_reader_stats(session->engine, index, take_peaks, out);
}

void session_get_totals(struct session *session, struct session_totals *out)
{
	struct engine *engine = session->engine;

	*out = (struct session_totals){
		.start_ns = engine->start_ns,
		.end_ns = engine->end_ns,
		.error = session->is_stopped ? session->symbols_error : 0,
	};
	engine->ops->get_losses(engine, out);
	for (unsigned int i = 0; i < session->host.opts.options->readers; i++) {
		struct reader_stats stats;

		session_get_reader_stats(session, i, false, &stats);
		tally_add(&out->tally, &stats.tally);
		out->threads += stats.threads;
		out->live_threads += stats.live_threads;
		out->rings += stats.rings;
		out->cpu_ns += stats.cpu_ns;
		out->sampled_ns += stats.sampled_ns;
		for (int end = 0; end < HY_STACK_ENDS; end++)
			out->stack_ends[end] += stats.stack_ends[end];
		out->error = out->error ?: stats.error;
	}
}

#define MORE_READERS "more readers (--threads=N), a faster disk (-o), or fewer events"

const char *session_loss_remedy(const struct session *session, const struct session_totals *totals)
{
	const struct session_opts *opts = &session->host.opts;

	if (opts->fallback)
		return privilege_lockable_bytes() == UINT64_MAX
			       ? "rings overflowed: record with a larger -m, or a lower rate"
			       : "rings overflowed: record with a larger -m, which `ulimit -l` bounds, or a lower rate";
	if (totals->lost_returns &&
	    totals->tally.lost + totals->lost_unplaced <= totals->lost_returns)
		return "a return probe had too many calls to follow at once: probe the function's entry, or a caller's return";
	if (totals->lost_returns)
		return "a return probe had too many calls to follow at once, and BPF's ringbufs overflowed: record with " MORE_READERS;
	/* What does not fit a ring goes by the bridge, so only that can lose it. */
	return "BPF's ringbufs overflowed: record with " MORE_READERS;
}

int session_describe(struct session *session, struct manifest *manifest)
{
	struct session_totals totals;

	session_get_totals(session, &totals);
	manifest->without_bpf = session->host.opts.fallback;
	manifest->lost_unplaced = totals.lost_unplaced;
	manifest->lost_track = totals.lost_track;
	manifest->lost_notices = totals.lost_notices;
	manifest->missed_threads = totals.missed_threads;
	manifest->loss_remedy = strdup(session_loss_remedy(session, &totals));
	if (!manifest->loss_remedy)
		return -ENOMEM;
	return notes_copy_to(session->host.opts.notes, manifest)
		       ?: keeper_copy_containers(session->host.keeper, manifest);
}
