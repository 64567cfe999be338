// SPDX-License-Identifier: GPL-2.0-or-later
/* --cgroup, --container and --wait: who is traced, and from when. */
#include "support/container.h"

static void exec_in_a_container_is_traced_and_its_neighbours_are_not(UNUSED void **state)
{
	char *id = container_id("aa11"), *neighbour = container_id("bb22");
	long tasks = scaled(1000);
	struct process *recorder;
	char *info;

	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	container_prepare(neighbour, "tenant", "/opt/app", "\"idle\"");
	container_start(id);
	container_start(neighbour);
	recorder = recorder_start("--container aa110000 " MARKS);
	run_ok(RUNC " exec %s /opt/app marks 5000 10; tenant marks 5001 10", neighbour);
	run_ok(RUNC " exec %s /opt/app spawn /opt/app %ld 20", id, tasks);
	for (long owner = tasks; owner < tasks + 10; owner++)
		run_ok(RUNC " exec %s /opt/app marks %ld 20", id, owner);
	container_delete(id);
	recorder_wait(recorder);
	assert_marks(RECORDING, 0, tasks + 9, 20);
	info = run_ok("hytrace info --json");
	assert_contains(
		info,
		test_format(
			"\"inner_pid\":1,\"inner_tid\":1,\"comm\":\"app\",\"argv\":[\"/opt/app\",\"idle\"],\"container\":\"%s\"",
			id));
	assert_lacks(info, "\"container\":null");
	assert_lacks(info, "\"comm\":\"tenant\"");
}

static void wait_catches_a_container_from_its_first_process(UNUSED void **state)
{
	char *id = container_id("cc33dd");
	struct process *recorder;

	container_prepare(id, "tenant", "/opt/app", "\"burn\", \"10000\"");
	recorder = recorder_start(
		"--wait --container %.12s -e sched:sched_process_exec,cpu-clock -F 10000", id);
	run_ok(RUNC " run -b %1$s %1$s", id);
	recorder_wait(recorder);
	assert_contains(perf_script(RECORDING, "-G"), "filename=/opt/app");
	assert_contains(run_ok("hytrace info"), "runc:[");
	run_ok("rm -r %s", id);
	assert_contains(run_ok("hytrace export --format folded --event cpu-clock"), "tenant_burn");
}

static void wait_catches_a_cgroup_and_a_birth_into_it(UNUSED void **state)
{
	struct process *recorder = recorder_start("--wait --cgroup %s/a/b " MARKS, cgroup_base());

	run_ok("mkdir -p %s %s", cgroup_dir("/other/a/b"), cgroup_dir("/a/b/sub"));
	run_ok("tenant into %s && tenant into %s", cgroup_dir("/other/a/b"),
	       cgroup_dir("/a/b/sub"));
	run_ok("rmdir %s %s", cgroup_dir("/a/b/sub"), cgroup_dir("/a/b"));
	recorder_wait(recorder);
	assert_marks(RECORDING, 0, 0, 10);
	assert_int_equal(recording_read_finished()->thread_count, 1);
}

static void a_moved_process_is_traced_from_entering_to_leaving(UNUSED void **state)
{
	static const char *const modes[] = { "always", "never" };

	run_ok("mkdir -p %s %s", cgroup_dir("/in"), cgroup_dir("/out"));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder = recorder_start("--cgroup %s --rings %s " MARKS,
							  cgroup_dir("/in"), modes[i]);
		struct process *workload = process_start("tenant rounds 4");
		const struct recording *recording;

		process_expect(workload, "round");
		run_ok("echo %d >%s/cgroup.procs", process_pid(workload), cgroup_dir("/in"));
		process_send(workload, "\n");
		process_expect(workload, "round");
		run_ok("echo %d >%s/cgroup.procs", process_pid(workload), cgroup_dir("/out"));
		process_wait(workload);
		recorder_stop(recorder);
		assert_marks(RECORDING, 0, 3, 50);
		recording = recording_read_finished();
		assert_int_equal(recording->thread_count, 5);
		assert_string_equal(recording_thread(recording, process_pid(workload))->end,
				    "left");
	}
}

/* Makes `docker` a script that knows one name, and hides the machine's own runtimes. */
static const char *with_fake_docker(const char *id)
{
	char *script = test_format("#!/bin/sh\n[ \"$5\" = hytrace-test-web ] && echo %s\n", id);

	run_ok("mkdir -p bin");
	test_write_file("bin/docker", script, strlen(script));
	run_ok("chmod +x bin/docker");
	return test_format("env PATH=$PWD/bin %s", test_built("hytrace"));
}

static void a_name_comes_from_the_runtime(UNUSED void **state)
{
	char *id = container_id("dd44");
	struct process *recorder;

	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	container_start(id);
	recorder = recorder_await(
		process_start("%s --container hytrace-test-web " MARKS, with_fake_docker(id)));
	run_ok(RUNC " exec %s /opt/app marks 0 5", id);
	recorder_stop(recorder);
	assert_int_equal(perf_script_count(RECORDING, "", "fd: 0xffffffff"), 5);
}

static void assert_refused(const char *command, const char *message)
{
	struct outcome outcome = run("%s", command);

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, message);
	assert_int_equal(run("test -e " RECORDING).status, 1);
}

static void a_wrong_target_is_explained(UNUSED void **state)
{
	char *first = container_id("ee55aa"), *second = container_id("ee55bb");
	const char *hytrace = with_fake_docker(first);

	run_ok("mkdir -p %s %s", cgroup_dir(test_format("/docker/%s", first)),
	       cgroup_dir(test_format("/crio-%s.scope", second)));
	assert_refused(
		test_format("%s --container ee55", hytrace),
		test_format(
			"'ee55' fits 2 containers\nhint: give more of the id, or --cgroup: %.24s, %.24s",
			second, first));
	assert_refused(test_format("%s --container ff66", hytrace),
		       "no running container has the id or name 'ff66'\nhint: these are running: ");
	assert_refused("hytrace --cgroup /tmp", "/tmp is not a cgroup");
	assert_refused("hytrace --cgroup /no/such/group",
		       "cannot open cgroup /no/such/group: No such file or directory");
	assert_refused(test_format("setpriv --bounding-set -sys_admin,-bpf hytrace --cgroup %s",
				   cgroup_base()),
		       "without CAP_BPF\n");
	run_ok("(sleep 60 >/dev/null 2>&1 & echo $! >%s/cgroup.procs)", cgroup_dir("/docker"));
	assert_refused(
		test_format("unshare -pf --mount-proc hytrace --cgroup %s/docker", cgroup_base()),
		"its processes are outside hytrace's PID namespace");
	if (run("test -d /sys/fs/cgroup/unified").status)
		return;
	assert_refused("hytrace --cgroup /sys/fs/cgroup/pids",
		       "/sys/fs/cgroup/pids is a cgroup v1");
	assert_refused("unshare -m sh -c 'umount /sys/fs/cgroup/unified; hytrace --cgroup /x'",
		       "this host has only cgroup v1");
}

static void ids_are_those_of_the_tracers_namespace(UNUSED void **state)
{
	const struct recording *recording;
	long pid;

	run_ok("unshare -pf --mount-proc hytrace " MARKS " -- unshare -pf tenant marks 0 10");
	recording = recording_read_finished();
	pid = assert_marks(RECORDING, 0, 0, 10)->pid;
	assert_in_range(pid, 3, 30);
	assert_int_equal(recording_named(recording, "tenant")->pid, pid);
	assert_contains(run_ok("hytrace info"), "tenant  inner id 1");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CONTAINER_TEST(exec_in_a_container_is_traced_and_its_neighbours_are_not),
		CONTAINER_TEST(wait_catches_a_container_from_its_first_process),
		CONTAINER_TEST(wait_catches_a_cgroup_and_a_birth_into_it),
		CONTAINER_TEST(a_moved_process_is_traced_from_entering_to_leaving),
		CONTAINER_TEST(a_name_comes_from_the_runtime),
		CONTAINER_TEST(a_wrong_target_is_explained),
		CONTAINER_TEST(ids_are_those_of_the_tracers_namespace),
	};

	return RUN_TESTS(tests, argc, argv);
}
