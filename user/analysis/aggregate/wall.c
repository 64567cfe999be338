// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/wall.h"

#include "analysis/aggregate/wall_idle.h"
#include "base/units.h"

/* A thread found asleep gets its row and its first interval by two readings of the clock. */
#define ATTACH_SLACK_NS 10000
/* The most that one switch is taken to count both as CPU time and as run-queue delay. */
#define WAKE_OVERLAP_NS 100000

/* Those that have had one tid, by start. */
struct tid_owners {
	VEC(struct wall_thread *) threads;
};

struct builder {
	struct wall *wall;
	const struct selection *selection;
	const struct manifest *manifest;
	const struct attr_entry *clock; /* the event that samples running time; may be NULL */
	struct u64map owners;		/* by pid and tid */
	struct wall_idle idle;
	uint64_t samples;
	bool skips_stacks;
};

void wall_deinit(struct wall *wall)
{
	vec_deinit(&wall->threads);
	vec_deinit(&wall->stacks);
	arena_deinit(&wall->thread_memory);
	intern_deinit(&wall->stack_memory);
	intern_deinit(&wall->waker_memory);
	stack_set_deinit(&wall->function_stacks);
	tracepoints_free(wall->tracepoints);
}

static void builder_deinit(struct builder *builder)
{
	u64map_for_each(entry, &builder->owners)
		vec_deinit(&((struct tid_owners *)entry->value)->threads);
	u64map_deinit(&builder->owners);
	wall_idle_deinit(&builder->idle);
}

static const struct attr_entry *find_timed_event(const struct analysis *analysis, bool is_off_cpu)
{
	vec_for_each(event, &analysis->recording->header.events.entries)
		if (attr_entry_counts_time(*event) && (*event)->is_off_cpu == is_off_cpu &&
		    (is_off_cpu || analysis->index->totals.samples_by_event[(*event)->index]))
			return *event;
	return NULL;
}

bool wall_is_recorded(const struct analysis *analysis)
{
	return find_timed_event(analysis, true);
}

/* How much of a span lies in the selected time, and outside pauses. */
static uint64_t clip(const struct builder *builder, uint64_t start_ns, uint64_t end_ns)
{
	start_ns = MAX(start_ns, builder->selection->from_ns);
	end_ns = MIN(end_ns, builder->selection->to_ns);
	if (end_ns <= start_ns)
		return 0;
	return end_ns - start_ns - pauses_within(&builder->manifest->pauses, start_ns, end_ns);
}

static uint64_t owner_key(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

/* These return NULL when out of memory. */
static struct wall_thread *add_thread(struct builder *builder, const struct thread_row *row)
{
	uint32_t pid = row->pid, tid = row->tid;
	struct arena *memory = &builder->wall->thread_memory;
	struct wall_thread *thread = arena_zeros(memory, sizeof(*thread));
	struct tid_owners *owners = u64map_get(&builder->owners, owner_key(pid, tid))
					    ?: arena_zeros(memory, sizeof(*owners));

	if (!thread || !owners || u64map_put(&builder->owners, owner_key(pid, tid), owners) ||
	    vec_push(&owners->threads, thread))
		return NULL;
	*thread = (struct wall_thread){ .pid = pid, .tid = tid };
	memcpy(thread->comm, row->comm, strnlen(row->comm, COMM_SIZE - 1));
	thread->is_selected = selection_matches_thread(builder->selection, row);
	return thread->is_selected && vec_push(&builder->wall->threads, thread) ? NULL : thread;
}

static struct wall_thread *thread_of(struct builder *builder, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	const struct tid_owners *owners =
		u64map_get(&builder->owners, owner_key(record->pid, record->tid));
	const char *last_name = event->task ? machine_task_comm(event->task, UINT64_MAX) : NULL;
	size_t low = 0;

	if (!owners) {
		struct thread_row row = { .pid = record->pid,
					  .tid = record->tid,
					  .end_ns = record->time };

		memcpy(row.comm, last_name ?: event->comm, COMM_SIZE);
		return add_thread(builder, &row);
	}
	for (size_t high = owners->threads.count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (owners->threads.items[middle]->start_ns <= record->time)
			low = middle;
		else
			high = middle;
	}
	return owners->threads.items[low];
}

static int add_table(struct builder *builder, struct analysis *analysis)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	const struct recording *recording = analysis->recording;
	struct error err;

	if (recording->is_hytrace &&
	    thread_table_read(recording->dir_fd, recording->path, &table, &err))
		warnings_add(&analysis->warnings, "%s; life spans are unknown", err.message);
	vec_for_each(row, &table.rows) {
		struct wall_thread *thread = add_thread(builder, row);

		if (!thread)
			return -ENOMEM;
		thread->start_ns = row->start_ns;
		thread->is_preexisting = row->flags & THREAD_ROW_PREEXISTING;
		if (!thread_row_has_usage(row) || row->flags & THREAD_ROW_BYSTANDER)
			continue;
		thread->life_ns = clip(builder, row->start_ns, row->end_ns);
		thread->is_exact = thread->life_ns == row->end_ns - row->start_ns;
		thread->times.running_ns = thread->is_exact ? row->cpu_ns : 0;
		thread->switches = row->voluntary_switches + row->involuntary_switches;
		wall_ledger_init(&thread->ledger, row, builder->manifest);
	}
	return 0;
}

static void add_times(struct wall_times *sum, struct wall_times times)
{
	sum->running_ns += times.running_ns;
	sum->runnable_ns += times.runnable_ns;
	sum->blocked_ns += times.blocked_ns;
	sum->throttled_ns += times.throttled_ns;
}

static void add_to_party(struct wall_party *party, uint32_t pid, uint32_t tid)
{
	if (!party->count++) {
		party->pid = pid;
		party->tid = tid;
	}
	party->is_several |= party->tid != tid;
}

static struct wall_stack *add_stack(struct builder *builder, struct wall_thread *thread,
				    struct resolver *resolver, struct trace_event *event,
				    enum wall_state state, struct wall_times times)
{
	struct wall_stack_key key = { .state = state };
	struct wall *wall = builder->wall;
	struct intern_entry *entry;
	struct wall_stack *stack;
	bool is_empty;

	if (resolver_stack(resolver, event))
		return NULL;
	is_empty = state == WALL_SHORT || (event->depth == 1 && !event->stack[0].address);
	memcpy(key.comm, event->comm, COMM_SIZE);
	key.stack =
		stack_set_add(&wall->function_stacks, event->stack, is_empty ? 0 : event->depth);
	entry = key.stack ? intern_add(&wall->stack_memory, &key, sizeof(key)) : NULL;
	stack = entry ? (struct wall_stack *)entry->value : NULL;
	if (!stack || (!stack->party.count && vec_push(&wall->stacks, stack)) ||
	    wall_idle_meet(&builder->idle, thread, stack, event))
		return NULL;
	add_to_party(&stack->party, event->record->pid, event->record->tid);
	add_times(&stack->times, times);
	for (size_t i = 0; state == WALL_BLOCKED && i < key.stack->depth; i++)
		stack->waits_for_gil |= key.stack->functions[i]->is_gil_wait;
	if (stack->waits_for_gil)
		wall->gil_ns += wall_times_sum(times);
	builder->samples++;
	return stack;
}

static int add_waker(struct wall *wall, struct wall_stack *wakee, const struct wake *wake,
		     uint64_t blocked_ns)
{
	struct wall_waker_key key = { .wakee = wakee,
				      .kind = wake->kind,
				      .in_target = wake->in_target };
	struct intern_entry *entry;
	struct wall_waker *waker;

	memcpy(key.comm, wake->comm, COMM_SIZE);
	key.stack = wake->stack;
	entry = intern_add(&wall->waker_memory, &key, sizeof(key));
	if (!entry)
		return -ENOMEM;
	waker = (struct wall_waker *)entry->value;
	add_to_party(&waker->party, wake->pid, wake->tid);
	waker->blocked_ns += blocked_ns;
	return 0;
}

static bool is_in_time(const struct builder *builder, uint64_t time)
{
	return time >= builder->selection->from_ns && time <= builder->selection->to_ns;
}

static enum wall_state state_of(const struct wait *wait)
{
	if (wait->is_summed)
		return WALL_SHORT;
	if (!wait->is_preempted)
		return WALL_BLOCKED;
	if (wait->is_throttled)
		return WALL_THROTTLED;
	return wait->is_stackless ? WALL_RUNNABLE : WALL_PREEMPTED;
}

static int add_wait(struct builder *builder, struct wall_thread *thread, struct resolver *resolver,
		    struct trace_event *event)
{
	struct wait wait =
		wake_log_wait(tracepoints_wakes(builder->wall->tracepoints), event->record);
	struct wall_times times = { .runnable_ns = wait.runnable_ns,
				    .blocked_ns = wait.blocked_ns };
	uint64_t end_ns = event->record->time, woken_ns = end_ns - MIN(end_ns, wait.runnable_ns);
	struct wall_stack *stack;

	wall_ledger_add(&thread->ledger, &wait, end_ns);
	if (wait.is_split && !wait.is_summed) {
		times.runnable_ns = clip(builder, woken_ns, end_ns);
		times.blocked_ns =
			clip(builder, woken_ns - MIN(woken_ns, wait.blocked_ns), woken_ns);
	} else if (!is_in_time(builder, end_ns)) {
		return 0;
	}
	if (!wall_times_sum(times))
		return 0;
	times.throttled_ns = wait.is_throttled ? times.runnable_ns : 0;
	add_times(&thread->times, times);
	if (builder->skips_stacks)
		return 0;
	stack = add_stack(builder, thread, resolver, event, state_of(&wait), times);
	if (!stack)
		return -ENOMEM;
	stack->inherited +=
		thread->is_preexisting && !wait.is_summed &&
		end_ns - MIN(end_ns, event->record->period) <= thread->start_ns + ATTACH_SLACK_NS;
	stack->unended += wait.is_unended;
	if (wall_idle_is_for_work(stack, &wait))
		thread->idle_ns += wall_times_sum(times);
	return wait.wake ? add_waker(builder->wall, stack, wait.wake, times.blocked_ns) : 0;
}

static int visit(void *context, UNUSED unsigned int worker, struct resolver *resolver,
		 struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct wall_times running = { .running_ns = record->period };
	struct builder *builder = context;
	struct wall_thread *thread;
	const struct wake *wake;

	if (event->kind != TRACE_SAMPLE ||
	    (!record->event->is_off_cpu && record->event != builder->clock))
		return builder->skips_stacks
			       ? 0
			       : wake_log_note(tracepoints_wakes(builder->wall->tracepoints),
					       resolver, event, &wake);
	thread = thread_of(builder, event);
	if (!thread)
		return -ENOMEM;
	if (!thread->is_selected)
		return 0;
	if (record->event->is_off_cpu)
		return add_wait(builder, thread, resolver, event);
	if (!is_in_time(builder, record->time))
		return 0;
	if (!thread->is_exact)
		add_times(&thread->times, running);
	return builder->skips_stacks ||
			       add_stack(builder, thread, resolver, event, WALL_RUNNING, running)
		       ? 0
		       : -ENOMEM;
}

static int compare_threads(const void *left, const void *right)
{
	const struct wall_thread *a = *(struct wall_thread *const *)left;
	const struct wall_thread *b = *(struct wall_thread *const *)right;
	/* By life span, a server's idle helpers would come before its workers. */
	int order = COMPARE(a->is_idle, b->is_idle)
			    ?: COMPARE(b->times.running_ns + b->times.runnable_ns,
				       a->times.running_ns + a->times.runnable_ns);

	order = order ?: COMPARE(b->times.blocked_ns, a->times.blocked_ns);
	return order ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct wall_stack *a = *(struct wall_stack *const *)left;
	const struct wall_stack *b = *(struct wall_stack *const *)right;
	int order = COMPARE(a->is_idle, b->is_idle)
			    ?: COMPARE(wall_times_sum(b->times), wall_times_sum(a->times));

	order = order ?: COMPARE(a->party.tid, b->party.tid);
	return order ?: function_stack_compare(a->key.stack, b->key.stack);
}

static int compare_lightest_waker(const void *left, const void *right)
{
	const struct wall_waker *a = (const void *)(*(struct intern_entry *const *)left)->value;
	const struct wall_waker *b = (const void *)(*(struct intern_entry *const *)right)->value;

	return COMPARE(a->blocked_ns, b->blocked_ns)
		       ?: function_stack_compare(b->key.stack, a->key.stack);
}

/*
 * The scheduler starts a woken thread's clock at the wake-up if that preempts, so the moment until
 * the switch is counted twice. It stays in the CPU time, which then agrees with the thread's own
 * clock. An excess that the switches cannot explain is left to show.
 */
static void remove_overlap(struct wall_thread *thread)
{
	uint64_t sum_ns = wall_times_sum(thread->times);
	uint64_t most_ns = MIN(thread->switches * WAKE_OVERLAP_NS, thread->times.runnable_ns);

	if (thread->is_exact && sum_ns > thread->life_ns)
		thread->times.runnable_ns -= MIN(sum_ns - thread->life_ns, most_ns);
}

static void settle(const struct builder *builder, struct wall_thread *thread)
{
	uint64_t from_ns = MAX(thread->start_ns, builder->selection->from_ns);
	struct wall_times times = thread->times;

	/* Before its window, a flight recorder has let go of intervals on purpose. */
	if (from_ns < builder->manifest->window.start_ns)
		return;
	thread->unaccounted =
		wall_ledger_settle(&thread->ledger, thread->life_ns,
				   times.runnable_ns + times.blocked_ns, times.running_ns);
	builder->wall->unaccounted.ns += thread->unaccounted.ns;
	builder->wall->unaccounted.missing_waits += thread->unaccounted.missing_waits;
}

/*
 * What a hypervisor or an interrupt takes from a running thread is unaccounted too. That is no
 * fault of the recording's, and is taken to be less than the time for which the thread did run.
 */
static bool lacks_waits(const struct wall_thread *thread)
{
	return thread->unaccounted.missing_waits ||
	       (thread->unaccounted.ns > thread->ledger.cpu_ns &&
		thread->unaccounted.ns > thread->life_ns / 100);
}

static void explain(const struct wall *wall, struct warnings *warnings)
{
	const struct wall_thread *worst = NULL;
	uint64_t threads = 0, ns = 0;
	char count[96] = "";

	vec_for_each(thread, &wall->threads) {
		if (!lacks_waits(*thread))
			continue;
		threads++;
		ns += (*thread)->unaccounted.ns;
		if (!worst || (*thread)->unaccounted.ns > worst->unaccounted.ns)
			worst = *thread;
	}
	if (!worst)
		return;
	if (wall->unaccounted.missing_waits)
		snprintf(count, sizeof(count), " (%s or more, by the kernel's count)",
			 units_count(wall->unaccounted.missing_waits).text);
	warnings_add(
		warnings,
		"waits are missing%s: %s of %s thread%s is unaccounted for, most in thread %d (%.1f%% of its life)",
		count, units_duration(ns).text, units_count(threads).text, units_plural(threads),
		(int32_t)worst->tid, units_percent(worst->unaccounted.ns, worst->life_ns));
}

static void finish(const struct builder *builder)
{
	struct wall *wall = builder->wall;
	size_t kept = 0;

	vec_for_each(thread, &wall->threads) {
		remove_overlap(*thread);
		settle(builder, *thread);
		add_times(&wall->all, (*thread)->times);
		wall->life_ns += (*thread)->life_ns;
		if ((*thread)->life_ns || wall_times_sum((*thread)->times))
			wall->threads.items[kept++] = *thread;
	}
	wall->threads.count = kept;
	if (!builder->skips_stacks)
		wall_idle_settle(&builder->idle, wall);
	vec_sort(&wall->threads, compare_threads);
	vec_sort(&wall->stacks, compare_stacks);
	vec_sort(&wall->waker_memory.entries, compare_lightest_waker);
	vec_for_each(entry, &wall->waker_memory.entries) {
		struct wall_waker *waker = (struct wall_waker *)(*entry)->value;

		waker->next = waker->key.wakee->wakers;
		waker->key.wakee->wakers = waker;
	}
}

/* Without resolve, only the threads are added up. */
int wall_build(struct analysis *analysis, const struct resolver_opts *resolve, struct wall *out,
	       struct error *err)
{
	const struct header_info *header = &analysis->recording->header;
	CLEANUP(selection_deinit) struct selection everything = { 0 };
	struct selection *selection = analysis->selection;
	CLEANUP(builder_deinit)
	struct builder builder = {
		.wall = out,
		.selection = selection,
		.manifest = &analysis->recording->manifest,
		.skips_stacks = !resolve,
		.clock = find_timed_event(analysis, false),
	};
	struct visitor visitor = {
		.resolve = resolve ? *resolve : (struct resolver_opts){ .inlines = INLINE_NEVER },
		.is_lazy = true,
		.shows_progress = true,
		.visit = visit,
		.context = &builder,
	};
	int ret;

	/* An interned key follows its value, which makes the two one struct. */
	*out = (struct wall){
		.stack_memory.value_size = offsetof(struct wall_stack, key),
		.waker_memory.value_size = offsetof(struct wall_waker, key),
	};
	if (selection_bind(&everything, &header->events, 0, 0, err) ||
	    add_table(&builder, analysis) ||
	    tracepoints_new(&header->events, &header->tracing_data, false, &analysis->warnings,
			    &out->tracepoints))
		return error_no_memory(err);
	/* A waker may be any thread, and an interval's sample may come after the selected time. */
	analysis->selection = &everything;
	ret = analysis_visit_in_order(analysis, &visitor, err);
	analysis->selection = selection;
	analysis->selected_samples = builder.samples;
	finish(&builder);
	explain(out, &analysis->warnings);
	return ret;
}

int wall_check(struct analysis *analysis, struct error *err)
{
	const struct attr_entry *off_cpu = find_timed_event(analysis, true);
	CLEANUP(wall_deinit) struct wall wall = { 0 };

	if (!off_cpu || !analysis->selection->events[off_cpu->index])
		return 0;
	return wall_build(analysis, NULL, &wall, err);
}
