// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/event_plan.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/syscalls.h"
#include "base/text.h"
#include "hytrace/notice.h"
#include "perfdata/layout.h"
#include "perfdata/synth.h"
#include "record/events/call_events.h"
#include "record/events/event_names.h"
#include "record/events/latency_plan.h"
#include "record/events/made_up_format.h"
#include "sys/perf_event.h"

/* perf's sample_regs_user bits for the registers that bpf/arch.h stores. */
#if defined(__x86_64__)
#define USER_REGS_MASK 0xff0fffULL
#elif defined(__aarch64__)
#define USER_REGS_MASK ((1ULL << 33) - 1)
#endif

#define SHORTEST_CLOCK_PERIOD_NS 10000
/* With more events than this, system calls share one tracepoint. */
#define MOST_ATTACHED_ALONE 16

static uint64_t allowed_frequency(uint64_t wanted_hz)
{
	uint64_t limit_hz = MIN(perf_event_sysctl("perf_event_max_sample_rate", INT32_MAX),
				(long)(NS_PER_SEC / SHORTEST_CLOCK_PERIOD_NS));

	if (wanted_hz <= limit_hz || wanted_hz == EVENT_HIGHEST_HZ)
		return MIN(wanted_hz, limit_hz);
	log_warn("sampling at %" PRIu64 " Hz, not %" PRIu64
		 ": that is all that this kernel allows (kernel.perf_event_max_sample_rate)",
		 limit_hz, wanted_hz);
	return limit_hz;
}

static int set_period(struct event *event, const struct event_opts *opts, struct error *err)
{
	enum event_measure measure = event->kind->measure;
	uint64_t period = event->own_frequency_hz ? 0 : event->own_period ?: opts->period;

	if (measure == MEASURE_READINGS || measure == MEASURE_USAGE)
		return 0;
	if (event->own_frequency_hz && measure != MEASURE_PERIODS)
		return error_set(err, -EINVAL, "%s has no frequency; /period=N/ keeps one hit in N",
				 event->name);
	if (measure == MEASURE_WAITS || measure == MEASURE_CALLS) {
		event->attr.sample_period = 1;
	} else if (measure == MEASURE_HITS) {
		event->bpf.flags |= HY_EVENT_EVERY_HIT;
		if (period > UINT32_MAX)
			return error_set(err, -EINVAL, "-c %" PRIu64 " is too large for %s", period,
					 event->name);
		event->attr.sample_period = event->bpf.every = period ?: 1;
	} else if (period) {
		if (event_is_clock(event) && period < SHORTEST_CLOCK_PERIOD_NS)
			return error_set(err, -EINVAL,
					 "-c counts nanoseconds for %s, and must be at least %d",
					 event->name, SHORTEST_CLOCK_PERIOD_NS);
		event->attr.sample_period = period;
	} else {
		event->attr.freq = 1;
		event->attr.sample_freq = allowed_frequency(event->own_frequency_hz ?: opts->frequency_hz ?: EVENT_DEFAULT_HZ);
	}
	return 0;
}

static void set_call_graph(struct event *event, const struct event_opts *opts)
{
	enum call_graph mode = opts->call_graph;

	if (mode == CALL_GRAPH_DEFAULT)
		mode = event_is_sampled(event) || event->kind->measure == MEASURE_WAITS ||
				       event->wants_stack
			       ? CALL_GRAPH_AUTO
			       : CALL_GRAPH_NONE;
	/* A call has one stack, which goes with its entry. */
	if (mode == CALL_GRAPH_NONE ||
	    (event->kind->measure == MEASURE_CALLS && event->kind != &event_kind_call_enter))
		return;
	event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	event->bpf.flags |= HY_EVENT_CALLCHAIN | HY_EVENT_KERNEL_STACK;
	if (mode == CALL_GRAPH_FP || (mode == CALL_GRAPH_AUTO && opts->without_bpf)) {
		event->bpf.flags |= HY_EVENT_USER_STACK;
		return;
	}
	event->attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	event->attr.sample_regs_user = USER_REGS_MASK;
	event->bpf.flags |= HY_EVENT_STACK_COPY;
	if (mode == CALL_GRAPH_AUTO) {
		event->attr.sample_stack_user = EVENT_UNWOUND_STACK_COPY;
		event->bpf.flags |= HY_EVENT_UNWIND;
	} else {
		event->attr.sample_stack_user = opts->stack_copy_size;
		event->attr.exclude_callchain_user = 1;
	}
}

static void share_if_syscall(struct event *event, struct event_list *list)
{
	const char *name = strstr(event->name, ":sys_");

	if (event->kind != &event_kind_syscall || !name)
		return;
	if (event->syscall_values_at > HY_MAX_SYSCALL_VALUES_AT || event->syscall_values_at % 8)
		return;
	/* The table has room for one event a syscall. */
	for (const struct event *other = list->events.items; other < event; other++)
		if (other->bpf.tracepoint_id == event->bpf.tracepoint_id)
			return;
	event->bpf.flags |= text_starts_with(name, ":sys_exit_") ? HY_EVENT_RETURN : 0;
	event->syscall = syscall_number(strchr(name + strlen(":sys_"), '_') + 1);
	if (event->syscall >= 0 && event->syscall < HY_MAX_SYSCALLS)
		event->kind = event->bpf.flags & HY_EVENT_RETURN ? &event_kind_shared_sys_exit
								 : &event_kind_shared_sys_enter;
}

/* For the events from `first` on. One that is already recorded in full is not recorded again. */
static int make_triggers(struct event_list *list, size_t first, struct error *err)
{
	size_t kept = first;

	for (size_t i = first; i < list->events.count; i++)
		if (!list->events.items[i].format)
			return error_set(
				err, -EINVAL,
				"--snapshot-on takes a tracepoint, a probe, crash or warn, not %s",
				list->events.items[i].name);
	for (size_t i = first; i < list->events.count; i++) {
		struct event *event = &list->events.items[i], *twin = list->events.items;

		while (twin < list->events.items + first &&
		       (strcmp(twin->name, event->name) || twin->filter ||
			strcmp(twin->probe_fields ?: "", event->probe_fields ?: "") ||
			twin->bpf.trigger_test != HY_FILTER_REJECT))
			twin++;
		event->bpf.trigger_test = event->bpf.first_test;
		if (twin == list->events.items + first) {
			list->events.items[kept++] = *event;
			continue;
		}
		twin->bpf.trigger_test = event->bpf.trigger_test;
		event_deinit(event);
	}
	list->events.count = kept;
	return 0;
}

/* Those of a glob's probes that lack what the filter tests are left out, unless all do. */
static int apply_filter(struct event_list *list, size_t first, const struct event_request *request,
			struct event_sources *sources, struct error *err)
{
	size_t filtered = 0, left_out = 0;
	struct error first_error;

	for (size_t i = first; i < list->events.count; i++) {
		struct event *event = &list->events.items[i];
		int ret = event->format ? tracepoint_catalog_filter(&sources->catalog, list, event,
								    request->filter, err)
					: 0;

		if (ret && (ret != -EINVAL || !event->is_of_glob))
			return ret;
		if (!ret && event->lacks_result_type && strstr(request->filter, "retval"))
			log_warn(
				"the type of %s's retval is not known, so an int that is negative looks positive; for an int, write '%s(retval:s32)'",
				event->name, event->name);
		filtered += !ret && event->format;
		if (!ret)
			continue;
		if (!left_out++)
			first_error = *err;
		event_deinit(event);
		memmove(event, event + 1, (--list->events.count - i--) * sizeof(*event));
	}
	if (left_out && !filtered) {
		*err = first_error;
		return -EINVAL;
	}
	if (left_out)
		log_warn("%zu probes of %s are left out; the first: %s", left_out, request->names,
			 first_error.message);
	return filtered ? 0
			: error_set(err, -EINVAL,
				    "--filter applies to tracepoints and probes, not to %s",
				    request->names);
}

static int add_request(struct event_list *list, const struct event_request *request,
		       struct event_sources *sources, struct error *err)
{
	AUTO_FREE char *copy = strdup(request->names);
	size_t first = list->events.count;
	char *rest = copy;
	int ret = copy ? 0 : error_no_memory(err);

	ret = ret ?: event_names_drop_braces(copy, err);
	while (!ret && rest)
		ret = event_names_add(list, event_names_split(&rest), sources, err);
	if (!ret && request->filter)
		ret = apply_filter(list, first, request, sources, err);
	return !ret && request->is_trigger ? make_triggers(list, first, err) : ret;
}

/* A WARN in the target then has its place in the snapshot. Linux has this since 5.17. */
static void add_warnings(struct event_list *list, struct tracepoint_catalog *catalog)
{
	struct error ignored;

	if (!tracepoint_catalog_add(catalog, list, "error_report:error_report_end", &ignored))
		list->events.items[list->events.count - 1].wants_stack = true;
}

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(HY_OFF_CPU_UNENDED == OFF_CPU_UNENDED, "BPF writes what readers expect");
/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(HY_OFF_CPU_SUMMED == OFF_CPU_SUMMED, "BPF writes what readers expect");
/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(HY_OFF_CPU_PREEMPTED == OFF_CPU_PREEMPTED, "BPF writes what readers expect");
/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(HY_OFF_CPU_THROTTLED == OFF_CPU_THROTTLED, "BPF writes what readers expect");

static int add_off_cpu(struct event_list *list, struct error *err)
{
	static const struct made_up_field waker_fields[] = {
		{ "unsigned int", "wakee_tid", 4, "%u" }, { "unsigned int", "waker_pid", 4, "%u" },
		{ "unsigned int", "waker_tid", 4, "%u" }, { "unsigned int", "in_target", 4, "%u" },
		{ "char", "waker_comm", 16, "%s" },
	};
	struct event *event = event_list_add(list, OFF_CPU_EVENT_NAME, &event_kind_off_cpu);

	if (!event)
		return error_no_memory(err);
	event->attr = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_BPF_OUTPUT,
						.sample_type = PERF_SAMPLE_ADDR };
	event->bpf.flags = HY_EVENT_ADDRESS;
	event = event_list_add(list, OFF_CPU_WAKER_EVENT_NAME, &event_kind_waker);
	if (!event || made_up_format(event, list->ever_added, "hytrace", waker_fields,
				     ARRAY_SIZE(waker_fields)))
		return error_no_memory(err);
	return 0;
}

/* Whether the threads' own counts will do. They lack the switches away from an idle CPU. */
static bool is_in_usage(const struct event *event, const struct event_opts *opts)
{
	if (opts->whole_machine && event->bpf.flags & HY_EVENT_SCHEDULER)
		return false;
	return !opts->requests.count || event_is_clock(event);
}

static int count_instead_of_sampling(struct event_list *list, const struct event_opts *opts,
				     struct error *err)
{
	static const struct made_up_field times[] = { { "unsigned long", "enabled_ns", 8, NULL },
						      { "unsigned long", "running_ns", 8, NULL } };
	size_t counters = 0;

	vec_for_each(event, &list->events) {
		if (event_is_clock(event) &&
		    (event->attr.exclude_user || event->attr.exclude_kernel))
			return error_set(
				err, -EINVAL,
				"cannot count %s: a clock runs in user and kernel mode alike",
				event->name);
		if (is_in_usage(event, opts))
			event->kind = &event_kind_usage;
		if (!event_is_sampled(event))
			continue;
		if (++counters > HY_MAX_COUNTERS)
			return error_set(err, -EINVAL, "cannot count more than %d hardware events",
					 HY_MAX_COUNTERS);
		event->kind = &event_kind_read;
		if (made_up_format(event, ++list->ever_added, "hytrace", times, ARRAY_SIZE(times)))
			return error_no_memory(err);
	}
	return 0;
}

int event_plan(const struct event_opts *opts, struct event_list *list, struct error *err)
{
	CLEANUP(event_sources_deinit)
	struct event_sources sources = {
		.catalog = { .tracefs_fd = -1, .kernel_writes = opts->without_bpf },
		.probes = { .root_tid = opts->root_tid,
			    .allows_unchecked = opts->allows_unchecked_probes },
	};
	int ret = 0;

	*list = (struct event_list){ .off_cpu_min_ns = opts->off_cpu_min_ns,
				     .skips_wakers = opts->skips_wakers };
	list->triggers_on_crash = opts->triggers_on_crash;
	vec_for_each(request, &opts->requests)
		if (!ret && !request->is_trigger)
			ret = add_request(list, request, &sources, err);
	if (!ret && opts->latency)
		ret = latency_plan_add(list, opts->latency, &sources, err);
	if (!ret && !list->events.count && !opts->has_only_calls)
		ret = add_request(list,
				  &(struct event_request){ .names = opts->counts
									    ? EVENT_DEFAULT_COUNTS
									    : EVENT_DEFAULT },
				  &sources, err);
	vec_for_each(request, &opts->requests)
		if (!ret && request->is_trigger)
			ret = add_request(list, request, &sources, err);
	if (!ret && opts->triggers_on_warning && !opts->without_bpf)
		add_warnings(list, &sources.catalog);
	if (!ret && opts->counts)
		ret = count_instead_of_sampling(list, opts, err);
	if (!ret && opts->decodes_calls)
		ret = call_events_add(list, &opts->calls, err);
	if (!ret && opts->off_cpu)
		ret = add_off_cpu(list, err);
	for (size_t i = 0; !ret && i < list->events.count; i++) {
		struct event *event = &list->events.items[i];

		event->attr.sample_type |= SYNTH_SAMPLE_TYPE;
		event->attr.sample_id_all = 1;
		set_call_graph(event, opts);
		ret = set_period(event, opts, err);
	}
	if (ret)
		return ret;
	for (size_t i = 0; list->events.count > MOST_ATTACHED_ALONE && i < list->events.count; i++)
		share_if_syscall(&list->events.items[i], list);
	/* Only a recording needs the formats, and so tracefs. */
	return opts->counts || opts->has_only_calls || opts->latency
		       ? 0
		       : tracepoint_catalog_describe(&sources.catalog, list, err);
}
