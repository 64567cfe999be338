// SPDX-License-Identifier: GPL-2.0-or-later
/* `hytrace doctor`, on this machine and with parts of it taken away. */
#include "support/test.h"

#include <bpf/btf.h>

#include "sys/perf_event.h"

#define ONLY(capabilities) "setpriv --inh-caps=-all --bounding-set=-all" capabilities " "

static char *line_start(const char *verdict, const char *topic)
{
	return test_format("%-8s %-14s ", verdict, topic);
}

/* Returns the output. */
static char *assert_lack(const char *command, const char *verdict, const char *topic,
			 const char *remedy)
{
	struct outcome outcome = run("%s", command);
	char *line;

	assert_contains(outcome.out, line_start(verdict, topic));
	line = strchr(strstr(outcome.out, line_start(verdict, topic)), '\n') + 1;
	line = test_format("%.*s", (int)strcspn(line, "\n"), line);
	assert_contains(line, "remedy: ");
	assert_contains(line, remedy);
	assert_int_equal(outcome.status, !strcmp(verdict, "FAILED"));
	assert_contains(outcome.out, outcome.status ? "cannot trace in full"
				     : strstr(outcome.out, line_start("ok", "BPF"))
					     ? "can trace in full"
					     : "the start of each new thread can be missed");
	assert_lacks(outcome.err, "libbpf");
	return outcome.out;
}

static char *after(const char *preparation)
{
	return test_format("unshare -m sh -c '%s && hytrace doctor'", preparation);
}

static void root_can_trace_here(UNUSED void **state)
{
	char *out = run_ok("hytrace doctor");

	assert_contains(out, line_start("ok", "BPF"));
	assert_contains(out, line_start("ok", "tracefs"));
	assert_lacks(out, "FAILED");
	assert_string_equal(run_ok("ls -A"), "");
	assert_int_equal(run("hytrace doctor now").status, 2);
}

static void missing_capabilities_are_named(UNUSED void **state)
{
	if (perf_event_sysctl("perf_event_paranoid", 2) > 2)
		test_skip_without("perf events for ordinary users");
	assert_contains(assert_lack(ONLY("") "hytrace doctor", "limited", "capabilities", "sudo"),
			"needs CAP_BPF and CAP_PERFMON");
	assert_contains(
		assert_lack(ONLY(",+bpf") "hytrace doctor", "limited", "capabilities", "sudo"),
		"needs CAP_PERFMON");
}

static void refused_system_calls(UNUSED void **state)
{
	assert_lack("forbid bpf hytrace doctor", "limited", "BPF", "seccomp");
	assert_lack("forbid bpf forbid perf hytrace doctor", "FAILED", "perf events", "perf_event");
}

static void an_old_version_number_is_no_fault(UNUSED void **state)
{
	assert_contains(run_ok("setarch --uname-2.6 hytrace doctor"),
			test_format("%sLinux 2.6", line_start("ok", "kernel")));
}

/* Its types stand in for such a kernel. */
static void a_kernel_that_lacks_features(UNUSED void **state)
{
	struct btf *types = btf__new_empty();
	const void *bytes;
	uint32_t size;

	btf__add_enum(types, "bpf_map_type", sizeof(int));
	btf__add_enum_value(types, "BPF_MAP_TYPE_RINGBUF", 27);
	btf__add_enum_value(types, "BPF_MAP_TYPE_TASK_STORAGE", 29);
	bytes = btf__raw_data(types, &size);
	test_write_file("types", bytes, size);
	btf__free(types);
	assert_contains(
		assert_lack(after("mount --bind types /sys/kernel/btf/vmlinux"), "FAILED", "kernel",
			    "boot a kernel that has them"),
		"lacks these parts of BPF: bpf_perf_event_output(), attach cookies, bpf_task_pt_regs()\n");
}

static void missing_btf(UNUSED void **state)
{
	assert_lack(after("mount -t tmpfs tmpfs /sys/kernel/btf"), "limited", "BTF",
		    "CONFIG_DEBUG_INFO_BTF");
}

static void lockdown(UNUSED void **state)
{
	assert_lack(after("mkdir -p kernel/security && "
			  "echo none integrity \"[confidentiality]\" >kernel/security/lockdown && "
			  "mount --bind kernel /sys/kernel"),
		    "limited", "lockdown", "lockdown=integrity");
}

static void tracefs_out_of_reach(UNUSED void **state)
{
	assert_lack("unshare -m sh -c 'mount -t tmpfs tmpfs /sys/kernel/tracing && "
		    "setpriv --inh-caps=-all --bounding-set=-sys_admin hytrace doctor'",
		    "FAILED", "tracefs", "/sys/kernel/tracing");
}

static void another_namespaces_proc(UNUSED void **state)
{
	assert_contains(run("unshare -pf hytrace doctor").out, line_start("FAILED", "/proc"));
}

static void tight_limits(UNUSED void **state)
{
	assert_lack("ulimit -n 256 && hytrace doctor", "limited", "descriptors", "ulimit -Hn");
	assert_lack("ulimit -n 20 && hytrace doctor", "FAILED", "descriptors", "ulimit -Hn");
	assert_lack(
		"ulimit -l 64 && setpriv --inh-caps=-all --bounding-set=-ipc_lock hytrace doctor",
		"limited", "locked memory", "ulimit -l");
}

/* Files bound over the sysctls stand in for them. */
static void low_sysctls(UNUSED void **state)
{
	char *out = assert_lack(
		after("echo 500 >low && touch empty && mount --bind empty /proc/kallsyms && "
		      "mount --bind low /proc/sys/kernel/perf_event_max_sample_rate && "
		      "mount --bind low /proc/sys/vm/max_map_count"),
		"limited", "sample rate", "perf_event_max_sample_rate");

	assert_contains(out, line_start("limited", "mappings"));
	assert_contains(out, line_start("limited", "kernel names"));
}

static void missing_probes(UNUSED void **state)
{
	assert_lack(after("mount -t tmpfs tmpfs /sys/bus/event_source/devices"), "limited",
		    "uprobes", "CONFIG_UPROBE_EVENTS");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(root_can_trace_here),
		TEST(missing_capabilities_are_named),
		TEST(refused_system_calls),
		TEST(an_old_version_number_is_no_fault),
		TEST(a_kernel_that_lacks_features),
		TEST(missing_btf),
		TEST(lockdown),
		TEST(tracefs_out_of_reach),
		TEST(another_namespaces_proc),
		TEST(tight_limits),
		TEST(low_sysctls),
		TEST(missing_probes),
	};

	return RUN_TESTS(tests, argc, argv);
}
