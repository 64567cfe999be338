// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/session/fallback.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <string.h>

#include "record/events/event_names.h"
#include "record/events/probe.h"
#include "sys/perf_event.h"
#include "sys/pmu.h"
#include "sys/privilege.h"

/* Lockdown does not refuse programs; it withholds the helper that reads the kernel. */
static bool bpf_is_refused(void)
{
	static const struct bpf_insn read_nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		/* NOLINTNEXTLINE(misc-redundant-expression): both are 0 */
		{ .code = BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", read_nothing,
					  ARRAY_SIZE(read_nothing), NULL);

	return fd == -EPERM || fd == -EACCES || fd == -ENOSYS || fd == -EINVAL;
}

static struct fallback find_lack(void)
{
	bool bpf = privilege_has(CAP_BPF), perfmon = privilege_has(CAP_PERFMON);

	if (privilege_missing_for_bpf())
		return (struct fallback){ .reason = bpf	      ? "without CAP_PERFMON"
						    : perfmon ? "without CAP_BPF"
							      : "without CAP_BPF and CAP_PERFMON",
					  .remedy = REMEDY_FOR_CAPABILITIES };
	if (access(KERNEL_BTF, R_OK))
		return (struct fallback){ .reason = "without the kernel's BTF at " KERNEL_BTF,
					  .remedy = REMEDY_FOR_NO_BTF };
	if (bpf_is_refused())
		return (struct fallback){
			.reason = "because the kernel refuses it",
			.remedy =
				"allow bpf(2), which seccomp, lockdown, a security module or a user namespace forbids"
		};
	return (struct fallback){ 0 };
}

static long paranoia(void)
{
	return perf_event_sysctl("perf_event_paranoid", 2);
}

int fallback_init(struct fallback *fallback, struct error *err)
{
	int ret;

	*fallback = find_lack();
	if (!fallback->reason)
		return 0;
	fallback->is_user_only = perf_event_try(0, -1, false);
	fallback->sees_machine = !perf_event_try(-1, sched_getcpu(), false);
	ret = fallback->is_user_only ? perf_event_try(0, -1, true) : 0;
	if (!ret)
		return 0;
	if (ret == -EACCES && paranoia() > 2) {
		ret = error_set(
			err, ret,
			"cannot trace: kernel.perf_event_paranoid is %ld, which forbids perf events to ordinary users",
			paranoia());
		error_hint(
			err,
			"run hytrace with sudo, or allow users to trace their own processes: `sudo sysctl kernel.perf_event_paranoid=2`");
		return ret;
	}
	ret = error_sys(err, ret,
			"cannot trace: BPF cannot be loaded %s, and perf events cannot be opened",
			fallback->reason);
	error_hint(
		err, "%s",
		ret == -EMFILE
			? "raise `ulimit -n`"
			: "the kernel needs CONFIG_PERF_EVENTS=y; in a container, add CAP_PERFMON, or allow perf_event_open in the seccomp profile");
	return ret;
}

int fallback_refuse(const struct fallback *fallback, const char *what, struct error *err)
{
	int ret = error_set(err, -EPERM, "%s needs BPF, which cannot be loaded %s", what,
			    fallback->reason);

	error_hint(err, "%s", fallback->remedy);
	return ret;
}

static bool names_a_probe(const struct event_request *request)
{
	AUTO_FREE char *copy = strdup(request->names);

	for (char *rest = copy; rest;)
		if (probe_is_named(event_names_split(&rest)))
			return true;
	return false;
}

static const char *find_need(const struct target *target, const struct event_opts *events)
{
	if (events->counts)
		return "`hytrace stat`";
	if (events->decodes_calls)
		return events->has_only_calls ? "`hytrace trace`" : "--syscalls";
	if (target->all)
		return "-a";
	if (target->cgroup.pod)
		return "--pod";
	if (target_is_cgroup(target))
		return target->cgroup.path ? "--cgroup" : "--container";
	if (events->off_cpu)
		return "--off-cpu";
	vec_for_each(request, &events->requests)
		if (request->is_trigger || names_a_probe(request))
			return request->is_trigger ? "--snapshot-on" : "a probe";
	return events->triggers_on_crash ? "--snapshot-on" : NULL;
}

static int check_access(const char *noun, pid_t id, struct error *err)
{
	int ret = perf_event_try(id, -1, true);

	if (ret != -EACCES)
		return 0;
	ret = error_set(
		err, ret,
		"cannot trace %s %d: it is another user's, or has privileges that hytrace lacks",
		noun, id);
	error_hint(err, "run hytrace as its user, or with sudo");
	return ret;
}

int fallback_check_request(const struct fallback *fallback, const struct target *target,
			   const struct event_opts *events, struct error *err)
{
	const char *need = find_need(target, events);
	int ret = need ? fallback_refuse(fallback, need, err) : 0;

	vec_for_each(pid, &target->pids)
		ret = ret ?: check_access("process", *pid, err);
	vec_for_each(tid, &target->tids)
		ret = ret ?: check_access("thread", *tid, err);
	return ret;
}

/* The kernel would accept these with exclude_kernel, and then never sample them. */
static bool happens_only_in_kernel(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return !(event->bpf.flags & HY_EVENT_SYSCALL);
	return attr->exclude_user || (attr->type == PERF_TYPE_SOFTWARE &&
				      (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
				       attr->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

int fallback_fit_events(const struct fallback *fallback, struct event_list *list, struct error *err)
{
	if (!fallback->is_user_only)
		return 0;
	vec_for_each(event, &list->events) {
		if (happens_only_in_kernel(event)) {
			int ret = error_set(
				err, -EACCES,
				"cannot trace %s: it happens in the kernel, and only user mode may be traced (kernel.perf_event_paranoid is %ld)",
				event->name, paranoia());

			error_hint(err, "run hytrace with sudo, or with CAP_PERFMON");
			return ret;
		}
		event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		event->attr.exclude_callchain_kernel = 1;
	}
	return 0;
}

void fallback_add_notes(const struct fallback *fallback, const struct event_list *list,
			struct notes *notes)
{
	notes_add(
		notes,
		"BPF cannot be loaded %s, so the start of each new thread can be missed, and a brief thread altogether",
		fallback->reason);
	if (fallback->is_user_only)
		notes_add(
			notes,
			"only user mode is traced, not time in the kernel (kernel.perf_event_paranoid is %ld)",
			paranoia());
	vec_for_each(event, &list->events)
		if ((event->attr.type == PERF_TYPE_HARDWARE ||
		     event->attr.type == PERF_TYPE_HW_CACHE) &&
		    pmu_is_hybrid())
			notes_add(
				notes,
				"without BPF, %s counts on only one kind of this processor's cores; give each kind's event, as `hytrace list` names them",
				event->name);
}
