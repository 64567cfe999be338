// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/thread_ring.h"

#include "base/clock.h"
#include "record/bpf/backward_ring.h"
#include "sys/perf_event.h"

/* Far longer than a CPU takes to show others that one of its programs has begun to write. */
#define WRITER_SHOWS_NS (100 * NS_PER_US)
#define TIME_AT (sizeof(struct hy_notice) + offsetof(struct hy_sample, time_ns))

struct thread_ring *thread_ring_new(struct bpf_thread *thread, size_t size)
{
	struct thread_ring *ring = malloc(sizeof(*ring));

	if (ring)
		*ring = (struct thread_ring){ .serial = thread->base.stream.row.serial,
					      .tid = thread->base.stream.row.tid,
					      .size = size,
					      .fd = -1,
					      .thread = thread };
	return ring;
}

/* The timer joins the ring, so that its one descriptor serves both. BPF's map holds the other. */
static int add_timer(struct thread_ring *ring, const struct programs *programs,
		     const struct event *clock)
{
	struct perf_event_attr attr = event_source_attr(clock);
	AUTO_CLOSE int fd = -1;
	int ret;

	attr.write_backward = programs->config.rings_overwrite;
	attr.disabled = 1;
	fd = perf_event_open(&attr, ring->tid, -1);
	if (fd < 0)
		return fd;
	ret = perf_event_ioctl(fd, PERF_EVENT_IOC_SET_BPF,
			       programs_fd_of(programs, clock->kind->program));
	ret = ret ?: perf_event_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
	ret = ret ?: perf_event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	if (ret)
		return ret;
	close(ring->fd);
	ring->fd = take_fd(&fd);
	return 0;
}

int thread_ring_open(struct thread_ring *ring, const struct programs *programs,
		     const struct event_list *events)
{
	const struct hy_config *config = &programs->config;
	struct hy_slot *slot = &programs->slots[ring->serial % HY_SLOTS];
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
		.watermark = 1,
		.wakeup_watermark = ring->size / 4,
		.write_backward = config->rings_overwrite,
	};
	int ret;

	if (__atomic_exchange_n(&slot->claimed, 1, __ATOMIC_ACQUIRE))
		return -EBUSY;
	ring->slot = slot;
	ring->fd = perf_event_open(&attr, ring->tid, -1);
	if (ring->fd < 0)
		return ring->fd;
	ret = programs_set_ring(programs, ring->serial % HY_SLOTS, ring->fd);
	ret = ret
		      ?: perf_ring_init_aside(&ring->ring, ring->fd, ring->size,
					      config->rings_overwrite);
	if (!ret && config->clock_event)
		ret = add_timer(ring, programs, &events->events.items[config->clock_event - 1]);
	/* The events of a thread that has just exited fail in this way. */
	return ret == -ENODEV ? -ESRCH : ret;
}

void thread_ring_close(struct thread_ring *ring, const struct programs *programs)
{
	/* At the end, the whole map goes at once. */
	if (ring->fd >= 0 && !SHARED_LOAD(programs->control->closed))
		programs_set_ring(programs, ring->serial % HY_SLOTS, -1);
	perf_ring_deinit(&ring->ring);
	close_at(&ring->fd);
	if (ring->slot)
		SHARED_STORE(ring->slot->claimed, 0);
	buf_deinit(&ring->copied);
	free(ring);
}

static void allow_writes(struct thread_ring *ring, uint32_t written)
{
	SHARED_STORE(ring->slot->write_limit, written + ring->size / 4 * 3);
}

void thread_ring_publish(struct thread_ring *ring, unsigned int reader)
{
	struct hy_slot *slot = ring->slot;

	slot->reader = reader;
	slot->parked = 0;
	slot->switches = slot->timer_exec_id = 0;
	allow_writes(ring, slot->written);
	SHARED_STORE(slot->owner, ring->serial);
}

void thread_ring_withdraw(struct thread_ring *ring)
{
	/* Sequentially consistent: the time is taken after all CPUs can see it. */
	__atomic_store_n(&ring->slot->owner, 0, __ATOMIC_SEQ_CST);
	ring->withdrawn_ns = clock_now_ns();
}

/* BPF counts itself a writer and only then looks at the owner, with no fence to pay for. */
bool thread_ring_is_settled(const struct thread_ring *ring, uint64_t now_ns)
{
	return now_ns > ring->withdrawn_ns + WRITER_SHOWS_NS && !SHARED_LOAD(ring->slot->writers);
}

static void take_samples(struct thread_ring *ring, struct perf_ring *source,
			 const struct event_list *events, uint64_t until_ns)
{
	size_t size;

	ring->peak_fill = MAX(ring->peak_fill, perf_ring_fill(source));
	while ((size = ring_walk(source, TIME_AT, until_ns, &ring->news))) {
		union {
			struct hy_notice notice;
			uint64_t words[2];
		} head = { .words[1] = perf_ring_word(source, sizeof(uint64_t)) };
		struct hy_sample *sample;

		perf_ring_skip(source, sizeof(head));
		size -= sizeof(head);
		sample = bpf_thread_reserve(ring->thread, &head.notice, size);
		if (sample) {
			perf_ring_copy(source, sample, size);
			bpf_thread_commit(ring->thread, events, &head.notice, sample, false);
		}
		perf_ring_skip(source, size);
	}
}

/* While the ring is paused for this, its thread's samples go by the bridge. */
static void copy_backward_ring(struct thread_ring *ring)
{
	struct bpf_thread *thread = ring->thread;
	uint32_t written = SHARED_LOAD(ring->slot->written);
	int has_wrapped = backward_ring_copy(&ring->ring, ring->fd, &ring->copied_head,
					     &ring->copied, &ring->copy);

	ring->copied_ns = clock_now_ns();
	allow_writes(ring, written);
	if (has_wrapped < 0)
		thread->base.batch.records.failed = true;
	if (has_wrapped <= 0)
		return;
	ring->news.last_sample_ns = ring->copied_ns;
	ring_walk(&ring->copy, TIME_AT, UINT64_MAX, &ring->news);
	thread->base.stream.unbroken_from_ns = ring->news.last_sample_ns;
	thread->base.row_changed = true;
	thread->departure.size = 0;
}

void thread_ring_drain(struct thread_ring *ring, const struct programs *programs,
		       const struct event_list *events, uint64_t until_ns)
{
	if (!programs->config.rings_overwrite) {
		uint64_t tail = ring->ring.tail;

		perf_ring_refresh(&ring->ring);
		take_samples(ring, &ring->ring, events, until_ns);
		if (ring->ring.tail != tail)
			perf_ring_release(&ring->ring);
		return;
	}
	take_samples(ring, &ring->copy, events, until_ns);
	if (until_ns >= ring->copied_ns) {
		perf_ring_refresh(&ring->ring);
		if (ring->ring.head != ring->copied_head)
			copy_backward_ring(ring);
		take_samples(ring, &ring->copy, events, until_ns);
	}
	if (!perf_ring_fill(&ring->copy))
		buf_deinit(&ring->copied);
}
