// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/io.h"
#include "base/log.h"
#include "base/parallel.h"
#include "record/events/latency_plan.h"
#include "record/events/matcher.h"
#include "record/bpf/programs_config.h"
#include "record/bpf/return_probes.h"
#include "record/bpf/side_load.h"
#include "sys/perf_event.h"
#include "sys/preemption.h"

#include <hytrace.skel.h>

#define LOADER_NICE (-20)
#define TRACK_RINGBUF_SIZE (4 * MIB)

DEFINE_AUTO(programs)

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	AUTO_FREE char *text = NULL;
	char *rest;

	if (level == LIBBPF_DEBUG || log_get_level() < LOG_VERBOSE)
		return 0;
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	for (rest = text; rest && *rest;)
		log_debug("%s", strsep(&rest, "\n"));
	return 0;
}

static struct bpf_program *program_named(const struct programs *programs, const char *name)
{
	return bpf_object__find_program_by_name(programs->skeleton->obj, name);
}

static int fd_of(const struct programs *programs, const struct bpf_program *program)
{
	return program == programs->skeleton->progs.hytrace_tick && programs->tick_fd >= 0
		       ? programs->tick_fd
		       : bpf_program__fd(program);
}

static struct bpf_program *program_for(const struct programs *programs,
				       const struct event_list *list, const struct event *event)
{
	int fexit = return_probes_fexit(&programs->config, event - list->events.items);
	char name[32];

	if (fexit < 0)
		return program_named(programs, event_program(list, event));
	snprintf(name, sizeof(name), "hytrace_fexit%d", fexit);
	return program_named(programs, name);
}

static int choose_for_event(struct programs *programs, const struct event_list *list,
			    const struct event *event)
{
	struct bpf_program *program = program_for(programs, list, event);

	bpf_program__set_autoload(program, true);
	if (return_probes_fexit(&programs->config, event - list->events.items) >= 0)
		return bpf_program__set_attach_target(program, 0, event->probe_place);
	if (event->kind->entry_program)
		bpf_program__set_autoload(program_named(programs, event->kind->entry_program),
					  true);
	return 0;
}

static void choose_for_calls(struct hytrace_bpf *skeleton, const struct event_list *list)
{
	const struct call_opts *opts = list->calls;

	bpf_program__set_autoload(skeleton->progs.hytrace_signal, !opts->hides_signals);
	bpf_program__set_autoload(skeleton->progs.hytrace_signal_sent, !opts->hides_signals);
	bpf_program__set_autoload(skeleton->progs.hytrace_file_layout, opts->names_descriptors);
	bpf_program__set_autoload(skeleton->progs.hytrace_blocked_calls,
				  !opts->only_failed && !opts->only_results);
	memcpy(skeleton->bss->call_plans, list->call_plans->calls,
	       sizeof(skeleton->bss->call_plans));
	memcpy(skeleton->bss->fetches, list->call_plans->steps, sizeof(list->call_plans->steps));
}

/* Only those that the events need: each costs time in the verifier. */
static int choose_programs(struct programs *programs, const struct event_list *list)
{
	struct hytrace_bpf *skeleton = programs->skeleton;
	struct bpf_program *const always[] = {
		skeleton->progs.hytrace_fork, skeleton->progs.hytrace_newtask,
		skeleton->progs.hytrace_exec, skeleton->progs.hytrace_switch,
		skeleton->progs.hytrace_scan,
	};
	struct bpf_program *program = NULL;

	while ((program = bpf_object__next_program(skeleton->obj, program)))
		bpf_program__set_autoload(program, false);
	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		bpf_program__set_autoload(always[i], true);
	vec_for_each(event, &list->events) {
		int ret = choose_for_event(programs, list, event);

		if (ret)
			return ret;
		if (event_shares_syscall_tracepoint(event))
			skeleton->bss->syscall_events[!!(event->bpf.flags & HY_EVENT_RETURN)]
						     [event->syscall] =
				event - list->events.items + 1;
	}
	for (size_t i = 0; i < list->probe_steps.count; i++)
		skeleton->bss->fetches[HY_MAX_FETCHES + i] = list->probe_steps.items[i];
	for (size_t i = 0; list->latency && i < list->latency->programs.count; i++)
		bpf_program__set_autoload(program_named(programs, list->latency->programs.items[i]),
					  true);
	if (list->calls)
		choose_for_calls(skeleton, list);
	return 0;
}

/* Older kernels cannot hold a slab, and have no use for one. The first is the pattern for the rest.
 */
static int add_first_slab(struct programs *programs)
{
	struct hytrace_bpf *skeleton = programs->skeleton;
	AUTO_CLOSE int fd =
		programs->config.max_unwound_size ? table_slab_create(HY_SLAB_SIZE) : -1;

	if (fd >= 0) {
		programs->config.slab_size = HY_SLAB_SIZE;
		programs->config.max_runtime_size =
			HY_MAX_RUNTIME_FRAMES * sizeof(struct hy_runtime_frame);
	} else {
		fd = table_slab_create(sizeof(uint64_t));
	}
	if (fd < 0)
		return fd;
	return bpf_map__reuse_fd(skeleton->maps.first_slab, fd)
		       ?: bpf_map__set_inner_map_fd(skeleton->maps.slabs,
						    bpf_map__fd(skeleton->maps.first_slab));
}

/* The plan is NULL for every other command, which is spared the tables. */
static void configure_latency(struct hytrace_bpf *skeleton, const struct latency_plan *plan)
{
	bpf_map__set_autocreate(skeleton->maps.latency_sets, plan);
	bpf_map__set_autocreate(skeleton->maps.latency_state, plan);
	if (!plan)
		return;
	skeleton->rodata->latency = plan->config;
	bpf_map__set_max_entries(skeleton->maps.latency_sets,
				 HY_LATENCY_SETS(plan->config.cell_sets));
}

static int configure(struct programs *programs, const struct programs_opts *opts)
{
	struct hytrace_bpf *skeleton = programs->skeleton;
	const struct hy_config *config = &programs->config;
	size_t slots = config->largest_on_ring ? HY_SLOTS : 1;
	size_t events = opts->events->events.count;
	bool follows_cgroups = config->scope == HY_SCOPE_CGROUP || config->watches_cgroups;
	int cpus = libbpf_num_possible_cpus(), ret;

	if (cpus < 0)
		return cpus;
	skeleton->rodata->config = *config;
	configure_latency(skeleton, opts->events->latency);
	ret = choose_programs(programs, opts->events);
	if (ret)
		return ret;
	bpf_program__set_autoload(skeleton->progs.hytrace_free, config->largest_on_ring);
	bpf_program__set_autoload(skeleton->progs.hytrace_cgroup_move, follows_cgroups);
	bpf_program__set_autoload(skeleton->progs.hytrace_cgroup_gone, follows_cgroups);
	bpf_program__set_autoload(skeleton->progs.hytrace_cgroup_new,
				  config->watches_cgroups ||
					  cgroup_target_is_awaited(&opts->target->cgroup));
	bpf_map__set_value_size(skeleton->maps.watches,
				config->watches_cgroups ? sizeof(struct hy_watch) : sizeof(__u64));
	bpf_map__set_max_entries(skeleton->maps.matchers,
				 HY_MAX_AWAITED + opts->events->filters.matchers.count);
	bpf_map__set_max_entries(skeleton->maps.tests, opts->events->filters.tests.count + 1);
	bpf_map__set_max_entries(skeleton->maps.targets,
				 opts->target->pids.count + opts->target->tids.count + 1);
	bpf_map__set_max_entries(skeleton->maps.ringbufs, config->readers + 1);
	bpf_map__set_max_entries(skeleton->maps.events, events);
	bpf_map__set_max_entries(skeleton->maps.counters, cpus * config->counters + 1);
	bpf_map__set_max_entries(skeleton->maps.skipped, events);
	bpf_map__set_max_entries(skeleton->maps.slots, slots);
	bpf_map__set_max_entries(skeleton->maps.rings, slots);
	bpf_map__set_max_entries(skeleton->maps.scratch, cpus * config->rooms_per_cpu);
	bpf_map__set_max_entries(skeleton->maps.fetch_rooms,
				 MAX(cpus * config->fetch_rooms_per_cpu, 1U));
	bpf_map__set_max_entries(skeleton->maps.walks,
				 config->max_unwound_size ? cpus * config->rooms_per_cpu : 1);
	bpf_map__set_max_entries(skeleton->maps.python_walks,
				 bpf_map__max_entries(skeleton->maps.walks));
	bpf_map__set_max_entries(skeleton->maps.java_walks,
				 bpf_map__max_entries(skeleton->maps.walks));
	if (!config->max_runtime_size) {
		bpf_map__set_max_entries(skeleton->maps.told, 1);
		bpf_map__set_max_entries(skeleton->maps.messages, getpagesize());
	}
	bpf_program__set_autoload(skeleton->progs.hytrace_identify, config->slab_size);
	bpf_map__set_value_size(skeleton->maps.scratch, HY_SCRATCH_HEAD + HY_SCRATCH_SIZE(*config));
	return 0;
}

static size_t array_size(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
}

static void *map_array(const struct bpf_map *map)
{
	return io_map_shared(bpf_map__fd(map), array_size(map));
}

/* In one batch, since each update of a map of maps waits for an RCU grace period. */
static int add_ringbufs(struct programs *programs)
{
	uint32_t count = programs->config.readers + 1, keys[ARRAY_SIZE(programs->ringbufs)];
	int fds[ARRAY_SIZE(programs->ringbufs)],
		outer = bpf_map__fd(programs->skeleton->maps.ringbufs);
	int ret = 0;

	for (uint32_t i = 0; i < count; i++) {
		keys[i] = i;
		fds[i] = programs->ringbufs[i].fd;
	}
	if (!bpf_map_update_batch(outer, keys, fds, &(uint32_t){ count }, NULL))
		return 0;
	for (uint32_t i = 0; !ret && i < count; i++)
		ret = bpf_map_update_elem(outer, &keys[i], &fds[i], BPF_ANY);
	return ret;
}

static int add_target(const struct programs *programs, uint32_t id, uint32_t kinds)
{
	int fd = bpf_map__fd(programs->skeleton->maps.targets);
	uint32_t known = 0;

	bpf_map_lookup_elem(fd, &id, &known);
	kinds |= known;
	return bpf_map_update_elem(fd, &id, &kinds, BPF_ANY);
}

static int add_filters(struct programs *programs, const struct filter_code *filters)
{
	int ret = 0;

	for (size_t i = 0; i < filters->matchers.count; i++)
		programs->matchers[HY_MAX_AWAITED + i] = filters->matchers.items[i];
	for (uint32_t i = 0; !ret && i < filters->tests.count; i++)
		ret = bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.tests), &i,
					  &filters->tests.items[i], BPF_ANY);
	return ret;
}

static int fill_maps(struct programs *programs, const struct programs_opts *opts)
{
	struct hytrace_bpf *skeleton = programs->skeleton;
	const struct target *target = opts->target;
	int ret = add_ringbufs(programs);

	for (uint32_t i = 0; !ret && i < opts->events->events.count; i++)
		ret = bpf_map_update_elem(bpf_map__fd(skeleton->maps.events), &i,
					  &opts->events->events.items[i].bpf, BPF_ANY);
	vec_for_each(pid, &target->pids)
		ret = ret ?: add_target(programs, *pid, HY_TARGET_PROCESS);
	vec_for_each(tid, &target->tids)
		ret = ret ?: add_target(programs, *tid, HY_TARGET_THREAD);
	if (!ret && programs->config.fetches_files)
		ret = bpf_prog_test_run_opts(
			bpf_program__fd(skeleton->progs.hytrace_file_layout),
			&(struct bpf_test_run_opts){ .sz = sizeof(struct bpf_test_run_opts) });
	if (!ret && target->launched)
		ret = add_target(programs, target->launched,
				 HY_TARGET_PROCESS | HY_TARGET_AFTER_EXEC);
	if (ret)
		return ret;
	programs->tables = (struct table_maps){
		.directory_fd = bpf_map__fd(skeleton->maps.directory),
		.first_slab_fd = bpf_map__fd(skeleton->maps.first_slab),
		.slabs_fd = bpf_map__fd(skeleton->maps.slabs),
		.messages_fd = bpf_map__fd(skeleton->maps.messages),
		.identify_fd = bpf_program__fd(skeleton->progs.hytrace_identify),
	};
	programs->control = &skeleton->bss->control;
	programs->slots = map_array(skeleton->maps.slots);
	programs->matchers = map_array(skeleton->maps.matchers);
	programs->watch = map_array(skeleton->maps.watches);
	return programs->slots && programs->matchers && programs->watch
		       ? add_filters(programs, &opts->events->filters)
		       : -errno;
}

static void log_verifier_work(const struct programs *programs)
{
	struct bpf_program *program = NULL;

	while ((program = bpf_object__next_program(programs->skeleton->obj, program))) {
		struct bpf_prog_info info = { 0 };

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info,
					    &(uint32_t){ sizeof(info) }))
			log_debug("verified %s in %u instructions", bpf_program__name(program),
				  info.verified_insns);
	}
}

static int load(struct programs *programs, struct error *err)
{
	struct hytrace_bpf *skeleton = programs->skeleton;
	int niceness = getpriority(PRIO_PROCESS, gettid()), ret;

	/* The start waits for this, while the threads beside it have time to spare. */
	setpriority(PRIO_PROCESS, gettid(), LOADER_NICE);
	/* The tick's program takes as long as all the others. Only libbpf tells why one is refused.
	 */
	ret = log_get_level() >= LOG_VERBOSE
		      ? hytrace_bpf__load(skeleton)
		      : side_load_object(skeleton->skeleton, skeleton->progs.hytrace_tick,
					 &programs->tick_fd);
	setpriority(PRIO_PROCESS, gettid(), niceness);
	if (!ret && log_get_level() >= LOG_VERBOSE)
		log_verifier_work(programs);
	if (!ret)
		return 0;
	ret = error_sys(err, ret, "cannot load the BPF programs");
	if (ret == -EPERM)
		error_hint(err,
			   "seccomp, lockdown, a security module or a user namespace forbids it");
	else if (ret == -EMFILE)
		error_hint(err, "raise `ulimit -n`");
	else
		error_hint(
			err,
			"`hytrace doctor` names the features that this kernel lacks; --verbose shows what it said");
	return ret;
}

/*
 * Opening the machine's first per-task event waits for an RCU grace period. Holding one for the
 * whole session spares the openers that wait.
 */
static void open_anchor(struct programs *programs)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };

	programs->anchor_fd = perf_event_open(&attr, getpid(), -1);
}

static int create_ringbufs(struct programs *programs)
{
	const struct hy_config *config = &programs->config;
	int ret = bpf_ring_init(&programs->ringbufs[config->readers], TRACK_RINGBUF_SIZE);

	for (uint32_t i = 0; !ret && i < config->readers; i++)
		ret = bpf_ring_init(&programs->ringbufs[i], config->ringbuf_size);
	return ret;
}

/* What can be done while the verifier works. */
enum start_job {
	JOB_LOAD,
	JOB_ANCHOR,
	JOB_RINGBUFS,
	JOB_COUNT
};

struct start {
	struct programs *programs;
	int ringbufs_error; /* kept apart, since the load's error says more */
};

static int run_start_job(void *context, UNUSED unsigned int worker, size_t job, struct error *err)
{
	struct start *start = context;

	if (job == JOB_RINGBUFS)
		start->ringbufs_error = create_ringbufs(start->programs);
	else if (job == JOB_ANCHOR && start->programs->config.largest_on_ring)
		open_anchor(start->programs);
	return job == JOB_LOAD ? load(start->programs, err) : 0;
}

int programs_new(const struct programs_opts *opts, struct programs **out, struct error *err)
{
	AUTO(programs) *programs = calloc(1, sizeof(*programs));
	struct start start = { .programs = programs };
	int ret;

	if (!programs)
		return error_no_memory(err);
	libbpf_set_print(log_libbpf);
	programs->anchor_fd = programs->tick_fd = -1;
	programs->config = programs_config(opts);
	return_probes_configure(opts->events, opts->notes, &programs->config);
	side_load_prepare();
	programs->skeleton = hytrace_bpf__open();
	ret = programs->skeleton ? add_first_slab(programs) ?: configure(programs, opts) : -errno;
	if (ret)
		return error_sys(err, ret, "cannot open the BPF programs");
	ret = parallel_run(2, JOB_COUNT, run_start_job, &start, err);
	if (ret)
		return ret;
	ret = start.ringbufs_error ?: fill_maps(programs, opts);
	if (ret)
		return error_sys(err, ret, "cannot set up the BPF maps");
	*out = TAKE(programs);
	return 0;
}

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	if (programs->slots)
		munmap(programs->slots, array_size(programs->skeleton->maps.slots));
	if (programs->watch)
		munmap(programs->watch, array_size(programs->skeleton->maps.watches));
	if (programs->matchers)
		munmap(programs->matchers, array_size(programs->skeleton->maps.matchers));
	hytrace_bpf__destroy(programs->skeleton);
	for (size_t i = 0; i < ARRAY_SIZE(programs->ringbufs); i++)
		bpf_ring_deinit(&programs->ringbufs[i]);
	close_at(&programs->anchor_fd);
	close_at(&programs->tick_fd);
	free(programs);
}

int programs_fd_of(const struct programs *programs, const char *name)
{
	return fd_of(programs, program_named(programs, name));
}

int programs_map_fd(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_fd_by_name(programs->skeleton->obj, name);
}

/*
 * For the length of a map system call, the kernel drops the hits on that CPU of every tracepoint
 * that has a BPF program, for all tracers and uncounted. So nobody else may run there meanwhile.
 */
static int set_perf_event(const struct bpf_map *map, uint32_t key, int perf_fd)
{
	struct scheduling usual;
	int ret;

	preemption_suspend(&usual);
	ret = perf_fd < 0 ? bpf_map_delete_elem(bpf_map__fd(map), &key)
			  : bpf_map_update_elem(bpf_map__fd(map), &key, &perf_fd, BPF_ANY);
	preemption_resume(&usual);
	return ret;
}

int programs_set_ring(const struct programs *programs, uint32_t slot, int perf_fd)
{
	return set_perf_event(programs->skeleton->maps.rings, slot, perf_fd);
}

int programs_set_counter(const struct programs *programs, size_t event, int cpu, int perf_fd)
{
	uint32_t key = cpu * programs->config.counters;

	for (const __u16 *index = programs->config.counter_events; *index != event; index++)
		key++;
	return set_perf_event(programs->skeleton->maps.counters, key, perf_fd);
}

void programs_read_counters(const struct programs *programs)
{
	for (int cpu = 0; programs->config.counters && cpu < libbpf_num_possible_cpus(); cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, there, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		bpf_prog_test_run_opts(bpf_program__fd(programs->skeleton->progs.hytrace_read_now),
				       &there);
	}
}

int programs_attach(struct programs *programs, struct error *err)
{
	int ret = hytrace_bpf__attach(programs->skeleton);

	return ret ? error_sys(err, ret, "cannot attach the BPF programs") : 0;
}

uint64_t programs_skipped_hits(const struct programs *programs, const struct event_list *list)
{
	struct bpf_program *program = NULL;
	uint64_t skipped = 0;

	while ((program = bpf_object__next_program(programs->skeleton->obj, program))) {
		struct bpf_prog_info info = { 0 };
		bool records_hits = false;

		vec_for_each(event, &list->events)
			records_hits |= !event_is_sampled(event) &&
					program_for(programs, list, event) == program;
		if (records_hits && !bpf_obj_get_info_by_fd(fd_of(programs, program), &info,
							    &(uint32_t){ sizeof(info) }))
			skipped += info.recursion_misses;
	}
	return skipped;
}

void programs_set_cgroup(struct programs *programs, const struct cgroup_target *cgroup)
{
	struct hy_control *control = programs->control;
	char pattern[CONTAINER_PATTERN_SIZE];
	unsigned int count = 0;

	if (cgroup->id)
		SHARED_STORE(control->cgroup_id, cgroup->id);
	if (cgroup->id && !cgroup->follows_restarts)
		return;
	control->awaited_parent_id = cgroup->parent_id;
	control->awaited_depth = cgroup->depth;
	while (count < HY_MAX_AWAITED && cgroup_target_pattern(cgroup, count, pattern)) {
		struct hy_matcher matcher;

		if (matcher_compile(pattern, true, &matcher))
			break;
		programs->matchers[count++] = matcher;
	}
	SHARED_STORE(control->awaited_patterns, count);
}

static int visit_tasks(const struct bpf_link *iterator)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(iterator));
	char nothing;

	if (fd < 0)
		return fd;
	/* The program prints nothing, so a read returns only at the end, or to take a breath. */
	while (read(fd, &nothing, 1) < 0)
		if (errno != EAGAIN && errno != EINTR)
			return -errno;
	return 0;
}

int programs_scan(struct programs *programs, enum hy_scan scan)
{
	programs->control->scan = scan;
	programs->control->scan_changes = 0;
	programs->control->scan_members = 0;
	return visit_tasks(programs->skeleton->links.hytrace_scan);
}

int programs_find_blocked_calls(struct programs *programs)
{
	const struct bpf_link *iterator = programs->skeleton->links.hytrace_blocked_calls;

	return iterator ? visit_tasks(iterator) : 0;
}
