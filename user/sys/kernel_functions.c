// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/kernel_functions.h"

#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "sys/tracefs.h"

void kernel_functions_deinit(struct kernel_functions *functions)
{
	vec_deinit(&functions->all);
	buf_deinit(&functions->text);
}

static int compare_targets(const void *left, const void *right)
{
	const struct probe_target *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->address, b->address);
}

/* "ADDRESS TYPE NAME", and for a module "\t[MODULE]". Returns whether it is a function. */
static bool parse_line(char *line, struct probe_target *out)
{
	*out = (struct probe_target){ .address = strtoull(line, &line, 16) };
	if (strlen(line) < 4 || !strchr("tTwW", line[1]))
		return false;
	line += 3;
	out->name = strsep(&line, "\t");
	if (line && *line++ == '[')
		out->module = strsep(&line, "]");
	/* Those are the padding before each function. */
	return !text_starts_with(out->name, "__pfx_") && !text_starts_with(out->name, "__cfi_");
}

int kernel_functions_read(struct kernel_functions *functions, struct error *err)
{
	struct probe_target target, *all;
	int ret;

	if (functions->text.size)
		return 0;
	ret = io_read_file(AT_FDCWD, "/proc/kallsyms", GIB, &functions->text);
	if (ret)
		return error_sys(err, ret, "cannot read /proc/kallsyms");
	for (char *rest = functions->text.data; rest;)
		if (parse_line(strsep(&rest, "\n"), &target) && vec_push(&functions->all, target))
			return error_no_memory(err);
	vec_sort(&functions->all, compare_targets);
	all = functions->all.items;
	for (size_t i = 1; i < functions->all.count; i++)
		if (!strcmp(all[i - 1].name, all[i].name))
			all[i - 1].has_namesake = all[i].has_namesake = true;
	return 0;
}

static size_t first_not_before(const struct kernel_functions *functions, const char *name)
{
	return PARTITION_POINT(functions->all.count, i,
			       strcmp(functions->all.items[i].name, name) < 0);
}

static bool is_named(const struct kernel_functions *functions, size_t index, const char *name)
{
	return index < functions->all.count && !strcmp(functions->all.items[index].name, name);
}

/*
 * ftrace lists the functions of each module by address, which tells namesakes apart: only some of
 * them may be traceable. Returns the one that it marks, or NULL.
 */
static const struct probe_target *mark_traceable(struct kernel_functions *functions,
						 const char *name, const char *module,
						 const struct probe_target *previous)
{
	uint64_t from = previous && !strcmp(previous->module ?: "", module) ? previous->address : 0;

	for (size_t i = first_not_before(functions, name); is_named(functions, i, name); i++) {
		struct probe_target *target = &functions->all.items[i];

		if (!target->has_namesake || (!target->is_traceable && target->address >= from &&
					      !strcmp(target->module ?: "", module))) {
			target->is_traceable = true;
			return target;
		}
	}
	return NULL;
}

int kernel_functions_ask_ftrace(struct kernel_functions *functions, struct error *err)
{
	const struct probe_target *previous = NULL;
	AUTO_CLOSE int tracefs_fd = -1;
	AUTO_BUF text = { 0 };
	int ret = kernel_functions_read(functions, err);

	if (ret || functions->knows_ftrace)
		return ret;
	tracefs_fd = tracefs_open(err);
	if (tracefs_fd < 0)
		return tracefs_fd;
	ret = io_read_file(tracefs_fd, "available_filter_functions", GIB, &text);
	if (ret) {
		ret = error_sys(err, ret, "cannot list the functions that this kernel can trace");
		error_hint(err, "that takes CONFIG_DYNAMIC_FTRACE; name each function instead");
		return ret;
	}
	for (char *rest = text.data; rest;) {
		char *line = strsep(&rest, "\n"), *name = strsep(&line, " ");
		const char *module = line && *line++ == '[' ? strsep(&line, "]") : "";

		previous = mark_traceable(functions, name, module, previous) ?: previous;
	}
	functions->knows_ftrace = true;
	return 0;
}

const struct probe_target *kernel_functions_find(const struct kernel_functions *functions,
						 const char *name)
{
	size_t index = first_not_before(functions, name);

	return is_named(functions, index, name) ? &functions->all.items[index] : NULL;
}

static const char *const beneath_programs[] = {
	"*spin_*",	 "__rcu_*",    "rcu_read_*", "preempt_count_*",
	"migrate_*able", "*irq_work*", "*_nofault*", NULL,
};

bool kernel_function_serves_bpf(const char *name)
{
	return strstr(name, "bpf_") || text_matches_any(name, beneath_programs);
}

bool kernel_function_is_unsafe(const char *name)
{
	static const char *const bpf_itself[] = {
		"*bpf_ringbuf_*",  "*bpf_*storage*",   "bpf_selem_*",	   "bpf_get_*",
		"bpf_probe_read*", "bpf_ktime_*",      "bpf_task_pt_regs", "bpf_map_*_elem",
		"__bpf_prog_e*",   "*bpf_tramp*",      "bpf_dispatcher_*", "*bpf_trace_*",
		"*htab_*",	   "lookup_*elem_raw", "*pcpu_freelist_*", NULL,
	};
	static const char *const hooks[] = {
		"*kprobe*",	  "*kretprobe*", "*fprobe*",	 "*rethook*",
		"*ftrace*",	  "*fgraph*",	 "objpool_*",	 "*text_poke*",
		"trace_call_bpf", "is_endbr",	 "get_entry_ip", NULL,
	};
	/* What every program's clock is read by. */
	static const char *const clocks[] = {
		"*_fast_ns",   "*sched_clock*", "read_tsc*",	  "read_hpet", "acpi_pm_read*",
		"kvm_clock_*", "pvclock_*",	"arch_counter_*", NULL,
	};
	/* RCU is not watching there, or a call returns in another task or another context. */
	static const char *const edges[] = {
		"rcu_*",	"ct_*",		  "*_idle",	 "*_idle_call", "*_idle_enter*",
		"*_idle_exit*", "cpuidle_enter*", "intel_idle*", "acpi_idle_*", "*safe_halt",
		"*play_dead*",	"__switch_to*",	  "irq_enter*",	 "irq_exit*",	"__irq_exit*",
		"*irqentry_*",	"tick_*irq_e*",	  "idle_cpu",	 "*apic*eoi*",	"native_apic_*",
		NULL,
	};

	return text_matches_any(name, beneath_programs) || text_matches_any(name, bpf_itself) ||
	       text_matches_any(name, hooks) || text_matches_any(name, clocks) ||
	       text_matches_any(name, edges);
}
