// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/counter.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/text.h"
#include "sys/pmu.h"

#define SOFTWARE(name, alias, config)                                   \
	{                                                               \
		name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config \
	}
#define HARDWARE(name, alias, config)                                   \
	{                                                               \
		name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config \
	}

static const struct {
	const char *name, *alias;
	uint32_t type, config;
} generic[] = {
	SOFTWARE("cpu-clock", NULL, CPU_CLOCK),
	SOFTWARE("task-clock", NULL, TASK_CLOCK),
	SOFTWARE("page-faults", "faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", NULL, PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", NULL, PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", NULL, ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", NULL, EMULATION_FAULTS),
	HARDWARE("cycles", "cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", NULL, INSTRUCTIONS),
	HARDWARE("cache-references", NULL, CACHE_REFERENCES),
	HARDWARE("cache-misses", NULL, CACHE_MISSES),
	HARDWARE("branches", "branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", NULL, BRANCH_MISSES),
	HARDWARE("bus-cycles", NULL, BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES),
};

/*
 * In the order of the kernel's numbers: caches, then operations, each with its access and its miss.
 */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
static const char *const cache_results[] = { "loads",	     "load-misses", "stores",
					     "store-misses", "prefetches",  "prefetch-misses" };

#define CACHE_EVENTS (ARRAY_SIZE(caches) * ARRAY_SIZE(cache_results))
#define CACHE_NAME_SIZE 32

static uint64_t cache_event(size_t number, char name[CACHE_NAME_SIZE])
{
	size_t cache = number / ARRAY_SIZE(cache_results),
	       result = number % ARRAY_SIZE(cache_results);

	snprintf(name, CACHE_NAME_SIZE, "%s-%s", caches[cache], cache_results[result]);
	return cache | result / 2 << 8 | result % 2 << 16;
}

struct visitor {
	void (*visit)(const char *name, const char *kind, void *context);
	void *context;
};

static void visit_pmu_event(const char *pmu, const char *event, void *context)
{
	const struct visitor *visitor = context;
	char name[2 * NAME_MAX + 3];

	snprintf(name, sizeof(name), "%s/%s/", pmu, event);
	visitor->visit(name, "PMU", visitor->context);
}

void counter_for_each(void (*visit)(const char *name, const char *kind, void *context),
		      void *context)
{
	AUTO_CLOSE int sources_fd = open(PMU_SOURCES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char name[CACHE_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(generic); i++)
		visit(generic[i].name,
		      generic[i].type == PERF_TYPE_SOFTWARE ? "software" : "hardware", context);
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		cache_event(i, name);
		visit(name, "cache", context);
	}
	pmu_for_each_event(sources_fd, visit_pmu_event, &(struct visitor){ visit, context });
}

static bool encode_name(const char *name, struct perf_event_attr *attr)
{
	char cache[CACHE_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(generic); i++) {
		*attr = (struct perf_event_attr){ .type = generic[i].type,
						  .config = generic[i].config };
		if (!strcmp(name, generic[i].name) ||
		    (generic[i].alias && !strcmp(name, generic[i].alias)))
			return true;
	}
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		*attr = (struct perf_event_attr){ .type = PERF_TYPE_HW_CACHE,
						  .config = cache_event(i, cache) };
		if (!strcasecmp(name, cache))
			return true;
	}
	if (name[0] != 'r' || !name[1] || strlen(name) > 17 ||
	    name[1 + strspn(name + 1, "0123456789abcdefABCDEF")])
		return false;
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_RAW,
					  .config = strtoull(name + 1, NULL, 16) };
	return true;
}

static bool apply_modifiers(const char *letters, struct perf_event_attr *attr)
{
	unsigned int precision = 0;

	for (const char *at = letters; *at; at++)
		precision += *at == 'p';
	if (letters[strspn(letters, "ukp")] || precision > 3)
		return false;
	attr->precise_ip = precision;
	if (strpbrk(letters, "uk")) {
		attr->exclude_user = !strchr(letters, 'u');
		attr->exclude_kernel = !strchr(letters, 'k');
		attr->exclude_hv = 1;
	}
	return true;
}

/* ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]. Returns the modifiers, or NULL for a mistake. */
static const char *encode_breakpoint(char *text, struct perf_event_attr *attr)
{
	size_t letters;
	char *at;

	*attr = (struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT };
	attr->bp_addr = strtoull(text, &at, 0);
	if (at == text || *text == '-')
		return NULL;
	if (*at == '/') {
		attr->bp_len = strtoull(at + 1, &at, 10);
		if (attr->bp_len > 8 || __builtin_popcountll(attr->bp_len) != 1)
			return NULL;
	}
	letters = *at == ':' ? strspn(at + 1, "rwx") : 0;
	attr->bp_type |= memchr(at + 1, 'r', letters) ? HW_BREAKPOINT_R : 0;
	attr->bp_type |= memchr(at + 1, 'w', letters) ? HW_BREAKPOINT_W : 0;
	attr->bp_type |= memchr(at + 1, 'x', letters) ? HW_BREAKPOINT_X : 0;
	at += letters + !!letters;
	attr->bp_type = attr->bp_type ?: HW_BREAKPOINT_RW;
#ifdef __x86_64__
	if (!attr->bp_len && attr->bp_type == HW_BREAKPOINT_X)
		attr->bp_len = sizeof(long);
#endif
	attr->bp_len = attr->bp_len ?: HW_BREAKPOINT_LEN_4;
	if (*at == ':')
		return at + 1;
	return *at ? NULL : at;
}

/* Cuts text up. */
static int encode(char *text, const char *name, struct perf_event_attr *attr, struct error *err)
{
	const char *modifiers = NULL, *form = "NAME[:ukp]";
	char *rest = text;

	if (text_starts_with(text, "mem:")) {
		form = "mem:ADDRESS[/1|2|4|8][:rwx]";
		modifiers = encode_breakpoint(text + strlen("mem:"), attr);
	} else if (strchr(text, '/')) {
		AUTO_CLOSE int sources_fd = open(PMU_SOURCES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		const char *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");
		int ret = pmu_encode(sources_fd, pmu, terms, attr, err);

		if (ret)
			return ret == -ENODEV ? -ENOENT : ret;
		form = "PMU/TERM[=VALUE],.../[ukp]";
		modifiers = rest ? rest + (*rest == ':') : NULL;
	} else if (encode_name(strsep(&rest, ":"), attr)) {
		modifiers = rest ?: "";
	} else {
		return -ENOENT;
	}
	if (!modifiers || !apply_modifiers(modifiers, attr))
		return error_set(err, -EINVAL, "invalid event '%s': expected %s", name, form);
	return 0;
}

int counter_add(struct event_list *list, const char *name, struct error *err)
{
	AUTO_FREE char *text = strdup(name);
	struct perf_event_attr attr = { 0 };
	int ret = text ? encode(text, name, &attr, err) : error_no_memory(err);
	bool has_pmu = strchr(name, '/') && !text_starts_with(name, "mem:");
	struct event *event;

	if (ret)
		return ret;
	if (attr.type == PERF_TYPE_RAW && !has_pmu && pmu_is_hybrid()) {
		ret = error_set(
			err, -EINVAL,
			"%s is ambiguous: each kind of core in this processor has codes of its own",
			name);
		error_hint(err, "name the PMU too, as in cpu_core/config=0x%llx/", attr.config);
		return ret;
	}
	event = event_list_add(list, name, &event_kind_sampled);
	if (!event || (has_pmu && !(event->pmu = strndup(name, strcspn(name, "/")))))
		return error_no_memory(err);
	event->attr = attr;
	if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		event->bpf.flags |= HY_EVENT_SCHEDULER;
	if (attr.type == PERF_TYPE_BREAKPOINT ||
	    (attr.type == PERF_TYPE_SOFTWARE && !event_is_clock(event)))
		event->kind = &event_kind_counted;
	if (attr.type == PERF_TYPE_BREAKPOINT ||
	    (attr.type == PERF_TYPE_SOFTWARE && strstr(name, "faults"))) {
		event->attr.sample_type = PERF_SAMPLE_ADDR;
		event->bpf.flags = HY_EVENT_ADDRESS;
	}
	return 0;
}

int counter_explain(const struct event *event, int cause, struct error *err)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_cpus = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
		       attr->type == PERF_TYPE_RAW;

	if (attr->type == PERF_TYPE_BREAKPOINT && cause == -ENOSPC) {
		error_describe(err, 0,
			       "cannot set %s: all of the CPU's breakpoint registers are in use",
			       event->name);
		error_hint(err, "most CPUs have four, which debuggers and other tracers share");
	} else if (attr->type == PERF_TYPE_BREAKPOINT &&
		   (cause == -EINVAL || cause == -EOPNOTSUPP)) {
		error_describe(err, 0, "cannot set %s: this CPU cannot watch that", event->name);
		error_hint(
			err,
			"the address must be a multiple of the length; on x86 the access is w, rw or x");
	} else if (is_cpus && cause == -ENOENT) {
		error_describe(err, 0,
			       "cannot trace %s: this machine has no hardware counter for it",
			       event->name);
		error_hint(
			err,
			"virtual machines often have no PMU; -e cpu-clock samples by time instead");
	} else if (attr->precise_ip && (cause == -EINVAL || cause == -EOPNOTSUPP)) {
		error_describe(err, 0, "cannot trace %s: it cannot be sampled that precisely",
			       event->name);
		error_hint(err, "give fewer p's");
	} else if (event_is_sampled(event) && (cause == -EINVAL || cause == -EOPNOTSUPP)) {
		error_describe(err, 0, "cannot trace %s: its PMU does not allow that", event->name);
		error_hint(err, "some PMUs can count but not sample");
	} else {
		error_describe(err, cause, "cannot trace %s", event->name);
	}
	return cause;
}
