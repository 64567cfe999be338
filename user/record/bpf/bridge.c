// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/bridge.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>

#include "base/parallel.h"
#include "record/events/counter.h"
#include "record/events/probe.h"
#include "sys/perf_event.h"

struct source {
	int perf_fd, link_fd;
	int cpu; /* -1 if it serves all */
	bool is_timer;
};

struct bridge {
	const struct programs *programs;
	const struct event_list *events;
	pthread_mutex_t lock;
	VEC(struct source) sources;
	unsigned int holds;
};

DEFINE_AUTO(bridge)

static int open_source(struct bridge *bridge, size_t index, int cpu)
{
	const struct event *event = &bridge->events->events.items[index];
	LIBBPF_OPTS(bpf_link_create_opts, link_opts, .perf_event.bpf_cookie = index);
	bool is_timer = event->class == EVENT_SAMPLED && event->bpf.ring_index != HY_NO_RING;
	struct perf_event_attr attr = event->attr;
	AUTO_CLOSE int perf_fd = -1;
	AUTO_CLOSE int link_fd = -1;
	int ret;

	/*
	 * The program collects all that a sample needs; with these the kernel would, for any task.
	 */
	attr.sample_type = PERF_SAMPLE_PERIOD;
	/* But a precise event has to: its registers are no place to start unwinding from. */
	if (attr.precise_ip) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_user = 0;
	}
	attr.pinned = event->class == EVENT_READ && bridge->programs->config.pins_counters;
	attr.exclude_idle = event_is_clock(event);
	/* A tracepoint or probe runs its programs on all CPUs, even while the event is disabled. */
	attr.disabled = !event_is_per_cpu(event) || (is_timer && !bridge->holds);
	perf_fd = perf_event_open(&attr, -1, cpu);
	if (perf_fd < 0)
		return perf_fd;
	if (event->class == EVENT_READ)
		ret = programs_set_counter(bridge->programs, index, cpu, perf_fd);
	else
		ret = link_fd = bpf_link_create(programs_bridge_fd(bridge->programs, event),
						perf_fd, BPF_PERF_EVENT, &link_opts);
	if (ret < 0)
		return ret;
	ret = vec_push(
		&bridge->sources,
		(struct source){ perf_fd, link_fd, event_is_per_cpu(event) ? cpu : -1, is_timer });
	if (!ret)
		perf_fd = link_fd = -1;
	return ret;
}

static int open_event(struct bridge *bridge, size_t index, struct error *err)
{
	const struct event *event = &bridge->events->events.items[index];
	int cpus = libbpf_num_possible_cpus(), ret = 0;

	if (!event_has_source(event))
		return 0;
	for (int cpu = 0; cpu < cpus; cpu++) {
		ret = open_source(bridge, index, cpu);
		if (ret == -ENODEV) /* the CPU is offline */
			ret = 0;
		else if (ret || !event_is_per_cpu(event))
			break;
	}
	if (!ret)
		return 0;
	if (ret != -EMFILE && (event->class == EVENT_KPROBE || event->class == EVENT_UPROBE))
		return probe_explain(event, ret, err);
	ret = counter_explain(event, ret, err);
	if (ret == -EMFILE)
		error_hint(err, "raise `ulimit -n`, or trace fewer events");
	else if (ret == -EACCES)
		error_hint(err, "kernel.perf_event_paranoid is %ld; run as root, or set it to 2",
			   perf_event_sysctl("perf_event_paranoid", 0));
	return ret;
}

int bridge_new(const struct programs *programs, const struct event_list *events,
	       struct bridge **out, struct error *err)
{
	AUTO(bridge) *bridge = calloc(1, sizeof(*bridge));
	int ret = 0;

	if (!bridge)
		return error_no_memory(err);
	*bridge = (struct bridge){ programs, events, PTHREAD_MUTEX_INITIALIZER, .holds = 1 };
	for (size_t i = 0; !ret && i < events->events.count; i++)
		ret = open_event(bridge, i, err);
	if (!ret)
		*out = TAKE(bridge);
	return ret;
}

static int close_source(void *context, UNUSED unsigned int worker, size_t index,
			UNUSED struct error *err)
{
	struct source *source = &((struct bridge *)context)->sources.items[index];

	close_at(&source->link_fd);
	close_at(&source->perf_fd);
	return 0;
}

void bridge_free(struct bridge *bridge)
{
	struct error ignored;

	if (!bridge)
		return;
	/* Each waits for RCU grace periods, and some of those can be shared. */
	parallel_run(PARALLEL_MAX_WORKERS, bridge->sources.count, close_source, bridge, &ignored);
	vec_deinit(&bridge->sources);
	free(bridge);
}

int bridge_renew_cpu(struct bridge *bridge, int cpu)
{
	size_t kept = 0;
	int ret = 0;

	pthread_mutex_lock(&bridge->lock);
	vec_for_each(source, &bridge->sources) {
		if (source->cpu != cpu) {
			bridge->sources.items[kept++] = *source;
			continue;
		}
		close_at(&source->link_fd);
		close_at(&source->perf_fd);
	}
	bridge->sources.count = kept;
	for (size_t i = 0; !ret && i < bridge->events->events.count; i++)
		if (event_is_per_cpu(&bridge->events->events.items[i]))
			ret = open_source(bridge, i, cpu);
	pthread_mutex_unlock(&bridge->lock);
	return ret == -ENODEV ? 0 : ret;
}

static void switch_timers(struct bridge *bridge, unsigned long request)
{
	vec_for_each(source, &bridge->sources)
		if (source->is_timer)
			perf_event_ioctl(source->perf_fd, request, 0);
}

void bridge_hold_timers(struct bridge *bridge)
{
	pthread_mutex_lock(&bridge->lock);
	if (!bridge->holds++)
		switch_timers(bridge, PERF_EVENT_IOC_ENABLE);
	pthread_mutex_unlock(&bridge->lock);
}

void bridge_release_timers(struct bridge *bridge)
{
	pthread_mutex_lock(&bridge->lock);
	if (!--bridge->holds)
		switch_timers(bridge, PERF_EVENT_IOC_DISABLE);
	pthread_mutex_unlock(&bridge->lock);
}
