// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/plain/plain_ring.h"

#include "record/events/sample.h"
#include "sys/perf_event.h"

DEFINE_AUTO(plain_ring)

struct reading {
	uint64_t value, enabled_ns, lost;
};

int plain_ring_open_event(const struct event *event, pid_t tid, struct perf_event_attr *attr)
{
	AUTO_CLOSE int fd = -1;
	int ret = 0;

	attr->disabled = 1;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST;
	/* With PERF_SAMPLE_PERIOD the kernel samples every hit anyway, so -c is take_sample()'s. */
	if (!event_is_sampled(event))
		attr->sample_period = 1;
	fd = perf_event_open(attr, tid, -1);
	if (fd == -EINVAL) { /* before Linux 6.0 */
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
		fd = perf_event_open(attr, tid, -1);
	}
	if (fd < 0)
		return fd == -EPERM ? -EACCES : fd;
	if (event->filter)
		ret = perf_event_ioctl(fd, PERF_EVENT_IOC_SET_FILTER, (unsigned long)event->filter);
	return ret ?: take_fd(&fd);
}

/* The first event maps the ring, and the others join it. */
static int add_event(struct plain_ring *ring, pid_t tid, size_t size, bool at_exec)
{
	const struct event *event = &ring->list->events.items[ring->event_count];
	struct plain_event *opened = &ring->events[ring->event_count];
	struct perf_event_attr attr = event->attr;
	int ret;

	attr.watermark = 1;
	attr.wakeup_watermark = size / 4;
	attr.enable_on_exec = at_exec;
	opened->fd = plain_ring_open_event(event, tid, &attr);
	if (opened->fd < 0)
		return opened->fd;
	ring->counts_losses = attr.read_format & PERF_FORMAT_LOST;
	if (ring->event_count++)
		ret = perf_event_ioctl(opened->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->events[0].fd);
	else
		ret = perf_ring_init(&ring->ring, opened->fd, size, false);
	if (ret)
		return ret;
	return perf_event_ioctl(opened->fd, PERF_EVENT_IOC_ID, (unsigned long)&opened->kernel_id);
}

int plain_ring_new(const struct event_list *list, pid_t tid, size_t size,
		   enum plain_ring_start start, struct plain_ring **out)
{
	AUTO(plain_ring) *ring =
		calloc(1, sizeof(*ring) + list->events.count * sizeof(*ring->events));
	int ret = 0;

	if (!ring)
		return -ENOMEM;
	ring->list = list;
	while (!ret && ring->event_count < list->events.count)
		ret = add_event(ring, tid, size, start == PLAIN_RING_AT_EXEC);
	/* The events of a thread that has just exited fail in this way. */
	if (ret)
		return ret == -ENODEV ? -ESRCH : ret;
	if (start == PLAIN_RING_NOW)
		plain_ring_set_enabled(ring, true);
	*out = TAKE(ring);
	return 0;
}

void plain_ring_free(struct plain_ring *ring)
{
	if (!ring)
		return;
	perf_ring_deinit(&ring->ring);
	for (size_t i = 0; i < ring->event_count; i++)
		close(ring->events[i].fd);
	free(ring);
}

void plain_ring_set_enabled(struct plain_ring *ring, bool enabled)
{
	for (size_t i = 0; i < ring->event_count; i++)
		perf_event_ioctl(ring->events[i].fd,
				 enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static int compare_id(const void *id, const void *event)
{
	return COMPARE(*(const uint64_t *)id, ((const struct plain_event *)event)->kernel_id);
}

/* The kernel gives out ids in rising order. */
static struct plain_event *event_with_id(struct plain_ring *ring, uint64_t id)
{
	return bsearch(&id, ring->events, ring->event_count, sizeof(*ring->events), compare_id);
}

static uint64_t hits_per_sample(const struct event *event)
{
	return event_is_sampled(event) ? 1 : event->bpf.every;
}

static void take_sample(struct plain_ring *ring, struct thread *thread, size_t size)
{
	struct plain_event *source =
		event_with_id(ring, perf_ring_word(&ring->ring, offsetof(struct hy_sample, id)));
	const struct event *event =
		source ? &ring->list->events.items[source - ring->events] : NULL;
	struct hy_sample *sample;

	if (!event || ++source->hits < hits_per_sample(event))
		return;
	source->hits = 0;
	sample = thread_reserve(thread, size);
	if (!sample)
		return;
	perf_ring_copy(&ring->ring, sample, size);
	sample->id = source - ring->events + 1;
	/* Part-way through exec or exit, the kernel's ids are already another thread's, or gone. */
	sample->pid = thread->stream.row.pid;
	sample->tid = thread->stream.row.tid;
	if (event_is_clock(event))
		thread->sampled_ns += *sample_period(sample, event);
	if (!event_is_sampled(event))
		*sample_period(sample, event) *= hits_per_sample(event);
	if (event->bpf.flags & HY_EVENT_STACK_COPY)
		sample_trim_stack(sample, event);
	thread->batch.records.size += sample->size;
	thread->batch.tally.samples++;
}

static void add_loss(struct plain_ring *ring, struct thread *thread, struct plain_event *source,
		     uint64_t records)
{
	size_t index = source - ring->events;
	uint64_t every = hits_per_sample(&ring->list->events.items[index]);

	source->lost += records;
	source->hits += records;
	thread_add_loss(thread, index, source->hits / every,
			MAX(ring->news.last_sample_ns, thread->stream.row.start_ns));
	source->hits %= every;
}

void plain_ring_count_losses(struct plain_ring *ring, struct thread *thread)
{
	for (size_t i = 0; ring->counts_losses && i < ring->event_count; i++) {
		struct plain_event *source = &ring->events[i];
		struct reading reading;

		if (read(source->fd, &reading, sizeof(reading)) == sizeof(reading) &&
		    reading.lost > source->lost)
			add_loss(ring, thread, source, reading.lost - source->lost);
	}
}

/* The record counts for the whole ring, so the events' own counts are better. */
static void take_loss(struct plain_ring *ring, struct thread *thread)
{
	if (ring->counts_losses)
		plain_ring_count_losses(ring, thread);
	else
		add_loss(ring, thread, event_with_id(ring, ring->news.dropped_id) ?: ring->events,
			 ring->news.dropped);
	ring->news.dropped = 0;
}

size_t plain_ring_drain(struct plain_ring *ring, struct thread *thread, uint64_t until_ns)
{
	struct perf_ring *source = &ring->ring;
	size_t fill, size;

	perf_ring_refresh(source);
	fill = perf_ring_fill(source);
	do {
		size = ring_walk(source, offsetof(struct hy_sample, time_ns), until_ns,
				 &ring->news);
		if (unlikely(ring->news.dropped))
			take_loss(ring, thread);
		if (size)
			take_sample(ring, thread, size);
		perf_ring_skip(source, size);
	} while (size);
	if (fill)
		perf_ring_release(source);
	return fill;
}

uint64_t plain_ring_cpu_ns(const struct plain_ring *ring)
{
	struct reading reading = { 0 };

	return read(ring->events[0].fd, &reading, sizeof(reading)) > 0 ? reading.enabled_ns : 0;
}
