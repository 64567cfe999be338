// SPDX-License-Identifier: GPL-2.0-or-later
/* Kernel code that appears during a recording, or whose addresses are hidden. */
#include <unistd.h>

#include "support/guest.h"

static void bpf_program_that_comes_and_goes_is_named(UNUSED void **state)
{
	record("-- bpf_spin 400");
	assert_true(guest_weight(guest_folded(""), "_late_spin") >= 10);
	assert_true(perf_script_count(RECORDING, "-F ip,sym", "_late_spin") >= 10);
}

/*
 * The dummy network driver frees each packet that it is given, which a tracepoint shows. IPv6 would
 * send packets of its own.
 */
static void module_loaded_meanwhile_is_named(UNUSED void **state)
{
	static const char script[] =
		"/run/busybox insmod /run/modules/dummy.ko numdummies=1\n"
		"echo 1 >/proc/sys/net/ipv6/conf/dummy0/disable_ipv6\n"
		"/run/busybox ip address add 192.0.2.1/24 dev dummy0\n"
		"/run/busybox ip link set dummy0 up\n"
		"for packet in 1 2 3 4 5; do echo >/dev/udp/192.0.2.2/9; done\n";
	struct process *recorder = recorder_start("-e skb:consume_skb -g -- bash -e");

	WAIT_UNTIL(!access(RECORDING "/kcore_dir/kallsyms", F_OK));
	process_send(recorder, script);
	recorder_wait(recorder);
	run_ok("/run/busybox rmmod dummy");
	assert_int_equal(guest_weight(guest_folded("--comm bash"), ";dummy_xmit;"), 5);
	assert_true(perf_script_count(RECORDING, "-F ip,sym", " dummy_xmit") >= 5);
}

static void hidden_addresses_leave_a_warning_and_user_stacks(UNUSED void **state)
{
	struct outcome recorder;
	char *stacks;

	guest_set("/proc/sys/kernel/kptr_restrict", 2);
	recorder = run("hytrace -- swarm -n 10 -c 50000");
	assert_int_equal(recorder.status, 0);
	assert_contains(recorder.err, "kernel.kptr_restrict is 2");
	assert_contains(recording_read_finished()->notes, "kptr_restrict");
	stacks = guest_folded("");
	assert_true(guest_weight(stacks, ";swarm_task;swarm_burn") >= 10);
	assert_lacks(stacks, "do_syscall_64");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(bpf_program_that_comes_and_goes_is_named),
		GUEST_TEST(module_loaded_meanwhile_is_named),
		GUEST_TEST(hidden_addresses_leave_a_warning_and_user_stacks),
	};

	return RUN_TESTS(tests, argc, argv);
}
