// SPDX-License-Identifier: GPL-2.0-or-later
#include <malloc.h>
#include <sys/resource.h>

#include "agent/folder.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/agent_flags.h"
#include "cli/commands.h"
#include "cli/tracer.h"
#include "record/disk/output_path.h"

#define LOOK_EVERY_MS 250
#define RECORD_QUEUE_SIZE (16 * MIB)
#define TIDY_EVERY_NS (5 * NS_PER_SEC)
/* systemd and Kubernetes allow 90 s and 30 s. */
#define FLUSH_NS (10 * NS_PER_SEC)
#define AGENT_FDS 48
/* On a machine that loses maps all the time, attaching would be most of the work. */
#define SHORTEST_SESSION_NS (60 * NS_PER_SEC)
/* It has to read a container's name while the container is there. */
#define JUDGE_NICE (-15)

struct agent {
	struct agent_settings *settings;
	struct tracer tracer;
	struct live_feed *feed;
	struct server *server;
	struct metric_sources parts;
	struct session_counts counts;
	uint64_t lost_before, lost_maps_before, tidy_ns, afresh_ns, end_ns;
	bool is_stuck;
};

static void agent_deinit(struct agent *agent)
{
	tracer_deinit(&agent->tracer);
	if (agent->is_stuck)
		return;
	live_feed_free(agent->feed);
	server_free(agent->server);
	collector_free(agent->parts.collector);
	outbox_free(agent->parts.pushes);
	outbox_free(agent->parts.files);
	subjects_free(agent->parts.subjects);
}

/* Copies take no more memory than they need. */
static void send_parcel(void *context, struct parcel *parcel)
{
	struct metric_sources *parts = context;

	if (parts->pushes)
		outbox_add(parts->pushes, parcel_copy(parcel));
	if (parts->files)
		outbox_add(parts->files, parcel_copy(parcel));
	parcel_free(parcel);
}

static int open_folder(const struct agent_settings *settings, struct courier **out,
		       struct error *err)
{
	int fd = output_path_open_directory(settings->out);
	int ret = fd < 0 ? fd : folder_new(fd, settings->out, settings->most_files, out);

	if (!ret)
		return 0;
	output_path_explain(ret, "write profiles to", settings->out, err);
	if (ret != OUTPUT_PATH_PLANTED)
		error_hint(err, "--out takes a directory, or a new name in one");
	return ret;
}

static int open_outlets(struct agent *agent, struct error *err)
{
	struct agent_settings *settings = agent->settings;
	struct courier *courier;
	int ret = 0;

	settings->server.sources = &agent->parts;
	if (settings->server.address)
		ret = server_new(&settings->server, &agent->server, err);
	if (!ret && settings->push.url)
		ret = push_new(&settings->push, &courier, err)
			      ?: outbox_new(courier, &agent->parts.pushes, err);
	if (!ret && settings->out)
		ret = open_folder(settings, &courier, err)
			      ?: outbox_new(courier, &agent->parts.files, err);
	return ret;
}

static int start_collector(struct agent *agent, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct collector_opts opts = {
		.subjects = agent->parts.subjects,
		.interval_ns = settings->push.url || settings->out ? settings->interval_ns : 0,
		.period_ns = event_period_ns(agent->tracer.events.events.items),
		.details = settings->details,
		.has_waits = settings->trace.events.off_cpu,
		.take = send_parcel,
		.context = &agent->parts,
	};

	return collector_new(&opts, &agent->parts.collector) ? error_no_memory(err) : 0;
}

static int attach(struct agent *agent, struct error *err)
{
	struct live_feed_opts opts = { tracer_source(&agent->tracer),
				       .queue_size = RECORD_QUEUE_SIZE, .visit = collector_visit,
				       .caught_up = collector_catch_up,
				       .context = agent->parts.collector };
	int ret = live_feed_new(&opts, &agent->feed, err);
	struct session_totals totals;

	ret = ret
		      ?: tracer_attach(&agent->tracer, live_feed_sink(agent->feed),
				       LONE_FEED_FDS + AGENT_FDS, NULL, err);
	if (ret)
		return ret;
	session_get_totals(agent->tracer.session, &totals);
	if (!agent->counts.restarts)
		collector_begin(agent->parts.collector, totals.start_ns);
	return live_feed_start(agent->feed, err);
}

static int start(struct agent *agent, struct error *err)
{
	struct target *target = &agent->settings->trace.target;
	int ret = open_outlets(agent, err)
			  ?: subjects_new(&agent->settings->subjects, &agent->parts.subjects, err);

	if (!ret && target->judged)
		target->judge = subjects_judge(agent->parts.subjects);
	ret = ret ?: start_collector(agent, err) ?: attach(agent, err);
	if (ret)
		return ret;
	ret = agent->server ? server_start(agent->server, err) : 0;
	subjects_tell_missing(agent->parts.subjects);
	setpriority(PRIO_PROCESS, gettid(), JUDGE_NICE);
	return ret ?: tracer_go(&agent->tracer, err);
}

static void count(struct agent *agent)
{
	struct session_totals totals;

	session_get_totals(agent->tracer.session, &totals);
	agent->counts.lost = agent->lost_before + totals.tally.lost + totals.lost_unplaced +
			     live_feed_dropped(agent->feed);
	agent->counts.lost_maps = agent->lost_maps_before + totals.lost_track + totals.lost_notices;
	agent->counts.live_threads = totals.live_threads;
	agent->end_ns = totals.end_ns;
}

static int end_feed(struct agent *agent, struct error *err)
{
	int ret = live_feed_finish(agent->feed, err);

	agent->is_stuck = ret == -ETIMEDOUT;
	count(agent);
	return ret;
}

/* Processes cannot be attached to again: their ids may have passed to others. */
static bool needs_fresh_start(const struct agent *agent)
{
	bool is_behind = agent->counts.lost_maps > agent->lost_maps_before ||
			 !metrics_are_healthy(&agent->parts);

	return agent->settings->trace.target.judge &&
	       (live_feed_has_failed(agent->feed) ||
		(is_behind && clock_now_ns() >= agent->afresh_ns));
}

/* Maps that were missed would leave their processes without names for as long as they run. */
static int begin_afresh(struct agent *agent, struct error *err)
{
	int ret;

	session_stop(agent->tracer.session);
	ret = end_feed(agent, err);
	if (agent->is_stuck)
		return ret;
	log_warn("the agent has fallen behind, so it attaches again");
	agent->afresh_ns = clock_now_ns() + SHORTEST_SESSION_NS;
	agent->lost_before = agent->counts.lost;
	agent->lost_maps_before = agent->counts.lost_maps;
	agent->counts.restarts++;
	session_free(TAKE(agent->tracer.session));
	live_feed_free(TAKE(agent->feed));
	return attach(agent, err);
}

static void look_after(struct agent *agent)
{
	struct collector *collector = agent->parts.collector;
	uint64_t now_ns = clock_now_ns();

	if (collector_awaits_cut(collector, now_ns)) {
		session_collect(agent->tracer.session);
		collector_note_cut(collector, now_ns);
	}
	count(agent);
	if (now_ns < agent->tidy_ns)
		return;
	agent->tidy_ns = now_ns + TIDY_EVERY_NS;
	now_ns = collector_horizon_ns(collector);
	subjects_forget(agent->parts.subjects, now_ns - MIN(now_ns, TIDY_EVERY_NS));
	malloc_trim(0);
}

static void tell_of(struct outbox *outbox, const char *verb, uint64_t deadline_ns)
{
	struct outbox_counts counts;

	if (!outbox)
		return;
	outbox_flush(outbox, deadline_ns);
	counts = outbox_count(outbox);
	(counts.delivered < counts.made ? log_warn : log_info)(
		"%s profile%s made: %s %s, %s dropped", units_count(counts.made).text,
		units_plural(counts.made), units_count(counts.delivered).text, verb,
		units_count(counts.made - counts.delivered).text);
}

static void flush(struct agent *agent)
{
	uint64_t deadline_ns = clock_now_ns() + FLUSH_NS;
	struct collector_counts counts;

	collector_finish(agent->parts.collector, agent->end_ns);
	counts = collector_count(agent->parts.collector);
	log_info("%s samples, %s lost", units_count(counts.samples + counts.waits).text,
		 units_count(agent->counts.lost + counts.late).text);
	if (agent->counts.lost_maps)
		log_warn(
			"%s maps and names were lost, so some code may have had no name, or an old one",
			units_count(agent->counts.lost_maps).text);
	tell_of(agent->parts.files, "written", deadline_ns);
	tell_of(agent->parts.pushes, "pushed", deadline_ns);
}

static int watch(struct agent *agent)
{
	struct subjects *subjects = agent->parts.subjects;
	int status = EXIT_FAILURE, ret = 0;
	struct error err;

	while (!ret && tracer_wait(&agent->tracer,
				   MIN(subjects_patience_ms(subjects), LOOK_EVERY_MS), -1)) {
		look_after(agent);
		if (needs_fresh_start(agent))
			ret = begin_afresh(agent, &err);
		else if (live_feed_has_failed(agent->feed))
			break;
	}
	if (!ret) {
		/* The samples of a cgroup that has yet to be judged would belong to nobody. */
		session_poll(agent->tracer.session);
		status = tracer_stop(&agent->tracer);
		ret = end_feed(agent, &err);
	}
	flush(agent);
	return ret ? command_fail(&err) : status;
}

static int run_agent(struct agent_settings *settings)
{
	CLEANUP(agent_deinit) struct agent agent = { settings, .parts.session = &agent.counts };
	int status = tracer_init(&agent.tracer, &settings->trace), ret;
	struct error err;

	if (status != COMMAND_CONTINUE)
		return status;
	ret = start(&agent, &err);
	if (!ret)
		return watch(&agent);
	if (agent.parts.collector)
		collector_finish(agent.parts.collector, 0);
	error_print(&err);
	return ret == -EINVAL && !agent.parts.collector ? EXIT_USAGE : EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
	CLEANUP(agent_settings_deinit) struct agent_settings settings;
	int status = agent_settings_init(&settings, argc, argv);

	return status == COMMAND_CONTINUE ? run_agent(&settings) : status;
}

const struct command agent_command = {
	.name = "agent",
	.summary = "Profile containers for ever, for Pyroscope, pprof or a directory",
	.usage =
		"[FLAG...] --all-containers | --container ID... | --pod NAMESPACE/NAME... | --cgroup PATH...\n[FLAG...] -a | -p PID[,PID] | -- COMMAND [ARGUMENT...]",
	.description =
		"Follows containers as they start, stop and restart, and makes a pprof profile of each, with\n"
		"names and whole stacks, at every interval. It writes no recording. SIGTERM sends what is\n"
		"left, and ends it.",
	.groups = agent_flag_groups,
	.examples =
		"hytrace agent --all-containers --push http://pyroscope:4040 --label env=prod\nhytrace agent --container web --container db --off-cpu --out profiles\nhytrace agent --cgroup system.slice/nginx.service --listen 4041",
	.runs_command = true,
	.run = run,
};
