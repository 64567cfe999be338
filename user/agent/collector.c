// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/collector.h"

#include <pthread.h>

#include "analysis/fields/wait.h"
#include "base/clock.h"

/* A container that has just started may take so long to be judged. */
#define VERDICT_GRACE_NS (600 * NS_PER_MS)
/* How long a request waits for a feed that has fallen behind. */
#define PATIENCE_NS (10 * NS_PER_SEC)
#define MOST_INTERVALS 8

struct open_window {
	struct window *window;
	uint64_t whole_ns; /* the feed has all of it once it is past this */
	bool is_requested, is_closed;
	TAILQ_ENTRY(open_window) list;
};

struct collector {
	struct collector_opts opts;
	pthread_mutex_t lock;
	pthread_cond_t closed;
	TAILQ_HEAD(, open_window) windows;
	uint64_t start_ns, next_interval_ns, closed_ns;
	unsigned int requests;
	bool is_finished;
	struct collector_counts counts;
};

static struct open_window *open_window(struct collector *collector, uint64_t from_ns,
				       uint64_t to_ns)
{
	AUTO(window) *window = window_new(from_ns, to_ns, collector->opts.details);
	struct open_window *open = window ? malloc(sizeof(*open)) : NULL;

	if (!open)
		return NULL;
	*open = (struct open_window){ TAKE(window),
				      .whole_ns = collector->opts.has_waits ? UINT64_MAX : to_ns };
	TAILQ_INSERT_TAIL(&collector->windows, open, list);
	return open;
}

static void drop_window(struct collector *collector, struct open_window *open)
{
	TAILQ_REMOVE(&collector->windows, open, list);
	window_free(open->window);
	free(open);
}

/* After a stall, as of a suspended process, one window covers all the time that has passed. */
static int open_intervals(struct collector *collector, uint64_t time_ns)
{
	uint64_t interval_ns = collector->opts.interval_ns;

	while (interval_ns && time_ns >= collector->next_interval_ns) {
		uint64_t from_ns = collector->next_interval_ns, to_ns = from_ns + interval_ns;

		if (time_ns - from_ns > MOST_INTERVALS * interval_ns)
			to_ns = time_ns - (time_ns - from_ns) % interval_ns;
		if (!open_window(collector, from_ns, to_ns))
			return -ENOMEM;
		collector->next_interval_ns = to_ns;
	}
	return 0;
}

int collector_new(const struct collector_opts *opts, struct collector **out)
{
	struct collector *collector = malloc(sizeof(*collector));

	if (!collector)
		return -ENOMEM;
	*collector = (struct collector){ *opts, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
					 .counts.fed_ns = clock_now_ns() };
	TAILQ_INIT(&collector->windows);
	*out = collector;
	return 0;
}

void collector_begin(struct collector *collector, uint64_t start_ns)
{
	collector->start_ns = collector->next_interval_ns = start_ns;
}

void collector_free(struct collector *collector)
{
	for (struct open_window *open = collector ? TAILQ_FIRST(&collector->windows) : NULL, *next;
	     open; open = next) {
		next = TAILQ_NEXT(open, list);
		drop_window(collector, open);
	}
	free(collector);
}

static int add_sample(struct collector *collector, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct collector_counts *counts = &collector->counts;
	struct open_window *open;
	int ret = open_intervals(collector, record->time);

	counts->samples += !record->event->is_off_cpu;
	counts->waits += record->event->is_off_cpu;
	counts->whole += event->ending == ENDING_WHOLE;
	counts->cut += ending_is_cut(event->ending);
	counts->late += record->time < collector->closed_ns;
	TAILQ_FOREACH(open, &collector->windows, list)
		if (!ret && !open->is_closed)
			ret = window_add(open->window, event);
	return ret;
}

int collector_visit(void *context, struct resolver *resolver, struct trace_event *event)
{
	struct collector *collector = context;
	int ret;

	if (event->kind != TRACE_SAMPLE || event_is_waker(event->record->event) ||
	    event->record->time < collector->start_ns ||
	    !subjects_may_want(collector->opts.subjects, event->record->cgroup_id))
		return 0;
	ret = resolver_stack(resolver, event);
	pthread_mutex_lock(&collector->lock);
	ret = ret ?: add_sample(collector, event);
	pthread_mutex_unlock(&collector->lock);
	return ret;
}

/* With the lock held, which it lets go of meanwhile. */
static int send_window(struct collector *collector, struct open_window *open)
{
	const struct collector_opts *opts = &collector->opts;
	struct packing packing = { opts->subjects, opts->period_ns, .take = opts->take,
				   .context = opts->context };
	uint64_t unplaced = 0;
	int ret;

	pthread_mutex_unlock(&collector->lock);
	ret = parcel_pack(open->window, &packing, &unplaced);
	pthread_mutex_lock(&collector->lock);
	collector->counts.unplaced += unplaced;
	collector->counts.folded += open->window->folded;
	collector->closed_ns = open->window->to_ns;
	drop_window(collector, open);
	return ret;
}

static struct open_window *find_whole(struct collector *collector, uint64_t up_to_ns)
{
	struct open_window *open;

	TAILQ_FOREACH(open, &collector->windows, list)
		if (!open->is_closed && open->whole_ns <= up_to_ns &&
		    open->window->to_ns + VERDICT_GRACE_NS <= up_to_ns)
			return open;
	return NULL;
}

/* With the lock held. */
static int close_windows(struct collector *collector, uint64_t up_to_ns)
{
	struct open_window *open;
	int ret = 0;

	while (!ret && (open = find_whole(collector, up_to_ns))) {
		open->is_closed = true;
		if (open->is_requested)
			pthread_cond_broadcast(&collector->closed);
		else
			ret = send_window(collector, open);
	}
	return ret;
}

int collector_catch_up(void *context, uint64_t up_to_ns)
{
	struct collector *collector = context;
	int ret;

	if (up_to_ns == UINT64_MAX)
		return 0;
	pthread_mutex_lock(&collector->lock);
	collector->counts.fed_ns = clock_now_ns();
	ret = open_intervals(collector, up_to_ns) ?: close_windows(collector, up_to_ns);
	pthread_mutex_unlock(&collector->lock);
	return ret;
}

bool collector_awaits_cut(struct collector *collector, uint64_t now_ns)
{
	struct open_window *open;
	bool awaits = false;

	pthread_mutex_lock(&collector->lock);
	TAILQ_FOREACH(open, &collector->windows, list)
		awaits |= open->whole_ns == UINT64_MAX && open->window->to_ns <= now_ns;
	pthread_mutex_unlock(&collector->lock);
	return awaits;
}

void collector_note_cut(struct collector *collector, uint64_t cut_ns)
{
	struct open_window *open;

	pthread_mutex_lock(&collector->lock);
	TAILQ_FOREACH(open, &collector->windows, list)
		if (open->whole_ns == UINT64_MAX && open->window->to_ns <= cut_ns)
			open->whole_ns = clock_now_ns();
	pthread_mutex_unlock(&collector->lock);
}

uint64_t collector_horizon_ns(struct collector *collector)
{
	uint64_t horizon_ns = clock_now_ns();
	struct open_window *open;

	pthread_mutex_lock(&collector->lock);
	if (collector->opts.interval_ns)
		horizon_ns = MIN(horizon_ns, collector->next_interval_ns);
	TAILQ_FOREACH(open, &collector->windows, list)
		horizon_ns = MIN(horizon_ns, open->window->from_ns);
	pthread_mutex_unlock(&collector->lock);
	return horizon_ns;
}

void collector_finish(struct collector *collector, uint64_t end_ns)
{
	struct open_window *open;

	pthread_mutex_lock(&collector->lock);
	collector->is_finished = true;
	TAILQ_FOREACH(open, &collector->windows, list)
		if (!open->is_closed)
			open->window->to_ns =
				MAX(MIN(open->window->to_ns, end_ns), open->window->from_ns);
	close_windows(collector, UINT64_MAX);
	pthread_mutex_unlock(&collector->lock);
}

static void keep_parcel(void *context, struct parcel *parcel)
{
	*(struct parcel **)context = parcel;
}

/* With the lock held. */
static int await_window(struct collector *collector, struct open_window *open)
{
	struct timespec deadline = clock_deadline(open->window->to_ns + PATIENCE_NS);

	open->is_requested = true;
	while (!open->is_closed)
		if (pthread_cond_clockwait(&collector->closed, &collector->lock, CLOCK_MONOTONIC,
					   &deadline))
			break;
	if (open->is_closed)
		return 0;
	open->is_closed = true;
	return -ETIMEDOUT;
}

int collector_request(struct collector *collector, const struct request *request,
		      struct parcel **out)
{
	struct packing packing = { collector->opts.subjects,
				   collector->opts.period_ns,
				   true,
				   request->of_waits,
				   request->container,
				   request->pod,
				   keep_parcel,
				   out };
	uint64_t now_ns = clock_now_ns();
	struct open_window *open = NULL;
	int ret = -EBUSY;

	pthread_mutex_lock(&collector->lock);
	if (collector->requests < COLLECTOR_MOST_REQUESTS && !collector->is_finished) {
		open = open_window(collector, now_ns, now_ns + request->duration_ns);
		collector->requests += !!open;
		ret = open ? await_window(collector, open) : -ENOMEM;
	}
	pthread_mutex_unlock(&collector->lock);
	if (!open)
		return ret;
	ret = ret ?: parcel_pack(open->window, &packing, &(uint64_t){ 0 });
	pthread_mutex_lock(&collector->lock);
	collector->requests--;
	drop_window(collector, open);
	pthread_mutex_unlock(&collector->lock);
	return ret;
}

struct collector_counts collector_count(struct collector *collector)
{
	struct collector_counts counts;

	pthread_mutex_lock(&collector->lock);
	counts = collector->counts;
	pthread_mutex_unlock(&collector->lock);
	return counts;
}
