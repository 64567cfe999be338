// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/programs_config.h"

#include <bpf/bpf.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "hytrace/stack_end.h"
#include "types/preempt_count.h"

/* A perf record has at most 65,535 bytes, and may have to follow one that tells of refusals. */
#define LARGEST_ON_RING 65000
/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffc

/*
 * A call with no arguments is refused with EACCES if the helper is there. libbpf 1.1's probe goes
 * by the verifier's words, which have changed since.
 */
static bool lacks_helper(enum bpf_func_id helper)
{
	const struct bpf_insn code[] = { { .code = BPF_JMP | BPF_CALL, .imm = helper },
					 { .code = BPF_JMP | BPF_EXIT } };
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code,
					  ARRAY_SIZE(code), NULL);

	return fd == -EINVAL;
}

/* Samples at a set rate come slowly, but a flood of hits fills 10 MiB in a tenth of a second. */
static uint32_t ringbuf_size(const struct programs_opts *opts)
{
	bool has_hits = false;

	vec_for_each(event, &opts->events->events)
		has_hits |= !event_is_sampled(event);
	if (has_hits && opts->options->readers <= 2 && !opts->options->overwrite_bytes)
		return 32 * MIB;
	if (opts->options->readers <= 4)
		return 16 * MIB;
	return opts->options->readers <= 16 ? 8 * MIB : 4 * MIB;
}

static bool in_first_pid_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino == FIRST_PID_NAMESPACE;
}

static enum hy_scope scope_of(const struct target *target)
{
	if (target->all)
		return HY_SCOPE_ALL;
	if (target->judge)
		return HY_SCOPE_WATCHED;
	return target_is_cgroup(target) ? HY_SCOPE_CGROUP : HY_SCOPE_FAMILY;
}

/*
 * Its index plus one, or 0. Other sampled events stay per CPU: a hardware counter on a thread would
 * count on only one kind of a hybrid processor's cores.
 */
static uint32_t first_clock(const struct event_list *list)
{
	vec_for_each(event, &list->events)
		if (event_is_sampled(event) && event_is_clock(event) && !event->pmu)
			return event - list->events.items + 1;
	return 0;
}

/* Rooms are large, and there is a set for each CPU. */
static uint32_t rooms_for(const struct event *event)
{
	if (event->kind == &event_kind_sampled || event->kind == &event_kind_counted)
		return HY_SCRATCH_TICK + 1;
	return event->kind == &event_kind_uprobe || event->bpf.flags & HY_EVENT_RETURN
		       ? HY_SCRATCH_KINDS
		       : HY_SCRATCH_UPROBE;
}

static void configure_calls(const struct event_list *list, const struct event *entry,
			    struct hy_config *config)
{
	config->call_event = entry - list->events.items;
	config->calls_only_failed = list->calls->only_failed;
	config->calls_only_exits = list->calls->only_results;
	config->calls_have_stacks = !!(entry->bpf.flags & HY_EVENT_CALLCHAIN);
	config->fetches_files = list->calls->names_descriptors;
	config->execve_numbers[0] = list->call_plans->execve_numbers[0];
	config->execve_numbers[1] = list->call_plans->execve_numbers[1];
	config->max_raw_size = HY_MAX_FETCHED;
	config->fetch_rooms_per_cpu = HY_FETCH_ROOM_KPROBE;
}

struct hy_config programs_config(const struct programs_opts *opts)
{
	struct hy_config config = {
		.readers = opts->options->readers,
		.ringbuf_size = ringbuf_size(opts),
		.scope = scope_of(opts->target),
		.skips_wakers = opts->events->skips_wakers,
		.off_cpu_min_ns = opts->events->off_cpu_min_ns,
		.triggers_on_crash = opts->events->triggers_on_crash,
		.largest_on_ring = MIN(opts->smallest_ring / 4 * 3, LARGEST_ON_RING),
		.clock_event = opts->smallest_ring ? first_clock(opts->events) : 0,
		.rings_overwrite = !!opts->options->overwrite_bytes,
		.has_matchers = opts->events->filters.matchers.count ||
				cgroup_target_is_awaited(&opts->target->cgroup),
		.watches_cgroups = !!opts->target->judge,
		.follows_restarts = opts->target->cgroup.follows_restarts,
		.page_bits = __builtin_ctz(getpagesize()),
		.checks_unwinding = getenv("HYTRACE_CHECK_UNWIND") != NULL,
		.has_filters = !!opts->events->filters.tests.count,
		.follow_forks = opts->target->follow_forks,
		.wake_at_birth = opts->smallest_ring && opts->options->ring_mode == RINGS_ALWAYS,
		.records_argv = !opts->options->skips_argv,
		.in_first_pid_namespace = in_first_pid_namespace(),
	};
	uint32_t flags = 0;

	vec_for_each(event, &opts->events->events) {
		flags |= event->bpf.flags;
		if (event->bpf.flags & HY_EVENT_CALLCHAIN)
			config.max_stack_size = HY_MAX_FRAMES * sizeof(uint64_t);
		if (event->kind == &event_kind_off_cpu) {
			config.off_cpu = true;
			config.off_cpu_event = event - opts->events->events.items;
		}
		config.has_triggers |= event->bpf.trigger_test != HY_FILTER_REJECT;
		if (event->kind->measure == MEASURE_READINGS)
			config.counter_events[config.counters++] =
				event - opts->events->events.items;
		if (event->kind == &event_kind_syscall)
			config.syscall_words = MIN(config.syscall_words ?: HY_MAX_SYSCALL_WORDS,
						   event->bpf.fixed_size / 8U);
		if (event_shares_syscall_tracepoint(event)) {
			config.syscall_number_at = event->syscall_number_at;
			config.syscall_values_at = event->syscall_values_at;
		}
		if (event->bpf.flags & HY_EVENT_UNWIND)
			config.max_unwound_size = (1 + HY_MAX_USER_FRAMES) * sizeof(uint64_t);
		config.rooms_per_cpu = MAX(config.rooms_per_cpu, rooms_for(event));
		config.has_user_data |= event->bpf.tails[0].kind >= HY_TAIL_USER_STRING;
		config.has_amounts |= !!event->bpf.amount_at;
		if (event->format)
			config.max_raw_size = MAX(config.max_raw_size, HY_MAX_RAW_SIZE);
		if (config.has_user_data)
			config.max_raw_size = MAX(config.max_raw_size, HY_MAX_SYSCALL_RECORD);
		if (event->kind == &event_kind_call_enter)
			configure_calls(opts->events, event, &config);
		config.max_user_stack_size =
			MAX(config.max_user_stack_size, event->attr.sample_stack_user);
	}
	if (opts->events->latency)
		config.rooms_per_cpu = HY_SCRATCH_KINDS;
	if (opts->events->probe_steps.count) {
		config.fetches_fields = true;
		config.max_raw_size = HY_MAX_FETCHED;
		config.fetch_rooms_per_cpu = HY_FETCH_ROOMS;
	}
	if (flags & HY_EVENT_INTERRUPTS) {
		config.preemption = preempt_count_locate();
		if (!config.preemption.hardirq_shift)
			notes_add(
				opts->notes,
				"hits that come in interrupts are not marked as such, since this kernel's BTF does not lead to preempt_count");
	}
	config.pins_counters = config.counters && lacks_helper(BPF_FUNC_perf_event_read_value);
	return config;
}
