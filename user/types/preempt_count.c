// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/preempt_count.h"

#include <bpf/btf.h>
#include <string.h>

#include "types/c_type.h"

/* Adds the member's offset, and moves on to its type. */
static bool enter(struct c_type *type, const char *name, __s64 *offset)
{
	struct c_member member;

	if (!c_type_member(*type, name, &member))
		return false;
	*type = member.type;
	*offset += member.bit_offset / 8;
	return true;
}

/* Adds its offset among a CPU's variables. */
static bool find_per_cpu(const struct btf *btf, const char *name, struct c_type *type,
			 __s64 *offset)
{
	/* The sections come last. */
	for (uint32_t id = btf__type_cnt(btf) - 1; id; id--) {
		const struct btf_type *section = btf__type_by_id(btf, id);

		if (!btf_is_datasec(section) ||
		    strcmp(btf__name_by_offset(btf, section->name_off), ".data..percpu"))
			continue;
		for (int i = 0; i < btf_vlen(section); i++) {
			const struct btf_var_secinfo *entry = &btf_var_secinfos(section)[i];
			const struct btf_type *variable = btf__type_by_id(btf, entry->type);

			if (!strcmp(btf__name_by_offset(btf, variable->name_off), name)) {
				*type = (struct c_type){ btf, variable->type };
				*offset += entry->offset;
				return true;
			}
		}
		break;
	}
	return false;
}

/*
 * On x86 it is a variable of the CPU's. BPF can name one only if kallsyms has the kernel's data,
 * but a task leads to its CPU's run queue, which is another.
 */
static bool locate_beside_run_queue(struct c_type type, struct hy_preemption *out)
{
	__s64 queue_at = 0;

	out->hops = 2;
	if (!enter(&type, "se", &out->pointers[0]) || !enter(&type, "cfs_rq", &out->pointers[0]))
		return false;
	type = c_type_target(type);
	if (!enter(&type, "rq", &out->pointers[1]) ||
	    !find_per_cpu(type.btf, "runqueues", &type, &queue_at))
		return false;
	out->count_at = -queue_at;
	/* From Linux 6.2 to 6.14 it is in a struct. */
	return find_per_cpu(type.btf, "__preempt_count", &type, &out->count_at) ||
	       (find_per_cpu(type.btf, "pcpu_hot", &type, &out->count_at) &&
		enter(&type, "preempt_count", &out->count_at));
}

static bool locate(const struct btf *btf, struct hy_preemption *out)
{
	int task_id = btf__find_by_name_kind(btf, "task_struct", BTF_KIND_STRUCT);
	struct c_type task = { btf, MAX(task_id, 0) }, type = task;

	/* Kernels that count nested disablings of interrupts have moved the other counts up. */
	out->hardirq_shift = find_per_cpu(btf, "local_interrupt_disable_state",
					  &(struct c_type){ 0 }, &(__s64){ 0 })
				     ? 24
				     : 16;
	if (enter(&type, "thread_info", &out->count_at) &&
	    enter(&type, "preempt_count", &out->count_at))
		return true;
	return locate_beside_run_queue(task, out);
}

struct hy_preemption preempt_count_locate(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	struct hy_preemption found = { 0 };
	bool is_found = btf && locate(btf, &found);

	btf__free(btf);
	return is_found ? found : (struct hy_preemption){ 0 };
}
