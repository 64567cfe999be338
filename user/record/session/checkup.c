// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/session/checkup.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/units.h"
#include "record/events/event_plan.h"
#include "record/session/fallback.h"
#include "record/bpf/programs.h"
#include "sys/cgroup.h"
#include "sys/perf_event.h"
#include "sys/pmu.h"
#include "sys/preemption.h"
#include "sys/privilege.h"
#include "sys/procfs.h"
#include "sys/tracefs.h"

#define FEWEST_FDS 80
#define AMPLE_FDS 1024
#define AMPLE_LOCKED (64 * MIB)
#define AMPLE_MAPPINGS 16384

/* Gives back the verdict. */
#define FOUND(verdict, remedy, ...) \
	(error_describe(finding, 0, __VA_ARGS__), error_hint(finding, "%s", remedy), verdict)
#define FINE(...) FOUND(CHECKUP_OK, "", __VA_ARGS__)

static struct fallback find_fallback(void)
{
	struct fallback fallback;
	struct error ignored;

	fallback_init(&fallback, &ignored);
	return fallback;
}

static bool has_enumerator(const struct btf *types, const char *enum_name, const char *name)
{
	int id = btf__find_by_name_kind(types, enum_name, BTF_KIND_ENUM);
	const struct btf_type *type = id > 0 ? btf__type_by_id(types, id) : NULL;

	for (size_t i = 0; type && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(types, btf_enum(type)[i].name_off) ?: "", name))
			return true;
	return false;
}

/*
 * By the newest parts of BPF that the programs use, since distributions add them to kernels with
 * older numbers. The kernel's types tell that without any privilege.
 */
static enum checkup_verdict check_kernel(struct error *finding)
{
	static const struct {
		const char *enum_name, *name, *feature;
	} needs[] = {
		{ "bpf_map_type", "BPF_MAP_TYPE_RINGBUF", "ring buffers" },
		{ "bpf_map_type", "BPF_MAP_TYPE_TASK_STORAGE", "task storage" },
		{ "bpf_func_id", "BPF_FUNC_perf_event_output", "bpf_perf_event_output()" },
		{ "bpf_func_id", "BPF_FUNC_get_attach_cookie", "attach cookies" },
		{ "bpf_func_id", "BPF_FUNC_task_pt_regs", "bpf_task_pt_regs()" },
	};
	struct btf *types = btf__parse_raw(KERNEL_BTF);
	struct utsname name = { 0 };
	AUTO_BUF lacks = { 0 };

	uname(&name);
	for (size_t i = 0; types && i < ARRAY_SIZE(needs); i++) {
		if (has_enumerator(types, needs[i].enum_name, needs[i].name))
			continue;
		buf_add_text(&lacks, lacks.size ? ", " : "");
		buf_add_text(&lacks, needs[i].feature);
	}
	btf__free(types);
	if (!lacks.size)
		return FINE("Linux %s on %s", name.release, name.machine);
	return FOUND(CHECKUP_FAILED, "boot a kernel that has them, as Linux has since 5.15",
		     "Linux %s lacks these parts of BPF: %s", name.release, buf_text(&lacks));
}

static enum checkup_verdict check_btf(struct error *finding)
{
	if (!access(KERNEL_BTF, R_OK))
		return FINE(KERNEL_BTF);
	return FOUND(CHECKUP_NO_BPF, REMEDY_FOR_NO_BTF, "cannot read " KERNEL_BTF ": %s",
		     strerrordesc_np(errno));
}

static enum checkup_verdict check_capabilities(struct error *finding)
{
	const char *missing = privilege_missing_for_bpf();

	if (missing)
		return FOUND(CHECKUP_NO_BPF, REMEDY_FOR_CAPABILITIES, "BPF tracing needs %s",
			     missing);
	if (!privilege_has(CAP_SYS_PTRACE))
		return FOUND(
			CHECKUP_LIMITED, "run hytrace with sudo, or add CAP_SYS_PTRACE",
			"without CAP_SYS_PTRACE, other users' running processes have no names");
	return FINE("enough to trace any process");
}

static enum checkup_verdict check_lockdown(struct error *finding)
{
	AUTO_BUF modes = { 0 };

	if (io_read_file(AT_FDCWD, "/sys/kernel/security/lockdown", KIB, &modes))
		return FINE("none is reported");
	if (strstr(buf_text(&modes), "[confidentiality]"))
		return FOUND(CHECKUP_NO_BPF, "boot with lockdown=integrity, or without lockdown",
			     "confidentiality mode forbids BPF and perf to read the kernel");
	return FINE("%s", strstr(buf_text(&modes), "[integrity]")
				  ? "integrity mode, which allows tracing"
				  : "off");
}

static enum checkup_verdict check_bpf(struct error *finding)
{
	CLEANUP(event_list_deinit) struct event_list events = { 0 };
	struct target nobody = { 0 };
	struct programs_opts opts = { .target = &nobody,
				      .events = &events,
				      .options = &(struct record_options){ .readers = 1 },
				      .smallest_ring = getpagesize() };
	struct fallback fallback = find_fallback();
	struct programs *programs = NULL;
	int ret;

	if (fallback.reason)
		return FOUND(CHECKUP_NO_BPF, fallback.remedy, "cannot be loaded %s",
			     fallback.reason);
	privilege_raise_limits();
	ret = event_plan(&(struct event_opts){ 0 }, &events, finding);
	ret = ret ?: programs_new(&opts, &programs, finding);
	ret = ret ?: programs_attach(programs, finding);
	programs_free(programs);
	if (ret && !*finding->hint)
		error_hint(finding, "`hytrace doctor -v` shows the kernel's reasons");
	return ret ? CHECKUP_FAILED : FINE("hytrace's programs load and attach");
}

/*
 * On a whole CPU, as the track and the bridge need it, or as the fallback would. It is never
 * enabled.
 */
static int try_event(uint32_t type, uint64_t config)
{
	struct fallback fallback = find_fallback();
	struct perf_event_attr attr = { .type = type,
					.config = config,
					.sample_period = 1000000,
					.disabled = 1,
					.exclude_kernel = fallback.is_user_only };
	AUTO_CLOSE int fd = fallback.reason ? perf_event_open(&attr, 0, -1)
					    : perf_event_open(&attr, -1, sched_getcpu());

	return MIN(fd, 0);
}

static const char *remedy_for_perf_events(int cause, long paranoid)
{
	if (cause == -ENOSYS)
		return "boot a kernel with CONFIG_PERF_EVENTS=y, or allow perf_event_open in the seccomp profile";
	if (paranoid > 2)
		return "run with CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=2` and CAP_PERFMON";
	return "run with CAP_PERFMON; in a container, the seccomp profile must allow perf_event_open";
}

static enum checkup_verdict check_perf_events(struct error *finding)
{
	long paranoid = perf_event_sysctl("perf_event_paranoid", 2);
	struct fallback fallback;
	int ret;

	if (fallback_init(&fallback, finding))
		return CHECKUP_FAILED;
	if (fallback.reason && !fallback.sees_machine)
		return FOUND(CHECKUP_LIMITED, "run with CAP_PERFMON",
			     "allowed on your own processes%s; kernel.perf_event_paranoid is %ld",
			     fallback.is_user_only ? ", in user mode only" : "", paranoid);
	ret = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	if (!ret)
		return FINE("allowed on every CPU; kernel.perf_event_paranoid is %ld", paranoid);
	return FOUND(CHECKUP_FAILED, remedy_for_perf_events(ret, paranoid),
		     "cannot open a per-CPU event: %s; kernel.perf_event_paranoid is %ld",
		     strerrordesc_np(-ret), paranoid);
}

static enum checkup_verdict check_sample_rate(struct error *finding)
{
	long limit_hz = perf_event_sysctl("perf_event_max_sample_rate", EVENT_DEFAULT_HZ);

	if (limit_hz >= EVENT_DEFAULT_HZ)
		return FINE("up to %s Hz", units_count(limit_hz).text);
	return FOUND(CHECKUP_LIMITED, "`sysctl kernel.perf_event_max_sample_rate=10000`",
		     "at most %ld Hz, which is below the default of %d", limit_hz,
		     EVENT_DEFAULT_HZ);
}

static enum checkup_verdict check_kernel_names(struct error *finding)
{
	AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024];

	/* Per-CPU symbols may come first, with offsets for addresses. */
	while (symbols && fgets(line, sizeof(line), symbols))
		if (strstr(line, " _stext\n") && strtoull(line, NULL, 16))
			return FINE("/proc/kallsyms shows addresses");
	return FOUND(
		CHECKUP_LIMITED, "run with CAP_SYSLOG, and kernel.kptr_restrict at 0 or 1",
		"addresses are hidden, so kernel frames have no names; kernel.kptr_restrict is %ld",
		perf_event_sysctl("kptr_restrict", 0));
}

static enum checkup_verdict check_procfs(struct error *finding)
{
	if (procfs_is_ours())
		return FINE("belongs to this PID namespace");
	return FOUND(CHECKUP_FAILED, "mount this namespace's own: `mount -t proc proc /proc`",
		     "is not mounted, or belongs to another PID namespace");
}

static const char *shortage_means(void)
{
	return find_fallback().reason ? "fewer threads can be traced at once"
				      : "more threads stay on the bridge";
}

static enum checkup_verdict check_descriptors(struct error *finding)
{
	uint64_t limit = privilege_raise_limits();
	const char *remedy = "raise the hard limit, `ulimit -Hn`";

	if (limit >= AMPLE_FDS)
		return FINE("up to %s", units_count(limit).text);
	if (limit < FEWEST_FDS)
		return FOUND(CHECKUP_FAILED, remedy, "%s are too few", units_count(limit).text);
	return FOUND(CHECKUP_LIMITED, remedy, "only %s, so %s", units_count(limit).text,
		     shortage_means());
}

static enum checkup_verdict check_locked_memory(struct error *finding)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (privilege_has(CAP_IPC_LOCK) || limit.rlim_max == RLIM_INFINITY ||
	    perf_event_sysctl("perf_event_paranoid", 2) < 0)
		return FINE("no limit applies");
	if (limit.rlim_max >= AMPLE_LOCKED)
		return FINE("up to %s", units_size(limit.rlim_max).text);
	return FOUND(CHECKUP_LIMITED, "raise `ulimit -l`, or add CAP_IPC_LOCK", "only %s, so %s",
		     units_size(limit.rlim_max).text, shortage_means());
}

static enum checkup_verdict check_mappings(struct error *finding)
{
	long limit;

	if (io_read_long(AT_FDCWD, "/proc/sys/vm/max_map_count", &limit))
		return FINE("no limit is reported");
	if (limit >= AMPLE_MAPPINGS)
		return FINE("up to %s", units_count(limit).text);
	return FOUND(CHECKUP_LIMITED, "`sysctl vm.max_map_count=65530`", "only %s, so %s",
		     units_count(limit).text, shortage_means());
}

static enum checkup_verdict check_priority(struct error *finding)
{
	if (find_fallback().reason)
		return FINE("none is needed without BPF");
	if (preemption_can_be_suspended())
		return FINE("enough to give threads their own rings");
	return FOUND(
		CHECKUP_LIMITED,
		privilege_has(CAP_SYS_NICE)
			? "run in a cgroup that has real-time runtime, and allow sched_setscheduler in the seccomp profile"
			: "add CAP_SYS_NICE, or `ulimit -r 99`",
		"on this kernel, rings need a real-time priority, so all threads stay on the bridge");
}

static enum checkup_verdict check_tracefs(struct error *finding)
{
	CLEANUP(tracefs_names_deinit) struct tracefs_names all = { 0 };
	AUTO_CLOSE int fd = tracefs_open(finding);
	/* Whoever has no BPF is not promised tracepoints. */
	enum checkup_verdict lack = find_fallback().reason ? CHECKUP_LIMITED : CHECKUP_FAILED;

	if (fd < 0 && !*finding->hint)
		error_hint(finding, "boot a kernel built with CONFIG_FTRACE=y");
	if (fd < 0)
		return lack;
	if (tracefs_list(fd, "*", "*", &all) || !all.names.count)
		return FOUND(lack, "run as root or with CAP_DAC_READ_SEARCH",
			     "its tracepoints cannot be listed");
	if (faccessat(fd, "events/syscalls", F_OK, AT_EACCESS))
		return FOUND(CHECKUP_LIMITED, "boot a kernel built with CONFIG_FTRACE_SYSCALLS=y",
			     "there are no syscalls:* tracepoints");
	return FINE("%s tracepoints", units_count(all.names.count).text);
}

static enum checkup_verdict if_bpf(struct error *finding, const char *text)
{
	if (find_fallback().reason)
		return FOUND(CHECKUP_LIMITED, "", "%s, but of no use without BPF", text);
	return FINE("%s", text);
}

static enum checkup_verdict check_kprobes(struct error *finding)
{
	if (!access(PMU_SOURCES "/kprobe", F_OK))
		return if_bpf(finding, "available");
	return FOUND(CHECKUP_LIMITED, "boot a kernel built with CONFIG_KPROBE_EVENTS=y",
		     "kernel functions cannot be probed");
}

static enum checkup_verdict check_uprobes(struct error *finding)
{
	if (!access(PMU_SOURCES "/uprobe", F_OK))
		return if_bpf(finding, "available");
	return FOUND(CHECKUP_LIMITED, "boot a kernel built with CONFIG_UPROBE_EVENTS=y",
		     "functions of programs cannot be probed");
}

static enum checkup_verdict check_pmu(struct error *finding)
{
	int ret = try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

	if (!ret)
		return FINE("hardware counters can be sampled");
	if (ret == -EACCES || ret == -EPERM)
		return FOUND(CHECKUP_LIMITED, "run with CAP_PERFMON", "not allowed to look");
	return FOUND(
		CHECKUP_LIMITED,
		"use cpu-clock, the default; a virtual machine needs its host to pass the PMU on",
		"no hardware counters, such as cycles");
}

static enum checkup_verdict check_cgroups(struct error *finding)
{
	AUTO_CLOSE int fd = cgroup_open_root(finding);

	if (fd >= 0)
		return if_bpf(finding, "version 2 is there, for --cgroup and --container");
	return FOUND(CHECKUP_LIMITED,
		     "mount cgroup2, or trace a container's first process with -p PID -f",
		     "no version 2 hierarchy, which --cgroup and --container need");
}

const struct checkup checkups[] = {
	{ "kernel", check_kernel },
	{ "BTF", check_btf },
	{ "capabilities", check_capabilities },
	{ "lockdown", check_lockdown },
	{ "BPF", check_bpf },
	{ "perf events", check_perf_events },
	{ "sample rate", check_sample_rate },
	{ "kernel names", check_kernel_names },
	{ "/proc", check_procfs },
	{ "descriptors", check_descriptors },
	{ "locked memory", check_locked_memory },
	{ "mappings", check_mappings },
	{ "priority", check_priority },
	{ "tracefs", check_tracefs },
	{ "kprobes", check_kprobes },
	{ "uprobes", check_uprobes },
	{ "PMU", check_pmu },
	{ "cgroups", check_cgroups },
	{ 0 },
};
