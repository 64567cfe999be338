// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/kernel.h"

#include "sys/pmu.h"

static int compare_addresses(const void *left, const void *right)
{
	const struct probe_target *a = *(const struct probe_target *const *)left;
	const struct probe_target *b = *(const struct probe_target *const *)right;

	return COMPARE(a->address, b->address) ?: COMPARE(b->is_traceable, a->is_traceable);
}

static int refuse(const char *lack, struct error *err)
{
	int ret = error_set(err, -EOPNOTSUPP, "cannot hook kernel functions: this kernel %s", lack);

	error_hint(
		err,
		"`hytrace trace -Z` shows the system calls that fail, `hytrace record` samples kernel stacks, and `hytrace list` has the tracepoints");
	return ret;
}

int graph_kernel_init(struct graph_kernel *kernel, struct error *err)
{
	struct kernel_functions *functions = &kernel->functions;
	int ret;

	*kernel = (struct graph_kernel){ 0 };
	ret = kernel_functions_read(functions, err);
	if (ret)
		return ret;
	kernel->has_fprobes = kernel_functions_find(functions, "kprobe_multi_link_handler");
	if (!kernel->has_fprobes && access(PMU_SOURCES "/kprobe", F_OK))
		return refuse(
			"has neither fprobes (CONFIG_FPROBE) nor kprobes (CONFIG_KPROBE_EVENTS)",
			err);
	ret = kernel_functions_ask_ftrace(functions, err);
	if (ret)
		return !kernel_functions_find(functions, "ftrace_set_filter_ip")
			       ? refuse("has no function tracer (CONFIG_DYNAMIC_FTRACE)", err)
			       : ret;
	vec_for_each(target, &functions->all)
		if (target->address && vec_push(&kernel->by_address, target))
			return error_no_memory(err);
	vec_sort(&kernel->by_address, compare_addresses);
	if (kernel->by_address.count)
		return 0;
	ret = error_set(err, -EPERM, "cannot hook kernel functions: their addresses are hidden");
	error_hint(err, "it takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
	return ret;
}

void graph_kernel_deinit(struct graph_kernel *kernel)
{
	vec_deinit(&kernel->by_address);
	kernel_types_deinit(&kernel->types);
	kernel_functions_deinit(&kernel->functions);
}

static const struct probe_target *first_from(const struct graph_kernel *kernel, uint64_t address)
{
	size_t low = PARTITION_POINT(kernel->by_address.count, i,
				     kernel->by_address.items[i]->address < address);

	return low < kernel->by_address.count ? kernel->by_address.items[low] : NULL;
}

const struct probe_target *graph_kernel_at(const struct graph_kernel *kernel, uint64_t address)
{
	const struct probe_target *found = first_from(kernel, address);

	return found && found->address == address ? found : NULL;
}

uint64_t graph_kernel_size_at(const struct graph_kernel *kernel, uint64_t address)
{
	const struct probe_target *next = first_from(kernel, address + 1);

	return next ? next->address - address : 0;
}

struct graph_function graph_kernel_describe(struct graph_kernel *kernel,
					    const struct probe_target *target)
{
	struct graph_function function = { .name = target->name,
					   .module = target->module,
					   .address = target->address };

	function.is_typed =
		!target->has_namesake && kernel_types_signature(&kernel->types, target->module,
								target->name, &function.signature);
	return function;
}
