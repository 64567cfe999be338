// SPDX-License-Identifier: GPL-2.0-or-later
/* A CPU that is offline at the start, and then comes and goes, is traced whenever it is online. */
#include "support/guest.h"

#define CPU 3
#define ONLINE "/sys/devices/system/cpu/cpu3/online"
#define VISITS 2

/* Only the track ring of the CPU on which a thread takes a name reports it. */
static bool rename_is_seen(const struct puppet *puppet, int number)
{
	puppet_do(puppet, "name arrival%d", number);
	return !run("grep -q arrival%d " RECORDING "/data.track", number).status;
}

/* Each visit runs a program of its own, whose maps come the same way. */
static void visit(struct puppet *puppet, int number)
{
	char *program = test_format("./visit%d", number);

	run_ok("cp %s %s", test_built("tests/workloads/puppet"), program);
	guest_set(ONLINE, 1);
	guest_pin(puppet->pid, CPU);
	WAIT_UNTIL(rename_is_seen(puppet, number));
	puppet_exec(puppet, program);
	guest_burn(puppet);
	puppet_do(puppet, "marks 0 %d 10", 10 * number);
	guest_set(ONLINE, 0);
}

static void check_visits(const char *mode)
{
	struct puppet puppet = puppet_start();
	struct process *recorder;
	char *samples;

	guest_set(ONLINE, 0);
	recorder = recorder_start(MARKS ",cpu-clock --call-graph none --rings %s -p %d", mode,
				  puppet.pid);
	for (int i = 0; i < VISITS; i++)
		visit(&puppet, i);
	assert_int_equal(puppet_finish(&puppet, recorder)->lost, 0);
	assert_marks(RECORDING, 0, 0, 10L * VISITS);
	samples = perf_script(RECORDING, test_format("-C %d -F ip,sym,dso", CPU));
	for (int i = 0; i < VISITS; i++)
		assert_true(count_lines_with(samples, test_format("puppet_burn (%s/visit%d)",
								  getenv("HOME"), i)) >= 10);
}

static void by_the_rings(UNUSED void **state)
{
	check_visits("always");
}

static void by_the_bridge(UNUSED void **state)
{
	check_visits("never");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(by_the_rings),
		GUEST_TEST(by_the_bridge),
	};

	return RUN_TESTS(tests, argc, argv);
}
