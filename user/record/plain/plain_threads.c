// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/plain/plain_threads.h"

#include <sys/epoll.h>

#include "base/clock.h"

/* A ring cannot be replaced without a gap, so it starts with room for this long. */
#define RING_SPAN_NS (250 * NS_PER_MS)
#define GUESSED_PERIOD_NS (250 * NS_PER_US)
/* The larger the ring, the longer it takes to make, and the more of a new thread is missed. */
#define LARGEST_NEWBORN_RING MIB
/* Each ring leaves the same room for as many threads as there are, and this many more. */
#define THREADS_TO_COME 12
/* Between two looks at births and exits. */
#define OPENINGS_AT_ONCE 16
/* A thread that is younger has used no CPU time that /proc would show. */
#define INFANCY_NS NS_PER_MS

void plain_threads_init(struct plain_threads *threads, const struct session_opts *opts)
{
	*threads = (struct plain_threads){ .opts = opts,
					   .epoll_fd = -1,
					   .is_enabled = !opts->options->starts_disabled };
	TAILQ_INIT(&threads->waiting);
}

void plain_threads_check(struct plain_threads *threads, int ret)
{
	reader_stats_check(&threads->stats, ret);
}

static struct thread_row *row_of(struct plain_thread *thread)
{
	return &thread->base.stream.row;
}

static void flush_thread(struct plain_threads *threads, struct plain_thread *thread)
{
	thread_flush(&thread->base, threads->opts->sink, 0, &threads->stats);
}

static void drain(struct plain_threads *threads, struct plain_thread *thread, uint64_t until_ns)
{
	struct plain_ring *ring = thread->ring;
	unsigned int fill = plain_ring_drain(ring, &thread->base, until_ns) * 100 / ring->ring.size;

	if (fill)
		reader_stats_note_fill(&threads->stats, row_of(thread)->tid, fill);
	if (ring->news.was_throttled)
		notes_add(threads->opts->notes, "the kernel throttled sampling; lower -F");
	ring->news.was_throttled = false;
}

static void stop_waiting(struct plain_threads *threads, struct plain_thread *thread)
{
	if (!thread->is_waiting)
		return;
	TAILQ_REMOVE(&threads->waiting, thread, waiting);
	threads->waiting_count--;
	thread->is_waiting = false;
}

struct plain_thread *plain_threads_add(struct plain_threads *threads, const struct thread_row *row)
{
	struct plain_thread *thread = calloc(1, sizeof(*thread));

	if (!thread || u64map_put(&threads->by_tid, row->tid, thread)) {
		free(thread);
		plain_threads_check(threads, -ENOMEM);
		return NULL;
	}
	*row_of(thread) = *row;
	row_of(thread)->serial = ++threads->stats.threads;
	row_of(thread)->flags |= THREAD_ROW_ROUGH;
	thread->base.row_changed = thread->is_waiting = true;
	TAILQ_INSERT_TAIL(&threads->waiting, thread, waiting);
	threads->waiting_count++;
	return thread;
}

static void raise_to(uint64_t *count, uint64_t now, uint64_t at_start)
{
	*count = MAX(*count, now - MIN(now, at_start));
}

static void update_from_ring(struct plain_thread *thread)
{
	if (!thread->ring)
		return;
	raise_to(&row_of(thread)->cpu_ns, thread->cpu_off_ring_ns + plain_ring_cpu_ns(thread->ring),
		 0);
	plain_ring_count_losses(thread->ring, &thread->base);
}

static void update_from_proc(struct plain_thread *thread)
{
	const struct task_state *start = &thread->at_start;
	struct thread_row *row = row_of(thread);
	struct task_state now;

	if (task_state_read_all(row->tid, &now) || (uint32_t)now.pid != row->pid)
		return;
	raise_to(&row->cpu_ns, now.cpu_ns, start->cpu_ns);
	raise_to(&row->run_delay_ns, now.run_delay_ns, start->run_delay_ns);
	raise_to(&row->voluntary_switches, now.voluntary_switches, start->voluntary_switches);
	raise_to(&row->involuntary_switches, now.involuntary_switches, start->involuntary_switches);
	raise_to(&row->minor_faults, now.minor_faults, start->minor_faults);
	raise_to(&row->major_faults, now.major_faults, start->major_faults);
	row->inner_pid = now.inner_pid;
	row->inner_tid = now.inner_tid;
}

void plain_threads_update(struct plain_threads *threads)
{
	u64map_for_each(entry, &threads->by_tid) {
		struct plain_thread *thread = entry->value;

		update_from_proc(thread);
		update_from_ring(thread);
		thread->base.row_changed = true;
	}
}

void plain_threads_set_enabled(struct plain_threads *threads, bool enabled)
{
	threads->is_enabled = enabled;
	u64map_for_each(entry, &threads->by_tid) {
		struct plain_thread *thread = entry->value;

		if (!thread->ring)
			continue;
		if (enabled) {
			update_from_proc(thread);
			raise_to(&thread->cpu_off_ring_ns, row_of(thread)->cpu_ns,
				 plain_ring_cpu_ns(thread->ring));
		}
		plain_ring_set_enabled(thread->ring, enabled);
	}
}

static void close_ring(struct plain_threads *threads, struct plain_thread *thread)
{
	size_t size = thread->ring->ring.size;

	plain_ring_free(TAKE(thread->ring));
	ring_budget_give_back(&threads->budget, size);
	threads->stats.rings--;
	threads->stats.ring_bytes -= size;
}

/* Leaves the thread in the table. */
static void finish_thread(struct plain_threads *threads, struct plain_thread *thread,
			  uint32_t flags, uint64_t time_ns)
{
	struct thread_row *row = row_of(thread);

	stop_waiting(threads, thread);
	if (thread->ring) {
		drain(threads, thread, UINT64_MAX);
		time_ns = MAX(time_ns, thread->ring->news.last_sample_ns);
		update_from_ring(thread);
		close_ring(threads, thread);
	}
	row->end_ns = MAX(time_ns, row->start_ns);
	row->flags |= flags | THREAD_ROW_FINAL | (thread->had_ring ? 0 : THREAD_ROW_MISSED);
	threads->missed += !thread->had_ring;
	threads->stats.cpu_ns += row->cpu_ns;
	threads->stats.sampled_ns += thread->base.sampled_ns;
	thread->base.row_changed = true;
	flush_thread(threads, thread);
	free(thread);
}

void plain_threads_end(struct plain_threads *threads, struct plain_thread *thread, uint32_t flags,
		       uint64_t time_ns)
{
	u64map_remove(&threads->by_tid, row_of(thread)->tid);
	finish_thread(threads, thread, flags, time_ns);
}

void plain_threads_finish(struct plain_threads *threads, uint64_t end_ns)
{
	struct sink *sink = threads->opts->sink;

	u64map_for_each(entry, &threads->by_tid) {
		update_from_proc(entry->value);
		finish_thread(threads, entry->value, 0, end_ns);
	}
	u64map_deinit(&threads->by_tid);
	plain_threads_check(threads, sink->ops->flush(sink, 0, clock_now_ns()));
}

/* The tid alone will not do: it may have a new owner by the time that a report is handled. */
static uint64_t key_of(struct plain_thread *thread)
{
	return row_of(thread)->serial << 32 | row_of(thread)->tid;
}

static int watch_ring(struct plain_threads *threads, struct plain_thread *thread, int operation)
{
	struct epoll_event event = { EPOLLIN, { .u64 = key_of(thread) } };
	int fd = thread->ring->events[0].fd;

	return epoll_ctl(threads->epoll_fd, operation, fd, &event) ? -errno : 0;
}

struct plain_thread *plain_threads_renumber(struct plain_threads *threads,
					    struct plain_thread *thread, uint64_t time_ns)
{
	struct thread_row *old = row_of(thread);
	struct plain_thread *successor =
		plain_threads_add(threads, &(struct thread_row){ .start_ns = time_ns,
								 .pid = old->pid,
								 .tid = old->pid,
								 .ppid = old->ppid,
								 .inner_pid = old->inner_pid,
								 .inner_tid = old->inner_pid,
								 .flags = THREAD_ROW_SUCCESSOR });

	if (successor && thread->ring) {
		drain(threads, thread, time_ns);
		update_from_ring(thread);
		stop_waiting(threads, successor);
		successor->ring = TAKE(thread->ring);
		successor->had_ring = true;
		/* It wraps, and so takes away what the ring has counted so far. */
		successor->cpu_off_ring_ns = -plain_ring_cpu_ns(successor->ring);
		watch_ring(threads, successor, EPOLL_CTL_MOD);
	}
	if (successor)
		task_state_read_all(old->pid, &successor->at_start);
	plain_threads_end(threads, thread, THREAD_ROW_RENUMBERED, time_ns);
	return successor;
}

static size_t wanted_size(const struct plain_threads *threads, bool is_newborn)
{
	size_t size = 0,
	       share = MAX(threads->budget.bytes, 0) / (threads->by_tid.count + THREADS_TO_COME);

	vec_for_each(event, &threads->opts->events->events)
		size += !event_is_sampled(event)
				? threads->budget.largest
				: event_sample_size(event) * RING_SPAN_NS /
					  (event_period_ns(event) ?: GUESSED_PERIOD_NS);
	/* The budget rounds up. */
	size = MIN(size, share / 2);
	return is_newborn ? MIN(size, LARGEST_NEWBORN_RING) : size;
}

static void count_cpu_so_far(struct plain_thread *thread)
{
	struct thread_row *row = row_of(thread);
	struct task_state now;

	if (!thread->is_dormant && clock_now_ns() > row->start_ns + INFANCY_NS &&
	    !task_state_read_times(row->tid, &now))
		raise_to(&thread->cpu_off_ring_ns, now.cpu_ns, thread->at_start.cpu_ns);
}

static enum plain_ring_start start_of(const struct plain_threads *threads,
				      const struct plain_thread *thread)
{
	if (!threads->is_enabled)
		return PLAIN_RING_DISABLED;
	return thread->is_dormant ? PLAIN_RING_AT_EXEC : PLAIN_RING_NOW;
}

/* Returns false if the budget is used up. */
static bool open_ring(struct plain_threads *threads, struct plain_thread *thread)
{
	const struct thread_row *row = row_of(thread);
	size_t size = ring_budget_take(&threads->budget, wanted_size(threads, row->creator_tid));
	enum plain_ring_start start = start_of(threads, thread);
	int ret;

	if (!size)
		return false;
	ret = plain_ring_new(threads->opts->events, row->tid, size, start, &thread->ring);
	if (ret) {
		bool met_limit = ring_budget_refused(&threads->budget, size, ret);

		ring_budget_give_back(&threads->budget, size);
		if (met_limit)
			return size > threads->budget.smallest;
	}
	stop_waiting(threads, thread);
	if (ret == -ESRCH)
		thread->hung_up_ns = clock_now_ns();
	else if (ret)
		notes_add(threads->opts->notes, "thread %u cannot be traced: %s", row->tid,
			  strerrordesc_np(-ret));
	if (ret)
		return true;
	thread->had_ring = true;
	threads->stats.rings++;
	threads->stats.ring_bytes += size;
	count_cpu_so_far(thread);
	plain_threads_check(threads, watch_ring(threads, thread, EPOLL_CTL_ADD));
	return true;
}

bool plain_threads_open_rings(struct plain_threads *threads)
{
	for (unsigned int i = 0; i < OPENINGS_AT_ONCE && threads->waiting_count; i++)
		if (!open_ring(threads, TAILQ_FIRST(&threads->waiting)))
			return false;
	return threads->waiting_count;
}

void plain_threads_drain(struct plain_threads *threads, uint64_t key, bool hung_up,
			 uint64_t until_ns)
{
	struct plain_thread *thread = plain_threads_find(threads, (uint32_t)key);

	if (!thread || !thread->ring || key_of(thread) != key)
		return;
	drain(threads, thread, until_ns);
	thread_write_batch(&thread->base, threads->opts->sink, 0, &threads->stats);
	if (!hung_up)
		return;
	thread->hung_up_ns = until_ns;
	watch_ring(threads, thread, EPOLL_CTL_DEL);
}

void plain_threads_flush(struct plain_threads *threads, uint64_t until_ns)
{
	struct sink *sink = threads->opts->sink;

	threads->first_hang_up_ns = UINT64_MAX;
	u64map_for_each(entry, &threads->by_tid) {
		struct plain_thread *thread = entry->value;

		if (thread->ring)
			drain(threads, thread, until_ns);
		if (thread->hung_up_ns)
			threads->first_hang_up_ns =
				MIN(threads->first_hang_up_ns, thread->hung_up_ns);
		if (!thread->is_dormant)
			flush_thread(threads, thread);
	}
	plain_threads_check(threads, sink->ops->flush(sink, 0, until_ns));
}
