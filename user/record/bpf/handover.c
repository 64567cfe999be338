// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/handover.h"

#include "base/clock.h"
#include "perfdata/format.h"
#include "record/bpf/backward_ring.h"
#include "record/core/notes.h"
#include "record/events/sample.h"
#include "sys/perf_event.h"

/* Hits that BPF can have counted and perf not yet written: one for each level of interrupt. */
#define HITS_IN_FLIGHT 4
/* How long a counted hit may take to reach the ring. */
#define WRITE_GRACE_NS (100 * NS_PER_MS)

static void thread_ring_free(struct thread_ring *ring)
{
	if (!ring)
		return;
	perf_ring_deinit(&ring->ring);
	for (unsigned int i = 0; i < ring->event_count; i++)
		close(ring->events[i].fd);
	free(ring);
}

DEFINE_AUTO(thread_ring)

/* BPF looks for a thread's slot only while its count is above zero. */
static void count_holder(const struct handover *handover, const struct thread *thread, int change)
{
	__u32 *holders = handover->programs->control->ring_holders;

	__atomic_add_fetch(&holders[thread->stream.row.serial % HY_RING_HOLDERS], change,
			   __ATOMIC_SEQ_CST);
}

/*
 * Each field costs the target time at every sample, so rings leave out what the reader knows: the
 * thread's ids, and with a single event that event's. But a copy of the stack can fill a record to
 * its largest size, which leaves no room to put them back.
 */
void handover_init(struct handover *handover)
{
	if (!handover->programs->config.max_user_stack_size)
		handover->omitted =
			PERF_SAMPLE_TID |
			(handover->events->ring_event_count > 1 ? 0 : PERF_SAMPLE_IDENTIFIER);
	handover->omitted_size = sizeof(uint64_t) * __builtin_popcountll(handover->omitted);
}

static uint64_t time_of_next(const struct handover *handover, const struct perf_ring *source)
{
	return perf_ring_word(source, offsetof(struct hy_sample, time_ns) - handover->omitted_size);
}

static int find_slot(const struct handover *handover, uint64_t serial, struct thread_ring *ring)
{
	const struct programs *programs = handover->programs;
	size_t bucket = hy_bucket_of(serial, handover->reader, programs->config.buckets_per_reader);

	for (size_t way = 0; way < HY_BUCKET_WAYS; way++) {
		if (programs->buckets[bucket].owners[way])
			continue;
		ring->owner = &programs->buckets[bucket].owners[way];
		ring->slot = programs_slot(programs, bucket * HY_BUCKET_WAYS + way);
		return 0;
	}
	return -ENOSPC;
}

/* The first event maps the ring, and the others join it. */
static int open_event(const struct handover *handover, struct thread_ring *ring, pid_t tid,
		      size_t size)
{
	uint16_t index = handover->events->ring_events[ring->event_count];
	const struct event *event = &handover->events->events.items[index];
	struct ring_event *opened = &ring->events[ring->event_count];
	struct perf_event_attr attr = event->attr;
	int fd, ret;

	attr.sample_type &= ~handover->omitted;
	attr.watermark = 1;
	attr.wakeup_watermark = handover->overwrites ? size : size / 4;
	attr.write_backward = handover->overwrites;
	fd = perf_event_open_counting_drops(&attr, tid, -1);
	if (fd < 0)
		return fd;
	*opened = (struct ring_event){ .fd = fd,
				       .index = index,
				       .is_sampled = event->class == EVENT_SAMPLED,
				       .is_clock = event_is_clock(event) };
	if (!opened->is_sampled)
		ring->sample_size = MAX(ring->sample_size, event_sample_size(event));
	if (ring->event_count++)
		ret = perf_event_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->events[0].fd);
	else
		ret = perf_ring_init(&ring->ring, fd, size, handover->overwrites);
	if (!ret && event->filter)
		ret = perf_event_ioctl(fd, PERF_EVENT_IOC_SET_FILTER, (unsigned long)event->filter);
	/* Mapping the ring of a thread that has just exited fails in this way. */
	if (ret == -ENODEV)
		return -ESRCH;
	return ret ?: perf_event_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&opened->kernel_id);
}

/*
 * Tells BPF how many hits are sure to fit, so that it falls back on the bridge before one is lost.
 */
static void extend_credit(struct thread_ring *ring)
{
	uint64_t settled = 0;

	for (unsigned int i = 0; i < ring->event_count; i++)
		if (!ring->events[i].is_sampled)
			settled += ring->events[i].kept + ring->events[i].lost;
	SHARED_STORE(ring->slot->hit_limit,
		     settled + MAX(ring->ring.size / 8 * 7 / ring->sample_size, 1));
}

/* The bridge has all that the ring holds so far, and what a flood has already pushed out of it. */
static void discard_start(struct thread_ring *ring)
{
	size_t fill;

	perf_ring_refresh(&ring->ring);
	fill = perf_ring_fill(&ring->ring);
	perf_ring_skip(&ring->ring, fill);
	perf_ring_release(&ring->ring);
	for (unsigned int i = 0; fill && i < ring->event_count; i++)
		if (ring->events[i].is_sampled)
			perf_event_read_drops(ring->events[i].fd, &ring->events[i].dropped_early);
}

/* From here on, BPF gives the thread's hits to the ring. */
static void publish(const struct handover *handover, const struct thread *thread,
		    struct thread_ring *ring)
{
	memset(ring->slot, 0, HY_SLOT_SIZE(ring->event_count));
	ring->slot->switches = thread->switches.count;
	if (handover->overwrites) {
		ring->slot->hit_limit = UINT64_MAX;
		/* Nobody is going to see its first tick. */
		for (unsigned int i = 0; i < ring->event_count; i++)
			ring->slot->windows[i].from_ns =
				ring->events[i].is_sampled ? clock_now_ns() : 0;
	} else {
		extend_credit(ring);
		discard_start(ring);
	}
	SHARED_STORE(*ring->owner, thread->stream.row.serial);
}

int handover_open(struct handover *handover, struct thread *thread, size_t size)
{
	unsigned int count = handover->events->ring_event_count;
	AUTO(thread_ring) *ring = calloc(1, sizeof(*ring) + count * sizeof(*ring->events));
	int ret = ring ? find_slot(handover, thread->stream.row.serial, ring) : -ENOMEM;

	if (ret)
		return ret;
	ring->sample_size = sizeof(struct hy_sample);
	ring->overflows_in_use = UINT64_MAX;
	while (!ret && ring->event_count < count)
		ret = open_event(handover, ring, thread->stream.row.tid, size);
	if (ret)
		return ret;
	count_holder(handover, thread, 1);
	publish(handover, thread, ring);
	thread->ring = TAKE(ring);
	return 0;
}

static struct ring_event *event_of_next(struct thread_ring *ring, const struct perf_ring *source)
{
	uint64_t kernel_id;

	if (ring->event_count == 1)
		return ring->events;
	kernel_id = perf_ring_word(source, offsetof(struct hy_sample, id));
	for (unsigned int i = 0; i < ring->event_count; i++)
		if (ring->events[i].kernel_id == kernel_id)
			return &ring->events[i];
	return NULL;
}

static bool owns_hit(const struct hy_window *window, uint64_t time_ns)
{
	uint64_t from_ns = SHARED_LOAD(window->from_ns), until_ns = SHARED_LOAD(window->until_ns);

	return from_ns && time_ns >= from_ns && (!until_ns || time_ns < until_ns);
}

static bool had_left(const struct handover *handover, const struct hy_slot *slot, uint64_t time_ns)
{
	uint64_t left_ns =
		SHARED_LOAD(slot->left_ns) ?: SHARED_LOAD(handover->programs->control->paused_ns);

	return left_ns && time_ns >= left_ns;
}

/*
 * A thread's own timer first fires after a whole period, and on average misses half of one at the
 * end. So the bridge keeps sampling until that first tick, and every other first tick is kept too.
 */
static bool owns_tick(struct handover *handover, struct hy_slot *slot, struct hy_window *window,
		      uint64_t time_ns)
{
	if (had_left(handover, slot, time_ns))
		return false;
	if (window->from_ns)
		return time_ns >= window->from_ns;
	SHARED_STORE(window->from_ns, time_ns);
	handover->coin = !handover->coin;
	return handover->coin || !handover->timers_running;
}

static void take_sample(struct handover *handover, struct thread *thread,
			const struct perf_ring *source, struct perf_event_header header,
			uint64_t time_ns)
{
	struct thread_ring *ring = thread->ring;
	struct ring_event *event = event_of_next(ring, source);
	size_t size = header.size + handover->omitted_size;
	const struct event *description;
	struct hy_window *window;
	struct hy_sample *sample;

	if (!event)
		return;
	window = &ring->slot->windows[event - ring->events];
	if (event->is_sampled ? !owns_tick(handover, ring->slot, window, time_ns)
			      : !owns_hit(window, time_ns))
		return;
	sample = thread_reserve(thread, size);
	if (!sample)
		return;
	perf_ring_copy(source, (char *)sample + handover->omitted_size, header.size);
	description = &handover->events->events.items[event->index];
	/* Part-way through exec or exit, the kernel's ids would be another thread's, or gone. */
	*sample = (struct hy_sample){
		.type = header.type,
		.misc = header.misc,
		.size = size,
		.id = event->index + 1,
		.ip = perf_ring_word(source, handover->omitted & PERF_SAMPLE_IDENTIFIER
						     ? sizeof(header)
						     : offsetof(struct hy_sample, ip)),
		.pid = thread->stream.row.pid,
		.tid = thread->stream.row.tid,
		.time_ns = time_ns,
	};
	if (event->is_clock)
		thread->sampled_ns += *sample_period(sample, description);
	if (!event->is_sampled) {
		/* A few tracepoints put nanoseconds here, which the bridge cannot see. */
		*sample_period(sample, description) = 1;
		ring->sample_size = MAX(ring->sample_size, size);
		thread->hits++;
	}
	if (description->bpf.flags & HY_EVENT_STACK_COPY)
		sample_trim_stack(sample, description, thread->stack_top);
	thread->batch.records.size += sample->size;
	thread->batch.tally.samples++;
	event->kept++;
}

static void take_from(struct handover *handover, struct thread *thread, struct perf_ring *source,
		      uint64_t until_ns)
{
	struct thread_ring *ring = thread->ring;
	struct perf_event_header header;

	ring->peak_fill = MAX(ring->peak_fill, perf_ring_fill(source));
	for (; perf_ring_peek(source, &header); perf_ring_skip(source, header.size)) {
		if (likely(header.type == PERF_RECORD_SAMPLE)) {
			uint64_t time_ns = time_of_next(handover, source);

			if (time_ns > until_ns)
				break;
			ring->last_data_ns = time_ns;
			/* A LOST record comes before the next sample that fits. */
			if (unlikely(had_left(handover, ring->slot, time_ns)))
				ring->overflows_in_use =
					MIN(ring->overflows_in_use, ring->overflows);
			take_sample(handover, thread, source, header, time_ns);
		} else if (header.type == PERF_RECORD_LOST) {
			ring->overflows +=
				perf_ring_word(source, offsetof(struct perf_record_lost, count));
		} else if (header.type == PERF_RECORD_THROTTLE) {
			notes_add(handover->notes, "the kernel throttled sampling; lower -F");
		}
	}
}

static void take_records(struct handover *handover, struct thread *thread, uint64_t until_ns)
{
	if (handover->overwrites)
		return;
	perf_ring_refresh(&thread->ring->ring);
	take_from(handover, thread, &thread->ring->ring, until_ns);
	perf_ring_release(&thread->ring->ring);
}

static void count_loss(struct thread *thread, struct ring_event *event, uint64_t total,
		       uint64_t time_ns)
{
	if (total <= event->lost)
		return;
	thread_add_loss(thread, event->index, total - event->lost, time_ns);
	thread->batch.tally.lost_on_ring += total - event->lost;
	event->lost = total;
}

/*
 * BPF's count of hits, less those kept, is the loss. The kernel's own count would include hits that
 * the bridge has. While hits may be in flight this gives a lower bound, and the last call the rest.
 */
static void count_losses(struct handover *handover, struct thread *thread, uint64_t in_flight)
{
	struct thread_ring *ring = thread->ring;
	uint64_t hits[HY_MAX_RING_EVENTS] = { 0 }, unexplained, time_ns;

	for (unsigned int i = 0; i < ring->event_count; i++)
		hits[i] = SHARED_LOAD(ring->slot->windows[i].hits);
	take_records(handover, thread, UINT64_MAX);
	time_ns = MAX(ring->last_data_ns, thread->stream.row.start_ns);
	unexplained = ring->overflows;
	for (unsigned int i = 0; i < ring->event_count; i++) {
		struct ring_event *event = &ring->events[i];

		if (event->is_sampled)
			continue;
		count_loss(thread, event, hits[i] - MIN(hits[i], event->kept + in_flight), time_ns);
		unexplained -= MIN(unexplained, event->lost);
	}
	/*
	 * For ticks there is only the kernel's count: by event where it has that, or else the
	 * ring's. It goes on after the thread has left, when the bridge has those ticks.
	 */
	for (unsigned int i = 0; i < ring->event_count && !handover->overwrites; i++) {
		struct ring_event *event = &ring->events[i];
		uint64_t dropped = unexplained;

		if (!event->is_sampled)
			continue;
		perf_event_read_drops(event->fd, &dropped);
		count_loss(thread, event,
			   MIN(dropped - event->dropped_early, ring->overflows_in_use), time_ns);
		unexplained = 0;
	}
}

void handover_drain(struct handover *handover, struct thread *thread, uint64_t until_ns)
{
	struct thread_ring *ring = thread->ring;
	uint64_t overflows = ring->overflows, tail = ring->ring.tail;

	take_records(handover, thread, until_ns);
	if (ring->overflows != overflows)
		count_losses(handover, thread, HITS_IN_FLIGHT);
	if (ring->ring.tail != tail)
		extend_credit(ring);
}

bool handover_is_duplicate(const struct handover *handover, const struct thread *thread,
			   unsigned int event, uint64_t time_ns)
{
	unsigned int index = handover->events->events.items[event].bpf.ring_index;
	const struct hy_slot *slot = thread->ring->slot;
	uint64_t left_ns;

	if (index == HY_NO_RING || !thread->ring->events[index].is_sampled)
		return false;
	left_ns = SHARED_LOAD(slot->left_ns);
	return slot->windows[index].from_ns && time_ns > slot->windows[index].from_ns &&
	       (!left_ns || time_ns < left_ns);
}

void handover_leave(struct thread *thread, uint64_t time_ns)
{
	__u64 unset = 0;

	__atomic_compare_exchange_n(&thread->ring->slot->left_ns, &unset, time_ns, false,
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

bool handover_is_settled(const struct handover *handover, const struct thread *thread,
			 uint64_t now_ns)
{
	const struct thread_ring *ring = thread->ring;
	uint64_t left_ns = SHARED_LOAD(ring->slot->left_ns);

	if (now_ns > left_ns + WRITE_GRACE_NS)
		return true;
	/* If BPF took the step, the thread knows of it. */
	if (SHARED_LOAD(ring->slot->leave_reason) == HY_LEAVE_ASKED &&
	    now_ns < left_ns + HANDOVER_GRACE_NS)
		return false;
	for (unsigned int i = 0; i < ring->event_count && !handover->overwrites; i++)
		if (SHARED_LOAD(ring->slot->windows[i].hits) >
		    ring->events[i].kept + ring->events[i].lost)
			return false;
	return true;
}

void handover_harvest(struct handover *handover, struct thread *thread)
{
	struct thread_ring *ring = thread->ring;
	uint64_t oldest_ns = SHARED_LOAD(ring->slot->left_ns);
	struct perf_event_header header;
	struct perf_ring view;
	int has_wrapped = backward_ring_copy(&ring->ring, ring->events[0].fd, &ring->harvested_head,
					     &handover->harvest, &view);

	if (has_wrapped < 0) {
		thread->batch.records.failed = true;
		return;
	}
	if (perf_ring_peek(&view, &header) && header.type == PERF_RECORD_SAMPLE)
		oldest_ns = MIN(oldest_ns, time_of_next(handover, &view));
	take_from(handover, thread, &view, UINT64_MAX);
	/* What the kernel dropped during a pause, the bridge has. */
	ring->overflows = 0;
	if (has_wrapped)
		thread->stream.unbroken_from_ns = oldest_ns;
	else
		count_losses(handover, thread, 0);
	thread->row_changed = true;
}

/* In another slot, since BPF may yet write to the old one. */
int handover_resume(struct handover *handover, struct thread *thread)
{
	struct thread_ring *ring = thread->ring;
	__u64 *earlier_owner = ring->owner;
	int ret = find_slot(handover, thread->stream.row.serial, ring);

	if (ret)
		return ret;
	SHARED_STORE(*earlier_owner, 0);
	for (unsigned int i = 0; i < ring->event_count; i++)
		ring->events[i].kept = ring->events[i].lost = 0;
	publish(handover, thread, ring);
	return 0;
}

void handover_close(struct handover *handover, struct thread *thread)
{
	if (!handover->overwrites)
		count_losses(handover, thread, 0);
	SHARED_STORE(*thread->ring->owner, 0);
	count_holder(handover, thread, -1);
	thread_ring_free(TAKE(thread->ring));
}
