// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/agent_flags.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "sys/procfs.h"

/* A prime, so that it keeps step with no timer of the target's. */
#define DEFAULT_HZ 19
#define DEFAULT_INTERVAL_NS (15 * NS_PER_SEC)
#define LONGEST_INTERVAL_NS (1800 * NS_PER_SEC)
#define DEFAULT_FILES 1000
#define MOST_FILES 1000000
#define TARGETS_NAMED 3
/* Shorter waits are added up for each thread, with no stack. */
#define SHORTEST_WAIT_NS NS_PER_MS

static int add_text(struct text_list *list, const char *value, struct error *err)
{
	if (!*value)
		return error_set(err, -EINVAL, "expected a name");
	return vec_push(list, value) ? error_no_memory(err) : 0;
}

static int apply_container(void *settings, const char *value, struct error *err)
{
	const char *scheme = strstr(value, "://");

	value = scheme ? scheme + strlen("://") : value;
	if (strpbrk(value, "/, "))
		return error_set(err, -EINVAL,
				 "expected one id, name or glob; give --container once for each");
	return add_text(&((struct agent_settings *)settings)->subjects.containers, value, err);
}

static int apply_pod(void *settings, const char *value, struct error *err)
{
	return flag_pod(value, err)
		       ?: add_text(&((struct agent_settings *)settings)->subjects.pods, value, err);
}

static int apply_cgroup(void *settings, const char *value, struct error *err)
{
	return add_text(&((struct agent_settings *)settings)->subjects.cgroups, value, err);
}

/* As `record` takes it. */
static int apply_as_record(void *settings, const char *name, const char *value, struct error *err)
{
	return command_find_flag(&record_command, name, 0)
		.flag->apply(&((struct agent_settings *)settings)->trace, value, err);
}

#define AS_RECORD(function, name)                                                 \
	static int function(void *settings, const char *value, struct error *err) \
	{                                                                         \
		return apply_as_record(settings, name, value, err);               \
	}

AS_RECORD(apply_pid, "pid")
AS_RECORD(apply_tid, "tid")
AS_RECORD(apply_duration, "duration")
AS_RECORD(apply_frequency, "freq")

static const struct flag agent_target_flags[] = {
	{ "all-containers", 0, NULL, "profile every container, present and future",
	  FLAG_SETS(struct agent_settings, subjects.all_containers) },
	{ "container", 0, "ID",
	  "profile containers with this id or name, which may be a glob;\nthis and the next two may be given many times",
	  .apply = apply_container },
	{ "pod", 0, "NAMESPACE/NAME", "profile the containers of these pods; either may be a glob",
	  .apply = apply_pod },
	{ "cgroup", 'G', "PATH", "profile a cgroup and its sub-groups, whenever it exists",
	  .apply = apply_cgroup },
	{ "all-cpus", 'a', NULL, "profile every container, and all other tasks as \"host\"",
	  FLAG_SETS(struct agent_settings, trace.target.all) },
	{ "pid", 'p', "PID[,PID]", "profile these processes, until they end", .apply = apply_pid },
	{ "tid", 't', "TID[,TID]", "profile these threads, until they end", .apply = apply_tid },
	{ "follow-forks", 'f', NULL, "and their descendants",
	  FLAG_SETS(struct agent_settings, trace.target.follow_forks) },
	{ "follow-restarts", 0, NULL, "wait for targets to start, and to start again (the default)",
	  .apply = flag_ignore },
	{ "wait", 0, NULL, NULL, .apply = flag_ignore },
	{ "duration", 'd', "TIME", "stop after this long", .apply = apply_duration },
	{ "dry-run", 0, NULL, "check the flags, and trace nothing",
	  FLAG_SETS(struct agent_settings, trace.is_dry_run) },
	{ 0 },
};

static int apply_interval(void *data, const char *value, struct error *err)
{
	uint64_t *interval_ns = &((struct agent_settings *)data)->interval_ns;
	int ret = flag_duration(value, interval_ns, err);

	if (!ret && (*interval_ns < NS_PER_SEC || *interval_ns > LONGEST_INTERVAL_NS))
		return error_set(err, -EINVAL, "expected a time from 1s to 30m");
	return ret;
}

static int apply_off_cpu(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	struct event_opts *events = &((struct agent_settings *)settings)->trace.events;

	events->off_cpu = events->skips_wakers = true;
	events->off_cpu_min_ns = SHORTEST_WAIT_NS;
	return 0;
}

static int apply_label(void *settings, const char *value, struct error *err)
{
	return label_set_parse(&((struct agent_settings *)settings)->subjects.labels, value, err);
}

static int apply_detail(void *settings, const char *value, struct error *err)
{
	static const char *const details[] = { "comm", "pid", "tid", NULL };
	int index = flag_choice(value, details, err);

	if (index >= 0)
		((struct agent_settings *)settings)->details |= WINDOW_COMM << index;
	return MIN(index, 0);
}

static const struct flag profile_flags[] = {
	{ "interval", 0, "TIME", "make a profile of each target this often (default 15s)",
	  .apply = apply_interval },
	{ "freq", 'F', "HZ", "sample this often (default 19)", .apply = apply_frequency },
	{ "off-cpu", 0, NULL, "also make profiles of waits", .apply = apply_off_cpu },
	{ "label", 0, "KEY=VALUE", "put this label on every profile", .apply = apply_label },
	{ "label-by", 0, "comm|pid|tid",
	  "also label each sample with this; a store then has many more series",
	  .apply = apply_detail },
	{ 0 },
};

#define TEXT_FLAG(function, field)                                                \
	static int function(void *settings, const char *value, struct error *err) \
	{                                                                         \
		const char **to = &((struct agent_settings *)settings)->field;    \
                                                                                  \
		if (*to || !*value)                                               \
			return error_set(err, -EINVAL, "expected one value");     \
		*to = value;                                                      \
		return 0;                                                         \
	}

TEXT_FLAG(apply_push, push.url)
TEXT_FLAG(apply_token, push.token_file)
TEXT_FLAG(apply_user, push.user)
TEXT_FLAG(apply_ca, push.ca_file)
TEXT_FLAG(apply_out, out)
TEXT_FLAG(apply_listen, server.address)
TEXT_FLAG(apply_listen_token, server.token_file)

static int apply_header(void *settings, const char *value, struct error *err)
{
	return push_check_header(value, err)
		       ?: add_text(&((struct agent_settings *)settings)->push.headers, value, err);
}

static int apply_keep(void *settings, const char *value, struct error *err)
{
	return flag_count(value, 1, MOST_FILES, &((struct agent_settings *)settings)->most_files,
			  err);
}

static const struct flag delivery_flags[] = {
	{ "push", 0, "URL", "send them to Pyroscope, or whatever has its ingest API",
	  .apply = apply_push },
	{ "header", 'H', "HEADER", "with this header, such as 'X-Scope-OrgID: team'",
	  .apply = apply_header },
	{ "token-file", 0, "FILE", "with the bearer token in this file", .apply = apply_token },
	{ "user", 0, "USER", "or as this user, whose password that token is", .apply = apply_user },
	{ "ca-file", 0, "FILE", "trust these certificates, in PEM", .apply = apply_ca },
	{ "out", 'o', "DIR", "write them as files in this directory", .apply = apply_out },
	{ "keep", 0, "N", "and keep the newest N there (default 1000)", .apply = apply_keep },
	{ "listen", 0, "PORT|ADDRESS:PORT",
	  "serve /debug/pprof/profile, /metrics and /healthz; on loopback,\nunless an address is given",
	  .apply = apply_listen },
	{ "listen-token-file", 0, "FILE", "to those who have the bearer token in this file",
	  .apply = apply_listen_token },
	{ "listen-open", 0, NULL, "or, on any address, to anyone",
	  FLAG_SETS(struct agent_settings, server.is_open) },
	{ 0 },
};

const struct flag_group agent_flag_groups[] = {
	{ "Targets", agent_target_flags, 0 },
	{ "Profiles", profile_flags, 0 },
	{ "Where they go", delivery_flags, 0 },
	{ 0 },
};

/* NULL if they all go together. */
static const char *find_conflict(const struct agent_settings *settings, bool has_command)
{
	const struct target *target = &settings->trace.target;
	const struct push_opts *push = &settings->push;
	bool has_tasks = target->pids.count || target->tids.count || has_command;
	bool has_places = subject_opts_watch_cgroups(&settings->subjects);

	if (!has_tasks && !has_places)
		return "nothing to profile: give --all-containers, --container NAME or -p PID";
	if (has_tasks && has_places)
		return "processes cannot be profiled together with containers or cgroups; run two agents";
	if (!push->url && !settings->out && !settings->server.address)
		return "the profiles would go nowhere: give --push URL, --out DIR or --listen PORT";
	if (!push->url && (push->token_file || push->user || push->ca_file || push->headers.count))
		return "--header, --token-file, --user and --ca-file need --push; for --listen, there is --listen-token-file";
	if (push->user && !push->token_file)
		return "--user needs its password, in a --token-file";
	if (settings->most_files && !settings->out)
		return "--keep needs --out";
	if (!settings->server.address && (settings->server.token_file || settings->server.is_open))
		return "--listen-token-file and --listen-open need --listen";
	return NULL;
}

static void describe(const struct subject_opts *opts, struct buf *out)
{
	const struct text_list *lists[] = { &opts->containers, &opts->pods, &opts->cgroups };
	static const char *const nouns[] = { "container", "pod", "cgroup" };
	size_t count = opts->all_containers;

	buf_add_text(out, count ? "every container" : "");
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_for_each(name, lists[i])
			if (count++ < TARGETS_NAMED)
				buf_printf(out, "%s%s %s", out->size ? ", " : "", nouns[i], *name);
	if (count > TARGETS_NAMED)
		buf_printf(out, " and %zu more", count - TARGETS_NAMED);
}

static const char *name_service(const struct target *target, char **command, struct buf *room)
{
	if (!target_any_task(target))
		return *command ? basename(*command) : NULL;
	if (!procfs_read(target_any_task(target), "comm", room) && room->size > 1)
		room->data[--room->size] = '\0';
	return room->size ? room->data : "process";
}

int agent_settings_init(struct agent_settings *settings, int argc, char **argv)
{
	struct trace_settings *trace = &settings->trace;
	struct subject_opts *subjects = &settings->subjects;
	struct utsname machine;
	const char *conflict;
	char **operands;
	int status;

	/* So few samples do not repay a ring for each thread. */
	*settings = (struct agent_settings){
		.trace.options = { .readers = 1, .ring_mode = RINGS_NEVER, .skips_argv = true },
		.trace.needs_bpf = "`hytrace agent`",
		.trace.target.hides_arguments = true,
		.trace.events.frequency_hz = DEFAULT_HZ,
		.interval_ns = DEFAULT_INTERVAL_NS,
	};
	status = command_parse(&agent_command, argc, argv, settings, &operands);
	if (status != COMMAND_CONTINUE)
		return status;
	subjects->all_containers |= trace->target.all;
	conflict = find_conflict(settings, *operands);
	if (conflict)
		return command_usage_error(&agent_command, "%s", conflict);
	settings->most_files = settings->most_files ?: DEFAULT_FILES;
	settings->server.has_waits = trace->events.off_cpu;
	subjects->rest = trace->target.all
				 ? "host"
				 : name_service(&trace->target, operands, &settings->service);
	label_set_add(&subjects->labels, "node", uname(&machine) ? "" : machine.nodename);
	describe(subjects, &settings->description);
	if (subject_opts_watch_cgroups(subjects))
		trace->target.judged = buf_text(&settings->description);
	return trace_settings_finish(trace, &agent_command, operands);
}

void agent_settings_deinit(struct agent_settings *settings)
{
	trace_settings_deinit(&settings->trace);
	vec_deinit(&settings->subjects.containers);
	vec_deinit(&settings->subjects.pods);
	vec_deinit(&settings->subjects.cgroups);
	label_set_deinit(&settings->subjects.labels);
	vec_deinit(&settings->push.headers);
	buf_deinit(&settings->description);
	buf_deinit(&settings->service);
}
