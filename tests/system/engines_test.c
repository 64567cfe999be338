// SPDX-License-Identifier: GPL-2.0-or-later
/* Containers of real engines: their names, pods and restarts, for `record` and for the agent. */
#include <math.h>
#include <signal.h>

#include "support/agent.h"
#include "support/engines.h"

#define HZ 499

static struct process *record_marks(const char *target)
{
	return recorder_await(process_start("%s hytrace " MARKS " --filter 'fd == 4294967295' %s",
					    seeing_only_the_test(), target));
}

static long marks(void)
{
	return atol(run_ok("hytrace script | grep -c sys_enter_lseek"));
}

static void podmans_names_are_found_and_kept(UNUSED void **state)
{
	struct process *recorder;
	struct outcome typo;

	podman_prepare();
	run_ok("podman run -d %s " IMAGE " /app idle", podman_flags("web"));
	/* With no engine to ask, as for another user's containers. */
	recorder = recorder_await(process_start("%s env PATH=/nowhere %s --container web",
						seeing_only_the_test(), test_built("hytrace")));
	run_ok("podman exec web /app burn 100000");
	recorder_stop(recorder);
	assert_string_equal(
		run_ok("hytrace report --sort container --json | jq -j '.events[0].rows[0].container'"),
		"web");
	typo = run("%s hytrace --container wbe", seeing_only_the_test());
	assert_int_equal(typo.status, 1);
	assert_contains(typo.err, " web (");
}

static void a_recording_follows_restarts(UNUSED void **state)
{
	struct process *recorder;

	podman_prepare();
	run_ok("podman run -d %s " IMAGE " /app idle", podman_flags("web"));
	recorder = record_marks("--container web --follow-restarts");
	run_ok("podman exec web /app marks 1 100 && podman restart web && podman exec web /app marks 2 20");
	process_expect(recorder, "waiting for it to start again");
	/* Another of the same name has another id. A recorder that runs might learn it in time. */
	recorder_freeze(recorder);
	run_ok("podman rm -f web && podman run -d %s " IMAGE " /app idle", podman_flags("web"));
	kill(process_pid(recorder), SIGCONT);
	process_expect(recorder, "found by its name only after it had started");
	run_ok("podman exec web /app marks 3 3");
	recorder_stop(recorder);
	assert_int_equal(marks(), 123);
}

static void a_cgroup_is_followed_when_it_is_made_again(UNUSED void **state)
{
	const char *unit = cgroup_dir("/shop.service");
	struct process *recorder;

	run_ok("mkdir -p %s", unit);
	recorder = recorder_start(MARKS " --cgroup %s --follow-restarts", unit);
	for (int i = 0; i < 3; i++)
		run_ok("sh -c 'echo $$ >%1$s/cgroup.procs && exec tenant marks 1 10' && rmdir %1$s && mkdir %1$s",
		       unit);
	recorder_stop(recorder);
	assert_int_equal(marks(), 30);
}

static void pods_are_found_by_name(UNUSED void **state)
{
	struct process *recorder;
	struct outcome twice;

	containerd_start();
	containerd_run("shop", "web-0", "app", "idle");
	containerd_run("shop", "web-1", "app", "idle");
	twice = run("%s hytrace --container app", seeing_only_the_test());
	assert_contains(twice.err, "'app' fits 2 containers");
	assert_contains(twice.err, " in shop/web-1)");
	assert_contains(run("%s hytrace --pod shop/web", seeing_only_the_test()).err,
			" shop/web-0");

	recorder = record_marks("--pod shop/web-0");
	containerd_run("shop", "web-0", "sidecar", "marks 1 7");
	containerd_run("shop", "web-1", "sidecar", "marks 2 100");
	WAIT_UNTIL(atol(run_ok(CTR " task ls | grep -c STOPPED || true")) == 2);
	recorder_stop(recorder);
	assert_int_equal(marks(), 7);
}

/* Five standard deviations of a count of samples. */
static void assert_accounts_for(const char *labels, long cpu_ns, long stolen)
{
	long error_ns = 5 * sqrt(cpu_ns * 1e9 / HZ);

	assert_in_range(store_total_ns("cpu", labels), MAX(cpu_ns - error_ns, 1),
			cpu_ns + error_ns + stolen);
}

static void each_containers_profiles_account_for_its_time(UNUSED void **state)
{
	struct store store = store_start("");
	long count = MAX(scaled(20), 4), stolen = stolen_ns();
	struct agent agent;

	podman_prepare();
	agent = agent_start(
		seeing_only_the_test(),
		test_format(
			"--all-containers -F %d --interval 1 --label env=test --push http://127.0.0.1:%ld",
			HZ, store.port));
	for (long i = 0; i < count; i++) {
		const char *flags = podman_flags(test_format("c%ld", i));

		if (i % 4 == 0)
			run_ok("podman run %s " IMAGE " /app burn 100000 && podman start -a c%ld",
			       flags, i);
		else
			run_ok("podman run --rm %s " IMAGE " /app burn %d", flags,
			       i % 2 ? 200000 : 50000);
	}
	assert_int_equal(agent_metric(agent, "hytrace_unnamed_containers_total"), 0);
	assert_contains(agent_stop(agent), " pushed, 0 dropped");
	for (long i = 0; i < count; i++)
		assert_accounts_for(
			test_format("service_name=c%1$ld,container=c%1$ld,image=" IMAGE "}", i),
			podman_cpu_ns(test_format("c%ld", i)), stolen_ns() - stolen);
	assert_int_equal(atol(store_query("map(.name) | unique | length")), count);
	assert_contains(store_query(".[0].name"), "{env=test,node=");
	assert_contains(run_ok("go tool pprof -top store/*.pb.gz | sed -n '/flat%%/{n;p}'"),
			"tenant_burn");
}

static void the_agent_takes_only_those_that_are_named(UNUSED void **state)
{
	struct agent agent;
	const char *tags;

	podman_prepare();
	containerd_start();
	run_ok("podman run -d %s " IMAGE " /app idle", podman_flags("old"));
	agent = agent_start(
		seeing_only_the_test(),
		"--container 'job-*' --container old --container odl --pod shop/web-0 -F 499 --out out");
	run_ok("podman exec old /app burn 50000");
	run_ok("podman run --rm %s " IMAGE " /app burn 50000", podman_flags("job-1"));
	run_ok("podman run --rm %s " IMAGE " /app burn 50000", podman_flags("other"));
	containerd_run("shop", "web-0", "app", "burn 50000");
	containerd_run("shop", "web-1", "app", "burn 50000");
	WAIT_UNTIL(atol(run_ok(CTR " task ls | grep -c STOPPED || true")) == 2);
	tags = agent_stop(agent);
	assert_contains(tags,
			"there is no container 'odl' yet, so it is waited for; these are running:");
	assert_string_equal(run_ok("ls out | cut -d- -f3- | sort -u"),
			    "job-1.cpu.pb.gz\nold.cpu.pb.gz\nshop.app.cpu.pb.gz\n");
	tags = run_ok("go tool pprof -tags out/*shop.app*");
	assert_contains(tags, "(  100%): web-0");
	assert_contains(tags, "(  100%): " IMAGE);
	assert_lacks(tags, "pid");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ENGINE_TEST(podmans_names_are_found_and_kept),
		ENGINE_TEST(a_recording_follows_restarts),
		CONTAINER_TEST(a_cgroup_is_followed_when_it_is_made_again),
		ENGINE_TEST(pods_are_found_by_name),
		ENGINE_TEST(each_containers_profiles_account_for_its_time),
		ENGINE_TEST(the_agent_takes_only_those_that_are_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
