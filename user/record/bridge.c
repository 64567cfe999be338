// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bridge.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>

#include "sys/perf_event.h"

struct source {
	int perf_fd, link_fd;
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
	struct perf_event_attr attr = event->attr;
	AUTO_CLOSE int perf_fd = -1;
	AUTO_CLOSE int link_fd = -1;
	int ret;

	/* The program collects all that a sample needs; with these the kernel would, for any task.
	 */
	attr.sample_type = PERF_SAMPLE_PERIOD;
	attr.exclude_idle = event_is_clock(event);
	/* A tracepoint runs its programs on all CPUs even while the event is disabled. */
	attr.disabled = event->class == EVENT_TRACEPOINT;
	perf_fd = perf_event_open(&attr, -1, cpu);
	if (perf_fd < 0)
		return perf_fd;
	link_fd = bpf_link_create(programs_bridge_fd(bridge->programs, event), perf_fd,
				  BPF_PERF_EVENT, &link_opts);
	if (link_fd < 0)
		return link_fd;
	ret = vec_push(&bridge->sources,
		       (struct source){ perf_fd, link_fd,
					event->class == EVENT_SAMPLED &&
						event->bpf.ring_index != HY_NO_RING });
	if (!ret)
		perf_fd = link_fd = -1;
	return ret;
}

static int open_event(struct bridge *bridge, size_t index, struct error *err)
{
	const struct event *event = &bridge->events->events.items[index];
	int cpus = libbpf_num_possible_cpus(), ret = 0;

	for (int cpu = 0; cpu < cpus; cpu++) {
		ret = open_source(bridge, index, cpu);
		if (ret == -ENODEV) /* the CPU is offline */
			ret = 0;
		else if (ret || event->class == EVENT_TRACEPOINT)
			break;
	}
	if (!ret)
		return 0;
	ret = error_sys(err, ret, "cannot trace %s", event->name);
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

void bridge_free(struct bridge *bridge)
{
	if (!bridge)
		return;
	vec_for_each(source, &bridge->sources) {
		close(source->link_fd);
		close(source->perf_fd);
	}
	vec_deinit(&bridge->sources);
	free(bridge);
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
