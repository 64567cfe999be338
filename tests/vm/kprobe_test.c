// SPDX-License-Identifier: GPL-2.0-or-later
/* kprobes and kretprobes. A mark calls ksys_lseek(-1, sequence, owner), which returns -EBADF. */
#include <signal.h>

#include "support/guest.h"

#define THREADS 500
#define CALLS 10

static void tick_off(char *line, void *context)
{
	char(*seen)[CALLS] = context;
	unsigned long sequence, owner;

	assert_non_null(strstr(line, "arg2="));
	assert_int_equal(sscanf(strstr(line, "arg2="), "arg2=%lx arg3=%lx", &sequence, &owner), 2);
	assert_contains(line, "ffffffff arg2=");
	assert_in_range(owner, 0, THREADS - 1);
	assert_in_range(sequence, 0, CALLS - 1);
	assert_false(seen[owner][sequence]++);
}

static void brief_threads_give_every_hit_with_its_arguments(UNUSED void **state)
{
	struct recording *recording =
		record("-e kprobe:ksys_lseek -- swarm -n %d -j 4 -m %d", THREADS, CALLS);
	char seen[THREADS][CALLS] = { 0 };

	assert_int_equal(recording->samples, THREADS * CALLS);
	assert_int_equal(recording->lost, 0);
	perf_script_each(RECORDING, "-F trace:trace", tick_off, seen);
	assert_null(memchr(seen, 0, sizeof(seen)));
}

static void return_values_stacks_and_filters(UNUSED void **state)
{
	char *events;

	record("-g -e kretprobe:ksys_lseek -e kprobe:ksys_lseek --filter 'arg3 == 2' "
	       "-- swarm -n 5 -m 10");
	events = run_ok("hytrace script -G");
	assert_int_equal(count_lines_with(events, "kretprobe:ksys_lseek: retval=-9"), 50);
	assert_int_equal(count_lines_with(events, " kprobe:ksys_lseek:"), 10);
	assert_int_equal(count_lines_with(events, " arg3=0x2 "), 10);
	assert_int_equal(guest_weight(guest_folded("-e kprobe:ksys_lseek"), ";do_syscall_64;"), 10);
}

#define FILE_NAME "(name=path->dentry->d_name.name:string)"

static void btf_gives_names_members_and_errors(UNUSED void **state)
{
	char *events;

	record("-e 'kprobe:vfs_open" FILE_NAME "' --filter 'name ~ \"pass*\"' "
	       "-e kretprobe:do_filp_open --filter 'retval < 0 && comm == \"head\"' "
	       "-e 'kretprobe:ksys_l[s]eek,kprobe:ksys_lseek' -e kprobe:tick_program_event "
	       "-- sh -c 'head /etc/passwd /etc/group /absent; swarm -n 1 -m 1'");
	events = run_ok("hytrace script");
	assert_int_equal(count_lines_with(events, "kprobe:vfs_open: "), 1);
	assert_contains(events, "kprobe:vfs_open: name=passwd\n");
	assert_true(count_lines_with(events, "do_filp_open: retval=-2 (ENOENT)\n") > 0);
	assert_lacks(events, "do_filp_open: retval=0x");
	assert_contains(events, "kprobe:ksys_lseek: fd=4294967295 offset=0 whence=0 arg1=");
	assert_contains(events, "kretprobe:ksys_lseek: retval=-9 (EBADF)\n");
	assert_true(count_lines_with(events, " [in hardirq]") > 0);
	assert_contains(perf_script(RECORDING, "-F trace:trace"), "name=passwd");
}

/* The packet is to an address of the guest's own dummy device, which drops it. */
static void modules_have_types_too(UNUSED void **state)
{
	run_ok("/run/busybox insmod /run/modules/dummy.ko numdummies=1 && "
	       "echo 1 >/proc/sys/net/ipv6/conf/dummy0/disable_ipv6 && "
	       "/run/busybox ip address add 192.0.2.1/24 dev dummy0 && /run/busybox ip link set dummy0 up");
	record("-e 'kprobe:dummy:dummy_xmit(dev->name, skb->len)' -- bash -c 'echo >/dev/udp/192.0.2.2/9'");
	run_ok("/run/busybox rmmod dummy");
	assert_contains(run_ok("hytrace script"), "dummy_xmit: name=dummy0 len=43\n");
}

/* Of the functions with this name, one writes /proc/mounts. */
static void namesakes_are_listed_and_all_probed(UNUSED void **state)
{
	char *list = run_ok("hytrace list 'kprobe:[mv][_f]s[h_]o[wp]*'");

	assert_contains(list, " int vfs_open(const struct path *path, struct file *file)\n");
	assert_true(count_lines_with(list, "kprobe:m_show@ffff") > 1);
	assert_true(record("-e kprobe:m_show -- cat /proc/mounts")->samples > 0);
}

/* They meet, and then each sleeps for a second. The kernel would follow ten of them. */
#define SLEEPERS "-- swarm -h -n %1$d -j %1$d -m 1 -s 1000000"
/* As many as there are fexit programs, so that the next is a real kretprobe. */
#define FEXITS                                                                              \
	"kretprobe:ksys_lseek,kretprobe:ksys_sync,kretprobe:vfs_mkdir,kretprobe:vfs_rmdir," \
	"kretprobe:vfs_link,kretprobe:vfs_unlink,kretprobe:vfs_rename,kretprobe:do_nanosleep"

static void a_thousand_sleepers_all_return(UNUSED void **state)
{
	assert_contains(run_ok("echo | hytrace stat -e kretprobe:hrtimer_nanosleep "
			       "--filter 'retval == 0' " SLEEPERS,
			       1000),
			" 1,000  kretprobe:");
}

static void returns_that_a_kretprobe_misses_are_lost(UNUSED void **state)
{
	const struct recording *recording;
	char *stacks;

	run_ok("echo | hytrace -g -e " FEXITS ",kretprobe:hrtimer_nanosleep " SLEEPERS, 50);
	recording = recording_read_finished();
	assert_contains(recording->notes, "a kretprobe has missed returns");
	/* One return each from ksys_lseek, do_nanosleep and hrtimer_nanosleep. */
	recording_for_each(thread, recording)
		assert_int_equal(thread->samples + thread->lost,
				 thread->tid == thread->pid ? 0 : 3);
	/* Either way, a stack ends in the caller. */
	stacks = guest_folded("-e '*nanosleep'");
	assert_int_equal(guest_weight(stacks, ";common_nsleep;hrtimer_nanosleep "), 50);
	assert_int_equal(guest_weight(stacks, ";common_nsleep "), 50 - recording->lost);
	assert_lacks(stacks, "bpf_");
}

/* Past the eighth, a return is followed by a real kretprobe. */
static void each_sleeper_is_timed_or_said_to_be_missed(UNUSED void **state)
{
	run_ok("echo | hytrace latency --json -o out $(echo " FEXITS
	       ",kretprobe:hrtimer_nanosleep | sed s/kret/k/g) " SLEEPERS,
	       50);
	assert_string_equal(
		run_ok("jq -c '(.rows[] | select(.name == \"kprobe:do_nanosleep\") | [.count, .p50_ns > 9.6e8]), "
		       "[.rows[-1].count + .uncounted[-1].lost, .uncounted[-1].lost > 0]' out"),
		"[50,true]\n[50,true]\n");
}

static void check_refusal(const char *event, const char *reason)
{
	struct outcome outcome = run("hytrace -e '%s' -- touch launched", event);

	assert_in_range(outcome.status, 1, 2);
	assert_contains(outcome.err, reason);
	assert_contains(outcome.err, "hint: ");
	assert_string_equal(run_ok("ls -A"), "");
}

static void unknown_function_is_refused(UNUSED void **state)
{
	check_refusal("kprobe:no_such_function", "the kernel has no function 'no_such_function'");
	check_refusal("kprobe:vfs_open(path->dentri)", "its members are mnt, dentry");
}

/* This one handles the trap that a kprobe raises. */
static void forbidden_function_is_refused(UNUSED void **state)
{
	check_refusal("kprobe:do_int3", "does not allow that function to be probed");
}

static long probes_on_lseek(void)
{
	return count_lines_with(
		run_ok("unshare -m sh -c 'mount -t debugfs debugfs /sys/kernel/debug"
		       " && cat /sys/kernel/debug/kprobes/list'"),
		"ksys_lseek");
}

static void no_probe_outlives_sigkill(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start("-e kprobe:ksys_lseek,kretprobe:ksys_lseek -p %d", puppet.pid);

	assert_int_equal(probes_on_lseek(), 1);
	assert_contains(run_ok("bpftool prog list"), "hytrace_fexit0");
	kill(process_pid(recorder), SIGKILL);
	assert_int_equal(process_wait(recorder).status, 128 + SIGKILL);
	WAIT_UNTIL(!probes_on_lseek());
	WAIT_UNTIL(!strstr(run_ok("bpftool prog list"), "hytrace"));
	puppet_do(&puppet, "marks 0 0 10");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(brief_threads_give_every_hit_with_its_arguments),
		GUEST_TEST(return_values_stacks_and_filters),
		GUEST_TEST(btf_gives_names_members_and_errors),
		GUEST_TEST(modules_have_types_too),
		GUEST_TEST(namesakes_are_listed_and_all_probed),
		GUEST_TEST(a_thousand_sleepers_all_return),
		GUEST_TEST(returns_that_a_kretprobe_misses_are_lost),
		GUEST_TEST(each_sleeper_is_timed_or_said_to_be_missed),
		GUEST_TEST(unknown_function_is_refused),
		GUEST_TEST(forbidden_function_is_refused),
		GUEST_TEST(no_probe_outlives_sigkill),
	};

	return RUN_TESTS(tests, argc, argv);
}
