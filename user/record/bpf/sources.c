// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/sources.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>

#include "base/log.h"
#include "base/parallel.h"
#include "record/bpf/return_probes.h"
#include "record/events/probe.h"
#include "sys/perf_event.h"
#include "sys/pmu.h"

struct source {
	int perf_fd, link_fd;
	int cpu; /* -1 if it serves all */
	bool is_timer;
};

struct sources {
	const struct programs *programs;
	const struct event_list *events;
	pthread_mutex_t lock;
	VEC(struct source) all;
	unsigned int holds;
};

DEFINE_AUTO(sources)

/* site is a probe's, or NULL. With `at_entry`, it is the second source that a return probe has. */
static int open_source(struct sources *sources, size_t index, int cpu,
		       const struct probe_site *site, bool at_entry)
{
	const struct event *event = &sources->events->events.items[index];
	LIBBPF_OPTS(bpf_link_create_opts, link_opts,
		    .perf_event.bpf_cookie = (index + 1) | (site ? (uint64_t)site->plan << 32 : 0));
	bool is_timer = index + 1 == sources->programs->config.clock_event;
	struct perf_event_attr attr =
		site ? probe_site_attr(event, site, at_entry) : event_source_attr(event);
	const char *program =
		at_entry ? event->kind->entry_program : event_program(sources->events, event);
	AUTO_CLOSE int perf_fd = -1;
	AUTO_CLOSE int link_fd = -1;
	int ret;

	if (event->pmu && !pmu_serves_cpu(event->pmu, cpu))
		return 0;
	attr.pinned =
		event->kind->measure == MEASURE_READINGS && sources->programs->config.pins_counters;
	/* A tracepoint or probe runs its programs on all CPUs, even while the event is disabled. */
	attr.disabled = event->kind->reach != REACH_EACH_CPU || (is_timer && !sources->holds);
	perf_fd = perf_event_open(&attr, -1, cpu);
	if (perf_fd < 0)
		return perf_fd;
	if (event->kind->measure == MEASURE_READINGS)
		ret = programs_set_counter(sources->programs, index, cpu, perf_fd);
	else
		ret = link_fd = bpf_link_create(programs_fd_of(sources->programs, program), perf_fd,
						BPF_PERF_EVENT, &link_opts);
	if (ret < 0)
		return ret;
	ret = vec_push(&sources->all,
		       (struct source){ perf_fd, link_fd,
					event->kind->reach == REACH_EACH_CPU ? cpu : -1,
					is_timer });
	if (!ret)
		perf_fd = link_fd = -1;
	return ret;
}

/* One of several functions may be beyond probing: the kernel frees its start-up code, for one. */
static int open_probe(struct sources *sources, size_t index)
{
	const struct event *event = &sources->events->events.items[index];
	size_t refused = 0;
	struct error why;
	int ret = 0;

	vec_for_each(site, &event->sites) {
		/* Of two kprobes in one place, the later runs first, as the return probe must. */
		int result =
			event->kind->entry_program ? open_source(sources, index, 0, site, true) : 0;

		result = result ?: open_source(sources, index, 0, site, false);
		if (result == -EMFILE || result == -EACCES || result == -EPERM || result == -ENOMEM)
			return result;
		refused += !!result;
		ret = result ?: ret;
	}
	if (!refused || (refused == event->sites.count && !event->is_of_glob))
		return ret;
	probe_explain(event, ret, &why);
	log_warn("%s, in %zu of its %zu places", why.message, refused, event->sites.count);
	return 0;
}

static int open_event(struct sources *sources, size_t index, struct error *err)
{
	const struct event *event = &sources->events->events.items[index];
	int cpus = libbpf_num_possible_cpus(), ret = 0;

	if (event->kind->reach == REACH_NONE ||
	    return_probes_fexit(&sources->programs->config, index) >= 0)
		return 0;
	if (event->sites.count)
		ret = open_probe(sources, index);
	for (int cpu = 0; !event->sites.count && cpu < cpus; cpu++) {
		ret = open_source(sources, index, cpu, NULL, false);
		if (ret == -ENODEV) /* the CPU is offline */
			ret = 0;
		else if (ret || event->kind->reach != REACH_EACH_CPU)
			break;
	}
	if (!ret)
		return 0;
	ret = ret == -EMFILE ? error_sys(err, ret, "cannot trace %s", event->name)
			     : event->kind->explain(event, ret, err);
	if (ret == -EMFILE)
		error_hint(err, "raise `ulimit -n`, or trace fewer events");
	else if (ret == -EACCES && !*err->hint)
		error_hint(err, "kernel.perf_event_paranoid is %ld; run as root, or set it to 2",
			   perf_event_sysctl("perf_event_paranoid", 0));
	return ret;
}

int sources_new(const struct programs *programs, const struct event_list *events,
		struct sources **out, struct error *err)
{
	AUTO(sources) *sources = calloc(1, sizeof(*sources));
	int ret = 0;

	if (!sources)
		return error_no_memory(err);
	*sources = (struct sources){ programs, events, PTHREAD_MUTEX_INITIALIZER, .holds = 1 };
	for (size_t i = 0; !ret && i < events->events.count; i++)
		ret = open_event(sources, i, err);
	if (!ret)
		*out = TAKE(sources);
	return ret;
}

static int close_source(void *context, UNUSED unsigned int worker, size_t index,
			UNUSED struct error *err)
{
	struct source *source = &((struct sources *)context)->all.items[index];

	close_at(&source->link_fd);
	close_at(&source->perf_fd);
	return 0;
}

void sources_free(struct sources *sources)
{
	struct error ignored;

	if (!sources)
		return;
	/* Each waits for RCU grace periods, and some of those can be shared. */
	parallel_run(PARALLEL_MAX_WORKERS, sources->all.count, close_source, sources, &ignored);
	vec_deinit(&sources->all);
	free(sources);
}

int sources_renew_cpu(struct sources *sources, int cpu)
{
	size_t kept = 0;
	int ret = 0;

	pthread_mutex_lock(&sources->lock);
	vec_for_each(source, &sources->all) {
		if (source->cpu != cpu) {
			sources->all.items[kept++] = *source;
			continue;
		}
		close_at(&source->link_fd);
		close_at(&source->perf_fd);
	}
	sources->all.count = kept;
	for (size_t i = 0; !ret && i < sources->events->events.count; i++)
		if (sources->events->events.items[i].kind->reach == REACH_EACH_CPU)
			ret = open_source(sources, i, cpu, NULL, false);
	pthread_mutex_unlock(&sources->lock);
	return ret == -ENODEV ? 0 : ret;
}

static void switch_timers(struct sources *sources, unsigned long request)
{
	SHARED_STORE(sources->programs->control->cpu_timers_off, request == PERF_EVENT_IOC_DISABLE);
	vec_for_each(source, &sources->all)
		if (source->is_timer)
			perf_event_ioctl(source->perf_fd, request, 0);
}

void sources_hold_timers(struct sources *sources)
{
	pthread_mutex_lock(&sources->lock);
	if (!sources->holds++)
		switch_timers(sources, PERF_EVENT_IOC_ENABLE);
	pthread_mutex_unlock(&sources->lock);
}

void sources_release_timers(struct sources *sources)
{
	pthread_mutex_lock(&sources->lock);
	if (!--sources->holds)
		switch_timers(sources, PERF_EVENT_IOC_DISABLE);
	pthread_mutex_unlock(&sources->lock);
}
