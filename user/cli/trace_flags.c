// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/trace_flags.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/flag_value.h"

/* As pidof and pgrep print them, too. */
#define ID_SEPARATORS ", \t\r\n"
#define CPUS_PER_READER 4
#define DEFAULT_MOST_READERS 16
#define LARGEST_RING GIB

static int add_ids(const char *value, void *list, struct error *err)
{
	__typeof__(((struct target *)0)->pids) *ids = list;
	AUTO_FREE char *copy = strdup(value);
	size_t before = ids->count;
	char *rest = NULL;
	int ret;

	if (!copy)
		return error_no_memory(err);
	for (char *word = strtok_r(copy, ID_SEPARATORS, &rest); word;
	     word = strtok_r(NULL, ID_SEPARATORS, &rest)) {
		uint64_t id;

		if (!flag_count(word, 1, INT32_MAX, &id, err)) {
			if (vec_push(ids, id))
				return error_no_memory(err);
			continue;
		}
		ret = error_set(err, -EINVAL, "expected ids such as 1234 or 1234,1240");
		if (isalpha((unsigned char)*word))
			error_hint(err, "to go by a process's name, write -p \"$(pgrep -x %s)\"",
				   word);
		return ret;
	}
	return ids->count > before
		       ? 0
		       : error_set(err, -EINVAL, "expected ids such as 1234 or 1234,1240");
}

static int apply_pid(void *settings, const char *value, struct error *err)
{
	return add_ids(value, &((struct trace_settings *)settings)->target.pids, err);
}

static int apply_tid(void *settings, const char *value, struct error *err)
{
	return add_ids(value, &((struct trace_settings *)settings)->target.tids, err);
}

static int apply_cgroup(void *settings, const char *value, struct error *err)
{
	struct cgroup_target *cgroup = &((struct trace_settings *)settings)->target.cgroup;

	if (!*value || cgroup->path)
		return error_set(err, -EINVAL, "expected the path of one cgroup");
	cgroup->path = value;
	return 0;
}

static int apply_container(void *settings, const char *value, struct error *err)
{
	struct cgroup_target *cgroup = &((struct trace_settings *)settings)->target.cgroup;
	const char *scheme = strstr(value, "://"), *id = scheme ? scheme + strlen("://") : value;

	/* Kubernetes shows ids as containerd://ID. */
	if (!isalnum((unsigned char)*id) || strpbrk(id, "/*?[\\ ") ||
	    strlen(id) >= CONTAINER_ID_SIZE || cgroup->container)
		return error_set(err, -EINVAL, "expected the id or name of one container");
	cgroup->container = id;
	return 0;
}

static int apply_pod(void *settings, const char *value, struct error *err)
{
	struct cgroup_target *cgroup = &((struct trace_settings *)settings)->target.cgroup;

	if (cgroup->pod)
		return error_set(err, -EINVAL, "expected one pod");
	cgroup->pod = value;
	return flag_pod(value, err);
}

static int apply_follow(void *data, UNUSED const char *value, UNUSED struct error *err)
{
	struct trace_settings *settings = data;

	settings->target.follow_forks = true;
	settings->no_follow_forks = false;
	return 0;
}

static int apply_no_follow(void *data, UNUSED const char *value, UNUSED struct error *err)
{
	struct trace_settings *settings = data;

	settings->target.follow_forks = false;
	settings->no_follow_forks = true;
	return 0;
}

static int apply_duration(void *data, const char *value, struct error *err)
{
	struct trace_settings *settings = data;
	int ret = flag_duration(value, &settings->duration_ns, err);

	if (!ret && !settings->duration_ns)
		return error_set(err, -EINVAL, "expected a time above zero");
	return ret;
}

static int apply_no_argv(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	((struct trace_settings *)settings)->options.skips_argv = true;
	((struct trace_settings *)settings)->target.hides_arguments = true;
	((struct trace_settings *)settings)->events.calls.hides_argv = true;
	return 0;
}

/* clang-format off */
#define TARGET_FLAGS(tid_letter) { \
	{ "pid", 'p', "PID[,PID]", "trace these processes: all their threads, present and future", \
	  .apply = apply_pid }, \
	{ "attach", 0, "PID[,PID]", NULL, .apply = apply_pid }, \
	{ "tid", tid_letter, "TID[,TID]", "trace these threads, and the threads that they start", \
	  .apply = apply_tid }, \
	{ "container", 0, "ID", "trace a container, by its id, the start of its id, or its name", \
	  .apply = apply_container }, \
	{ "pod", 0, "NAMESPACE/NAME", "trace all containers of a Kubernetes pod on this node", .apply = apply_pod }, \
	{ "cgroup", 'G', "PATH", \
	  "trace the tasks in a cgroup and its sub-groups, while they are there", .apply = apply_cgroup }, \
	{ "wait", 0, NULL, "wait for that container or cgroup, and catch its first process", \
	  FLAG_SETS(struct trace_settings, target.cgroup.wait) }, \
	{ "all-cpus", 'a', NULL, "trace every task but hytrace's own", FLAG_SETS(struct trace_settings, target.all) }, \
	{ "follow-forks", 'f', NULL, \
	  "also trace descendants, present and future (default for COMMAND)", .apply = apply_follow }, \
	{ "no-follow-forks", 0, NULL, "trace COMMAND's threads, but not its children", \
	  .apply = apply_no_follow }, \
	{ "follow-restarts", 0, NULL, "when a container or cgroup stops, wait for it to start again", \
	  FLAG_SETS(struct trace_settings, target.cgroup.follows_restarts) }, \
	{ "duration", 'd', "TIME", "stop after this long: 10, 1.5s, 200ms, 2m", .apply = apply_duration }, \
	{ "no-argv", 0, NULL, "leave out command lines, which can hold secrets", .apply = apply_no_argv }, \
	{ "dry-run", 0, NULL, "check the flags, and trace nothing", FLAG_SETS(struct trace_settings, is_dry_run) }, \
	{ 0 }, \
}
/* clang-format on */

const struct flag target_flags[] = TARGET_FLAGS('t');
const struct flag target_flags_without_t[] = TARGET_FLAGS(0);

static int apply_event(void *data, const char *value, struct error *err)
{
	struct trace_settings *settings = data;

	if (text_starts_with(value, "trace=")) {
		int ret = error_set(err, -EINVAL, "that is strace's syntax");

		error_hint(err, "`hytrace trace` takes it, and here it is --syscalls=SET");
		return ret;
	}
	return vec_push(&settings->events.requests, (struct event_request){ .names = value })
		       ? error_no_memory(err)
		       : 0;
}

static int apply_filter(void *data, const char *value, struct error *err)
{
	struct event_opts *events = &((struct trace_settings *)data)->events;
	struct event_request *last =
		events->requests.count ? &events->requests.items[events->requests.count - 1] : NULL;

	if (!last || last->filter)
		return error_set(err, -EINVAL,
				 "each --filter follows an -e of its own; join conditions with &&");
	last->filter = value;
	return 0;
}

const struct flag event_flags[] = {
	{ "event", 'e', "EVENT[,EVENT]",
	  "cpu-clock, a tracepoint or glob (sched:*), kprobe:FUNC,\nuprobe:PATH:SYMBOL, usdt:PATH:PROVIDER:NAME, mem:ADDR,\npage-faults, cycles: see hytrace list; a probe may end in\n(NAME=ARG->MEMBER:TYPE,...) (default cpu-clock, except for stat)",
	  .apply = apply_event },
	{ "filter", 0, "EXPR",
	  "keep only the hits of the last -e that match: 'fd == 3 && count > 0'",
	  .apply = apply_filter },
	{ "unchecked-probes", 0, NULL,
	  "set a uprobe even where its place cannot be checked; a wrong\none harms every process that runs the file",
	  FLAG_SETS(struct trace_settings, events.allows_unchecked_probes) },
	{ 0 },
};

static int apply_frequency(void *settings, const char *value, struct error *err)
{
	uint64_t *hz = &((struct trace_settings *)settings)->events.frequency_hz;

	*hz = EVENT_HIGHEST_HZ;
	if (!strcmp(value, "max") || (!units_parse_rate(value, hz) && *hz && *hz <= INT32_MAX))
		return 0;
	return error_set(err, -EINVAL,
			 "expected a whole number from 1 to %d, such as 99 or 10k, or max",
			 INT32_MAX);
}

static int apply_count(void *settings, const char *value, struct error *err)
{
	return flag_count(value, 1, INT64_MAX, &((struct trace_settings *)settings)->events.period,
			  err);
}

static int apply_stacks(void *data, UNUSED const char *value, UNUSED struct error *err)
{
	struct trace_settings *settings = data;

	if (settings->events.call_graph == CALL_GRAPH_DEFAULT ||
	    settings->events.call_graph == CALL_GRAPH_NONE)
		settings->events.call_graph = CALL_GRAPH_AUTO;
	return 0;
}

static int apply_call_graph(void *data, const char *value, struct error *err)
{
	static const char *const modes[] = { "auto", "fp", "dwarf", "none", NULL };
	struct event_opts *events = &((struct trace_settings *)data)->events;
	uint64_t size = EVENT_DEFAULT_STACK_COPY;
	bool has_size = text_starts_with(value, "dwarf,");
	int mode = flag_choice(has_size ? "dwarf" : value, modes, err);

	if (mode < 0)
		return mode;
	if (has_size &&
	    (flag_size(value + strlen("dwarf,"), &size, err) || !size || size > HY_MAX_RECORD_SIZE))
		return error_set(err, -EINVAL, "expected a stack size from 1 to %d bytes",
				 HY_MAX_RECORD_SIZE);
	events->call_graph = CALL_GRAPH_AUTO + mode;
	events->stack_copy_size = ALIGN_UP(size, 8);
	return 0;
}

const struct flag sampling_flags[] = {
	{ "freq", 'F', "HZ", "sample this often: 99, 10k or max (default 999)",
	  .apply = apply_frequency },
	{ "count", 'c', "N", "sample every N events; for clocks, every N nanoseconds",
	  .apply = apply_count },
	{ NULL, 'g', NULL, "record stacks for every event; by default, sampled events only",
	  .apply = apply_stacks },
	{ "call-graph", 0, "auto|fp|dwarf[,SIZE]|none",
	  "how to record stacks: auto (default) unwinds them in BPF; fp follows\nframe pointers; dwarf copies SIZE bytes of the stack (default 8K)",
	  .apply = apply_call_graph },
	{ 0 },
};

static int apply_rings(void *settings, const char *value, struct error *err)
{
	static const char *const modes[] = { "auto", "always", "never", NULL };
	int mode = flag_choice(value, modes, err);

	if (mode >= 0)
		((struct trace_settings *)settings)->options.ring_mode = mode;
	return MIN(mode, 0);
}

/* As in perf, a bare number counts pages, and the size is rounded up to a power of two. */
static int apply_ring_size(void *data, const char *value, struct error *err)
{
	struct trace_settings *settings = data;
	uint64_t size, page = getpagesize();
	int ret = flag_size(value, &size, err);

	if (!ret && !value[strspn(value, "0123456789")] && size <= LARGEST_RING)
		size *= page;
	if (ret || !size || size > LARGEST_RING)
		return error_set(err, -EINVAL,
				 "expected a number of pages, or a size such as 64K, up to 1G");
	for (settings->options.ring_size = page; settings->options.ring_size < size;)
		settings->options.ring_size *= 2;
	return 0;
}

static int apply_threads(void *data, const char *value, struct error *err)
{
	struct trace_settings *settings = data;

	settings->options.readers = MIN(sysconf(_SC_NPROCESSORS_ONLN), HY_MAX_READERS);
	return value ? flag_count(value, 1, HY_MAX_READERS, &settings->options.readers, err) : 0;
}

const struct flag buffer_flags[] = {
	{ "rings", 0, "auto|always|never",
	  "which threads get a perf ring of their own: auto (default; those\nthat live long enough, unless they switch very often),\nalways, or never (BPF records them all)",
	  .apply = apply_rings },
	{ "mmap-pages", 'm', "SIZE",
	  "give every ring this size, in pages or as 64K, 4M\n(default: start small, and grow under pressure)",
	  .apply = apply_ring_size },
	{ "threads", 0, "[N]", "read with N threads, or one per CPU (default: one per four CPUs)",
	  .apply = apply_threads },
	{ 0 },
};

static int kinds_of_target(const struct target *target)
{
	return (target->pids.count || target->tids.count) + !!target->cgroup.path +
	       !!target->cgroup.container + !!target->cgroup.pod + (target->all || target->judged);
}

bool trace_settings_traces_command(const struct trace_settings *settings)
{
	return !kinds_of_target(&settings->target);
}

int trace_settings_finish(struct trace_settings *settings, const struct command *command,
			  char **operands)
{
	struct target *target = &settings->target;

	target->command = *operands ? operands : NULL;
	if (trace_settings_traces_command(settings)) {
		if (!target->command)
			return command_usage_error(command,
						   "nothing to trace: give -p PID, or -- COMMAND");
		target->follow_forks = !settings->no_follow_forks;
	}
	if (kinds_of_target(target) > 1)
		return command_usage_error(
			command,
			"only one of -p or -t, --container, --pod, --cgroup and -a can be given");
	if (cgroup_target_is_awaited(&target->cgroup) && !target_is_cgroup(target))
		return command_usage_error(command, "%s needs --container or --cgroup",
					   target->cgroup.wait ? "--wait" : "--follow-restarts");
	if (settings->events.frequency_hz && settings->events.period)
		return command_usage_error(command, "-F and -c cannot go together");
	if (settings->options.ring_size && settings->options.ring_mode == RINGS_NEVER)
		return command_usage_error(command, "-m and --rings never cannot go together");
	if (settings->options.ring_size && settings->events.call_graph == CALL_GRAPH_DWARF &&
	    settings->options.ring_size < 2ULL * settings->events.stack_copy_size)
		return command_usage_error(command,
					   "-m must be at least twice the %" PRIu32
					   " bytes of stack that a sample copies",
					   settings->events.stack_copy_size);
	if (!settings->options.readers)
		settings->options.readers =
			MIN((sysconf(_SC_NPROCESSORS_ONLN) + CPUS_PER_READER - 1) / CPUS_PER_READER,
			    DEFAULT_MOST_READERS);
	return settings->is_dry_run ? EXIT_SUCCESS : COMMAND_CONTINUE;
}

void trace_settings_deinit(struct trace_settings *settings)
{
	vec_deinit(&settings->target.pids);
	vec_deinit(&settings->target.tids);
	vec_deinit(&settings->events.requests);
}
