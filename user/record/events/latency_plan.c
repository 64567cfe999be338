// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/latency_plan.h"

#include <bpf/btf.h>
#include <string.h>

#include "base/log.h"
#include "base/syscalls.h"
#include "base/text.h"
#include "record/events/latency_fields.h"

/* Each CPU has cells of its own, and the recorder empties them ten times a second. */
#define CELL_SETS_PER_CPU 256
#define FEWEST_CELL_SETS 2048U
#define MOST_CELL_SETS 16384U
/* Where rows go by thread, stack or field. */
#define MORE_FOR_MANY_KEYS 4

struct planner {
	struct event_list *list;
	struct latency_plan *plan;
	const struct latency_opts *opts;
	struct event_sources *sources;
	struct error *err;
};

void latency_plan_free(struct latency_plan *plan)
{
	if (!plan)
		return;
	vec_for_each(what, &plan->whats)
		free(what->name);
	vec_deinit(&plan->whats);
	vec_deinit(&plan->programs);
	free(plan);
}

static int refuse_count(struct planner *planner)
{
	return error_set(planner->err, -EINVAL, "at most %d things can be timed at once",
			 HY_MAX_WHATS);
}

/* programs ends with NULL. */
static int add_what(struct planner *planner, const char *name, enum latency_kind kind,
		    const char *const *programs)
{
	struct latency_plan *plan = planner->plan;
	AUTO_FREE char *copy = strdup(name);

	vec_for_each(what, &plan->whats)
		if (!strcmp(what->name, name))
			return error_set(planner->err, -EINVAL, "%s is given twice", name);
	if (plan->whats.count == HY_MAX_WHATS)
		return refuse_count(planner);
	plan->config.ends[plan->whats.count][0].first_test = HY_FILTER_ACCEPT;
	plan->config.ends[plan->whats.count][1].first_test = HY_FILTER_ACCEPT;
	if (!copy ||
	    vec_push(&plan->whats, (struct latency_what){ .name = TAKE(copy), .kind = kind }))
		return error_no_memory(planner->err);
	for (; programs && *programs; programs++)
		if (vec_push(&plan->programs, *programs))
			return error_no_memory(planner->err);
	return kind == LATENCY_FUNCTION || !plan->config.reads_records
		       ? 0
		       : latency_fields_of_other(planner->list, planner->opts,
						 &planner->sources->catalog, planner->err);
}

/* Of "KINDprobe:PLACE(FIELDS)", the fields that need retval go with the return. */
static void split_probe(const char *name, struct buf ends[2])
{
	const char *open = strrchr(name, '(');
	bool has_fields = open && text_ends_with(open, ")") && !strchr(open, '/');
	int length = has_fields ? open - name : (int)strlen(name);
	bool is_open[2] = { 0 };

	buf_add(&ends[0], name, length);
	buf_printf(&ends[1], "%cret%.*s", *name, length - 1, name + 1);
	for (const char *field = open; has_fields && *field++ != ')'; field += length) {
		bool is_end =
			memmem(field, length = strcspn(field, ",)"), "retval", strlen("retval"));

		buf_printf(&ends[is_end], "%c%.*s", is_open[is_end] ? ',' : '(', length, field);
		is_open[is_end] = true;
	}
	for (int i = 0; i < 2; i++)
		buf_add_text(&ends[i], is_open[i] ? ")" : "");
}

static int pair_with_return(struct planner *planner, size_t first_return, size_t entry_index)
{
	struct event *events = planner->list->events.items, *entry = &events[entry_index];
	struct event *exit = &events[first_return];
	struct hy_latency_config *config = &planner->plan->config;
	int ret;

	while (exit->bpf.flags & HY_EVENT_RETURN &&
	       strcmp(strchr(exit->name, ':'), strchr(entry->name, ':')))
		exit++;
	if (!(exit->bpf.flags & HY_EVENT_RETURN))
		return error_set(planner->err, -EINVAL, "the return of %s cannot be probed",
				 entry->name);
	config->probes[exit - events] = config->probes[entry_index] = planner->plan->whats.count;
	ret = add_what(planner, entry->name, LATENCY_FUNCTION, NULL);
	return ret || !config->reads_records
		       ? ret
		       : latency_fields_of_function(
				 planner->list, planner->opts, &planner->sources->catalog,
				 (struct event *[]){ entry, exit }, planner->err);
}

/* Of two probes in one place the later runs first, and the entry has to: see count_missed_return.
 */
static int add_function(struct planner *planner, const char *name)
{
	struct event_list *list = planner->list;
	size_t first_return = list->events.count, first_entry;
	struct buf ends[2] = { 0 };
	int ret;

	split_probe(name, ends);
	ret = probe_add(list, buf_text(&ends[1]), &planner->sources->probes, planner->err);
	first_entry = list->events.count;
	ret = ret ?: probe_add(list, buf_text(&ends[0]), &planner->sources->probes, planner->err);
	buf_deinit(&ends[0]);
	buf_deinit(&ends[1]);
	if (!ret && list->events.count > sizeof(planner->plan->config.probes))
		return refuse_count(planner);
	for (size_t i = first_entry; !ret && i < list->events.count; i++)
		ret = pair_with_return(planner, first_return, i);
	return ret;
}

static void choose_calls(struct hy_latency_config *config, const struct call_set *set, size_t what)
{
	static const char *const endless[] = { "exit", "exit_group", NULL };

	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++) {
		for (int number = 0; number < HY_CALL_NUMBERS; number++) {
			const char *name =
				(is_32_bit ? syscall_name_32 : syscall_name)(number) ?: "";
			__u8 *choice = &config->calls[is_32_bit][number];

			if (*choice && *choice != HY_ONLY_EXIT)
				continue;
			if (set->has[is_32_bit][number] && !text_matches_any(name, endless))
				*choice = what + 1;
			else if (!strcmp(name, "execve") || number == HY_CALL_NUMBERS - 1)
				*choice = HY_ONLY_EXIT;
		}
	}
}

static int add_calls(struct planner *planner, const char *name)
{
	const char *calls = strchr(name, ':') + 1;
	struct call_set set;
	int ret = call_set_parse(strcmp(calls, "*") ? calls : "all", &set, planner->err);

	if (ret) {
		error_add_context(planner->err, "cannot time %s", name);
		return ret;
	}
	choose_calls(&planner->plan->config, &set, planner->plan->whats.count);
	return add_what(planner, name, LATENCY_CALLS,
			(const char *[]){ "hytrace_time_call", "hytrace_time_exit", NULL });
}

static bool has_tracepoint(struct planner *planner, const char *type_name)
{
	const struct btf *btf = kernel_types_btf(&planner->sources->probes.types);

	return btf && btf__find_by_name_kind(btf, type_name, BTF_KIND_TYPEDEF) > 0;
}

static int add_block(struct planner *planner)
{
	int ret;

	planner->plan->config.block = planner->plan->whats.count;
	if (has_tracepoint(planner, "btf_trace_block_bio_queue"))
		return add_what(planner, "block", LATENCY_BLOCK,
				(const char *[]){ "hytrace_time_bio", "hytrace_time_split",
						  "hytrace_time_bio_end", "hytrace_time_request",
						  NULL });
	ret = error_set(planner->err, -EOPNOTSUPP,
			"cannot time block I/O: this kernel has no block layer (CONFIG_BLOCK)");
	error_hint(planner->err,
		   "time the calls instead: syscall:read,syscall:write,syscall:fsync");
	return ret;
}

static int add_locks(struct planner *planner)
{
	const char *programs[] = { "hytrace_time_futex",  "hytrace_time_futex_end",
				   "hytrace_time_waker",  "hytrace_time_lock",
				   "hytrace_time_locked", NULL };

	if (!has_tracepoint(planner, "btf_trace_contention_begin")) {
		log_warn(
			"only futexes are timed: the kernel's own locks take lock:contention_begin, of Linux 5.19");
		log_hint("`hytrace record --wall` shows the waits for those that sleep");
		programs[3] = NULL;
	}
	planner->plan->config.locks = planner->plan->whats.count;
	planner->plan->has_labels = true;
	return add_what(planner, "lock", LATENCY_LOCKS, programs);
}

static int add_named(struct planner *planner, const char *name)
{
	int ret;

	if (text_starts_with(name, "kprobe:") || text_starts_with(name, "uprobe:"))
		return add_function(planner, name);
	if (text_starts_with(name, "syscall:") || text_starts_with(name, "syscalls:"))
		return add_calls(planner, name);
	if (!strcmp(name, "syscall") || !strcmp(name, "syscalls"))
		return add_calls(planner, "syscall:all");
	if (!strcmp(name, "block"))
		return add_block(planner);
	if (!strcmp(name, "lock") || !strcmp(name, "locks"))
		return add_locks(planner);
	if (!strcmp(name, "runq")) {
		planner->plan->config.runq = planner->plan->whats.count;
		return add_what(planner, name, LATENCY_RUNQ,
				(const char *[]){ "hytrace_time_wakeup", "hytrace_time_birth",
						  "hytrace_time_switch", NULL });
	}
	ret = error_set(planner->err, -EINVAL, "cannot time '%s'", name);
	if (syscall_number(name) >= 0)
		error_hint(planner->err, "for the system call, write syscall:%s", name);
	else
		error_hint(
			planner->err,
			"it takes kprobe:FUNC, uprobe:PATH:SYMBOL, syscall:NAME, runq, block or lock");
	return ret;
}

static int add_label_event(struct planner *planner)
{
	struct event *event =
		event_list_add(planner->list, "hytrace:latency",
			       planner->plan->has_labels ? &event_kind_label : &event_kind_usage);

	if (!event)
		return error_no_memory(planner->err);
	event->attr = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_BPF_OUTPUT,
						.sample_type = PERF_SAMPLE_ADDR };
	event->bpf.flags = HY_EVENT_ADDRESS;
	planner->plan->config.label_event = planner->list->events.count - 1;
	return 0;
}

static uint32_t key_size(const struct planner *planner)
{
	const struct latency_opts *opts = planner->opts;

	if (opts->fields.count || planner->plan->has_labels)
		return offsetof(struct hy_latency_key, fields) +
		       opts->fields.count * HY_KEY_FIELD_SIZE;
	return opts->parts & ~HY_BY_CPU ? offsetof(struct hy_latency_key, waker_pid)
					: offsetof(struct hy_latency_key, label);
}

static uint32_t count_cell_sets(const struct planner *planner)
{
	uint32_t sets = FEWEST_CELL_SETS;

	while (sets < sysconf(_SC_NPROCESSORS_ONLN) * CELL_SETS_PER_CPU)
		sets *= 2;
	if (planner->opts->parts & (HY_BY_PID | HY_BY_TID) || planner->opts->fields.count ||
	    planner->plan->has_labels)
		sets *= MORE_FOR_MANY_KEYS;
	return MIN(sets, MOST_CELL_SETS);
}

int latency_plan_add(struct event_list *list, const struct latency_opts *opts,
		     struct event_sources *sources, struct error *err)
{
	struct latency_plan *plan = list->latency = calloc(1, sizeof(*plan));
	struct planner planner = { list, plan, opts, sources, err };
	AUTO_FREE char *copy = strdup(opts->whats);
	int ret = 0;

	if (!plan || !copy)
		return error_no_memory(err);
	plan->has_labels = opts->parts & HY_BY_STACK;
	plan->config.parts = opts->parts;
	plan->config.reads_records = opts->fields.count || opts->filters.count;
	/* A return that no entry pairs with finds no span. */
	memset(plan->config.probes, HY_MAX_WHATS, sizeof(plan->config.probes));
	for (char *rest = copy; !ret && rest;) {
		rest += strspn(rest, " ");
		ret = add_named(&planner, event_names_split(&rest));
	}
	plan->config.key_size = key_size(&planner);
	plan->config.cell_sets = count_cell_sets(&planner);
	return ret ?: add_label_event(&planner);
}
