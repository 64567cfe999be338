// SPDX-License-Identifier: GPL-2.0-or-later
/* An agent that has missed maps. It floods every recorder on the machine, and so runs alone. */
#include <signal.h>

#include "support/agent.h"
#include "support/container.h"

static void it_attaches_again_and_names_what_began_meanwhile(UNUSED void **state)
{
	const char *enter = test_format(
		"taskset 1 sh -c 'echo $$ >%s/cgroup.procs && exec \"$@\"' -", cgroup_dir(""));
	struct process *late;
	struct agent agent;

	run_ok("mkdir %s", cgroup_dir(""));
	agent = agent_start("", test_format("--cgroup %s -F 199", cgroup_base()));
	recorder_freeze(agent.process);
	run_ok("taskset 1 sh -c 'for i in $(seq 3000); do /bin/true; done'");
	late = process_start("%s tenant burn 600000000", enter);
	WAIT_UNTIL(!run("grep -qx tenant /proc/%d/comm", process_pid(late)).status);
	kill(process_pid(agent.process), SIGCONT);
	run_ok("taskset 1 true");
	process_expect(agent.process, "so it attaches again");
	assert_contains(
		run_ok("PPROF_TMPDIR=. go tool pprof -top '%s/debug/pprof/profile?seconds=2'",
		       agent.url),
		"tenant_burn");
	assert_int_equal(agent_metric(agent, "hytrace_reattachments_total"), 1);
	assert_contains(agent_stop(agent), "maps and names were lost");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CONTAINER_TEST(it_attaches_again_and_names_what_began_meanwhile),
	};

	return RUN_TESTS(tests, argc, argv);
}
