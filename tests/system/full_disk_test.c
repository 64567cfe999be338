// SPDX-License-Identifier: GPL-2.0-or-later
/* Output that runs out of room, and output in a directory that others can write. */
#include <sched.h>
#include <sys/mount.h>

#include "base/units.h"
#include "support/kill.h"
#include "support/puppet.h"

#define OUTPUT "disk/run"
#define FIRST_MARKS 100L
#define DISK_TEST(function) cmocka_unit_test_setup_teardown(function, test_setup, unmount_disk)

static void mount_disk(const char *options)
{
	assert_int_equal(unshare(CLONE_NEWNS), 0);
	run_ok("mount --make-rprivate / && mkdir disk && mount -t tmpfs -o %s tmpfs disk", options);
}

static int unmount_disk(void **state)
{
	umount2("disk", MNT_DETACH);
	return test_teardown(state);
}

/* The flood makes marks of the owners 0 to last_owner. */
static struct recording *overflow(const char *hytrace, const char *flood, long last_owner,
				  const char *cause)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_await(
		process_start("%s " MARKS " -o " OUTPUT " -p %d", hytrace, puppet.pid));
	struct recording *recording;
	struct outcome outcome;

	puppet_do(&puppet, "marks 0 0 %ld", FIRST_MARKS);
	WAIT_UNTIL(recording_read(OUTPUT)->samples == FIRST_MARKS);
	puppet_do(&puppet, "%s", flood);
	outcome = process_wait(recorder);
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, test_format("cannot write to " OUTPUT ": %s", cause));
	puppet_do(&puppet, "burn 1");

	recording = recording_read(OUTPUT);
	assert_contains(recording->notes, test_format("stopped early (%s)", cause));
	assert_contains(outcome.err,
			test_format(", %s samples", units_count(recording->samples).text));
	assert_true(check_counts_agree(OUTPUT, last_owner, 1000000)[0].found >= FIRST_MARKS);
	run_ok("cp -a " OUTPUT " copy");
	assert_lacks(run("hytrace repair copy").err, "whole record");
	assert_int_equal(recording_read("copy")->samples, recording->samples);
	return recording;
}

static void a_disk_of_one_mebibyte(UNUSED void **state)
{
	struct recording *recording;

	mount_disk("size=1m");
	recording = overflow("hytrace", "marks 0 100 30000", 0, "No space left on device");
	assert_true(recording->finished);
	assert_contains(recording->notes, "the kernel's symbols");
}

static void a_small_disk_with_compression(UNUSED void **state)
{
	mount_disk("size=256k");
	overflow("hytrace -z", "marks 0 100 100000", 0, "No space left on device");
}

static void a_small_disk_with_shared_files(UNUSED void **state)
{
	mount_disk("size=1m");
	overflow("hytrace --max-files 2", "threads 1 1500", 1500, "No space left on device");
}

static void a_disk_with_twenty_inodes(UNUSED void **state)
{
	mount_disk("nr_inodes=20");
	assert_true(overflow("hytrace", "threads 1 30", 30, "No space left on device")->finished);
}

static void a_limit_on_file_size(UNUSED void **state)
{
	run_ok("mkdir disk");
	assert_true(
		overflow("prlimit --fsize=500001 hytrace", "marks 0 100 30000", 0, "File too large")
			->finished);
}

static void a_launched_command_outlives_a_full_disk(UNUSED void **state)
{
	struct process *recorder;

	mount_disk("size=1m");
	recorder =
		process_start("hytrace " MARKS " -o " OUTPUT
			      " -- sh -c 'swarm -m 30000; until grep -qs \"stopped early\" " OUTPUT
			      "/hytrace/manifest.json; do sleep 0.1; done; echo alive'");
	process_expect(recorder, "alive");
	assert_int_equal(process_wait(recorder).status, 1);
}

static void planted_symlinks_redirect_nothing(UNUSED void **state)
{
	const char *listing = "find elsewhere -printf '%p %i %s %u %T@\\n' | sort";
	static const char *const names[] = { "a", "b", "c", "c/", "d" };
	char *before;

	run_ok("mkdir elsewhere && mkdir -m 777 open && echo precious >elsewhere/file && "
	       "hytrace -o elsewhere/run -- true && cp -a elsewhere/run open/d && cd open && "
	       "ln -s ../elsewhere/absent a && ln -s ../elsewhere/file b && "
	       "ln -s ../elsewhere/run c && ln -s ../elsewhere/run d.old");
	before = run_ok("%s", listing);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct outcome outcome =
			run("SUDO_UID=12345 SUDO_GID=12345 hytrace -o open/%s -- true", names[i]);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err, "exists and is not a hytrace recording");
	}
	/* Links inside a recording that is removed go with it, and what they point at stays. */
	run_ok("cd open && rm d.old && cp -a d d.old && ln -s ../../elsewhere d.old/link && "
	       "SUDO_UID=12345 SUDO_GID=12345 hytrace -o d -- true && test ! -L d.old/link");
	assert_string_equal(run_ok("%s", listing), before);
}

static void a_symlink_planted_meanwhile_redirects_nothing(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder;

	run_ok("mkdir elsewhere && mkdir -m 777 open");
	recorder = recorder_start(MARKS " -o open/run -p %d", puppet.pid);
	run_ok("mv open/run open/moved && ln -s ../elsewhere open/run");
	puppet_do(&puppet, "threads 1 3");
	recorder_stop(recorder);
	assert_string_equal(run_ok("ls -A elsewhere"), "");
	assert_marks("open/moved", 1, 3, 10);
}

static void root_follows_no_strangers_link_to_a_file(UNUSED void **state)
{
	static const char *const commands[] = { "export --format perf -o open/link",
						"stat -o open/link -- true" };

	run_ok("hytrace -- true && mkdir -m 777 open && ln -s ../file open/link && "
	       "chown -h 12345 open/link");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct outcome outcome = run("echo precious >file; hytrace %s", commands[i]);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err,
				"open/link: it leads through a link that another user made");
		assert_string_equal(run_ok("cat file"), "precious\n");
		run_ok("SUDO_UID=12345 SUDO_GID=12345 hytrace %s", commands[i]);
		run_ok("test -s file && ! grep -qx precious file");
	}
	assert_contains(run_ok("hytrace stat -o /dev/stdout -- true | cat"), "task-clock");
	assert_contains(run_ok("hytrace stat -o /dev/fd/1 -- true | cat"), "task-clock");
}

/* The second link is root's own, and leads to the first. */
static void root_follows_no_strangers_link_on_the_way(UNUSED void **state)
{
	static const char *const commands[] = { "-o %s/run -- true", "repair %s/run",
						"export --format perf -o %s/out",
						"stat -o %s/counts -- true",
						"agent --out %s/profiles/ -- true" };
	static const char *const ways[] = { "open/link/below", "own//below/" };

	run_ok("hytrace -- true && mkdir -p -m 777 open elsewhere/below && ln -s ../elsewhere open/link && "
	       "chown -h 12345 open/link && ln -s $PWD/open/link own && ln -s loop loop");
	for (size_t i = 0; i < ARRAY_SIZE(commands) * ARRAY_SIZE(ways); i++) {
		const char *command = test_format(commands[i / 2], ways[i % 2]);
		const char *before = run_ok("ls -Ai elsewhere/below");
		struct outcome outcome = run("hytrace %s", command);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err, "it leads through a link that another user made");
		assert_string_equal(run_ok("ls -Ai elsewhere/below"), before);
		run_ok("SUDO_UID=12345 SUDO_GID=12345 hytrace %s", command);
	}
	assert_string_equal(run_ok("ls elsewhere/below"), "counts\nout\nprofiles\nrun\nrun.old\n");
	assert_contains(run("hytrace stat -o loop -- true").err,
			"Too many levels of symbolic links");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		DISK_TEST(a_disk_of_one_mebibyte),
		DISK_TEST(a_small_disk_with_compression),
		DISK_TEST(a_small_disk_with_shared_files),
		DISK_TEST(a_disk_with_twenty_inodes),
		TEST(a_limit_on_file_size),
		DISK_TEST(a_launched_command_outlives_a_full_disk),
		TEST(planted_symlinks_redirect_nothing),
		TEST(root_follows_no_strangers_link_to_a_file),
		TEST(root_follows_no_strangers_link_on_the_way),
		TEST(a_symlink_planted_meanwhile_redirects_nothing),
	};

	return RUN_TESTS(tests, argc, argv);
}
