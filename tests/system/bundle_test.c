// SPDX-License-Identifier: GPL-2.0-or-later
/* Names outlive the binaries and JIT maps that they come from. */
#include "support/container.h"

#include <unistd.h>

#define FOLDED "hytrace export --format folded"
#define PERF_SYMBOLS \
	"perf --buildid-dir \"$PWD/" RECORDING "/buildid\" script -i " RECORDING " -G -F ip,sym"

static long kept_binaries(void)
{
	return atol(run_ok("find " RECORDING " -name elf | wc -l"));
}

static bool is_kept(const char *function)
{
	return !run("find " RECORDING " -name elf -exec cat {} + | grep -q %s", function).status;
}

static void assert_named(const char *function)
{
	assert_contains(run_ok(FOLDED), function);
	assert_contains(run_ok(PERF_SYMBOLS), function);
}

static void a_deleted_container_keeps_its_names(UNUSED void **state)
{
	char *id = container_id("ab01"),
	     *path = test_format("%s/app", (char *)test_keep(getcwd(NULL, 0)));
	struct process *recorder;
	char *report;

	run_ok("cp %s %s", test_built("tests/workloads/tenant_host"), path);
	container_prepare(id, "tenant", path, "\"idle\"");
	container_start(id);
	recorder = recorder_await(
		process_start("env SUDO_UID=65534 SUDO_GID=65534 hytrace --container %s", id));
	run_ok(RUNC " exec %s %s burn 100000", id, path);
	container_delete(id);
	recorder_wait(recorder);
	assert_named("tenant_burn");
	assert_lacks(run_ok(FOLDED), "impostor");
	assert_lacks(run_ok("perf script -i " RECORDING), "impostor");

	report = run_ok("hytrace report");
	run_ok("mkdir moved && mv " RECORDING " moved && cp %s moved", test_built("hytrace"));
	assert_string_equal(
		run_ok("cd moved && setpriv --reuid 65534 --regid 65534 --clear-groups ./hytrace report"),
		report);
}

static void two_containers_with_one_path_are_told_apart(UNUSED void **state)
{
	static const char *const programs[] = { "tenant", "tenant_host", "tenant_unnamed" };
	struct process *recorder;

	run_ok("mkdir %s", cgroup_dir(""));
	recorder = recorder_start("--cgroup %s", cgroup_base());
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		char *id = container_id(test_format("ac0%zu", i));

		container_prepare(id, programs[i], "/opt/app", "\"burn\", \"50000\"");
		run_ok(RUNC " run -b %1$s %1$s", id);
	}
	recorder_stop(recorder);
	run_ok("rm -r ac0*");
	assert_named("tenant_burn");
	assert_named("impostor_burn");
	assert_named("unnamed_burn");
}

static void a_process_of_a_millisecond_has_its_binary_kept(UNUSED void **state)
{
	char *id = container_id("ad02");
	struct process *recorder;

	container_prepare(id, "tenant_host", "/opt/brief", "\"idle\"");
	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	container_start(id);
	recorder = recorder_start("--container %s -g " MARKS, id);
	run_ok(RUNC " exec %s /opt/app spawn /opt/brief 1 1", id);
	recorder_stop(recorder);
	container_delete(id);
	assert_true(is_kept("impostor_burn"));
}

static void a_memfd_keeps_its_names(UNUSED void **state)
{
	struct process *recorder = recorder_start("-- tenant memfd %s 50000",
						  test_built("tests/workloads/tenant_host"));

	process_expect(recorder, "done");
	WAIT_UNTIL(is_kept("impostor_burn"));
	recorder_wait(recorder);
	assert_named("impostor_burn");
}

static void a_binary_that_is_later_displaced_is_kept(UNUSED void **state)
{
	static const char *const fates[] = { "rm app", "cp other app",
					     "cp other new && mv new app" };
	static const char *const programs[][2] = { { "tenant", "tenant_burn" },
						   { "tenant_unnamed", "unnamed_burn" } };

	run_ok("cp %s other", test_built("tests/workloads/tenant_host"));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(fates); i++) {
		struct process *recorder;

		run_ok("rm -f app && cp %s/%s app", test_built("tests/workloads"),
		       programs[i % 2][0]);
		recorder = recorder_start("-- sh -c './app burn 200000; read _; %s'", fates[i / 2]);
		/* Only a copy that is already made can outlast this one, and a disk may stall. */
		if (!strcmp(fates[i / 2], "cp other app"))
			WAIT_UNTIL(is_kept(programs[i % 2][1]));
		recorder_wait(recorder);
		assert_named(programs[i % 2][1]);
		assert_int_equal(kept_binaries(), 1);
	}
}

static void bundle_chooses_what_is_kept(UNUSED void **state)
{
	run_ok("cp %s app", test_built("tests/workloads/tenant"));
	record("-- sh -c './app burn 50000'");
	assert_int_equal(kept_binaries(), 0);
	run_ok("rm -r $XDG_CACHE_HOME/hytrace");
	record("--bundle none -- sh -c './app burn 50000; mv app gone'");
	assert_int_equal(kept_binaries(), 0);
	assert_lacks(run_ok(FOLDED), "tenant_burn");
	record("--bundle all -- sh -c './gone burn 50000'");
	assert_int_equal(kept_binaries(), 4); /* with the shell, the C library and its loader */
	run_ok("rm gone");
	assert_named("tenant_burn");
}

static void record_jit(const char *id)
{
	struct process *recorder = recorder_start("--wait --container %s", id);

	run_ok(RUNC " run -b %1$s %1$s", id);
	recorder_wait(recorder);
}

static void a_jit_in_a_private_tmp_keeps_its_last_names(UNUSED void **state)
{
	char *id = container_id("ae03"), *folded;

	container_prepare(id, "tenant", "/opt/app", "\"jit\"");
	record_jit(id);
	folded = run_ok(FOLDED);
	assert_contains(folded, "early_jitted");
	assert_contains(folded, "late_jitted");
}

static void a_planted_jit_map_is_neither_followed_nor_waited_on(UNUSED void **state)
{
	static const char *const plants[] = { "ln -s $PWD/secret",
					      "ln -s ../../../../../../../../$PWD/secret", "mkfifo",
					      "ln -s /dev/zero", "truncate -s 1T" };

	run_ok("echo '0 7fffffffffff host_secret' >secret");
	for (size_t i = 0; i < ARRAY_SIZE(plants); i++) {
		char *id = container_id(test_format("af0%zu", i));

		run_ok("mkdir -p %1$s/rootfs/tmp && %2$s %1$s/rootfs/tmp/perf-1.map", id,
		       plants[i]);
		container_prepare(id, "tenant", "/opt/app", "\"jit\"");
		record_jit(id);
		assert_int_equal(run("grep -r host_secret " RECORDING).status, 1);
		assert_true(atol(run_ok("du -sm " RECORDING)) < 64);
	}
}

static void a_padded_binary_is_not_copied_whole(UNUSED void **state)
{
	run_ok("cp %s app && truncate -s 100G app", test_built("tests/workloads/tenant"));
	record("-- sh -c './app burn 200000; rm app'");
	assert_named("tenant_burn");
	assert_true(atol(run_ok("du -sm " RECORDING)) < 64);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CONTAINER_TEST(a_deleted_container_keeps_its_names),
		CONTAINER_TEST(two_containers_with_one_path_are_told_apart),
		CONTAINER_TEST(a_process_of_a_millisecond_has_its_binary_kept),
		TEST(a_memfd_keeps_its_names),
		TEST(a_binary_that_is_later_displaced_is_kept),
		TEST(bundle_chooses_what_is_kept),
		CONTAINER_TEST(a_jit_in_a_private_tmp_keeps_its_last_names),
		CONTAINER_TEST(a_planted_jit_map_is_neither_followed_nor_waited_on),
		TEST(a_padded_binary_is_not_copied_whole),
	};

	return RUN_TESTS(tests, argc, argv);
}
