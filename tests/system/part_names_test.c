// SPDX-License-Identifier: GPL-2.0-or-later
/* Parts and snapshots whose names are moved, taken or out of reach while they are written. */
#include "support/recording.h"

#include <signal.h>

/* The workload makes marks in three rounds. Returns once it has made the first. */
static struct process *start_rounds(const char *flags)
{
	struct process *recorder = recorder_start("%s " MARKS " -- tenant rounds 1", flags);

	process_expect(recorder, "round");
	/* It is put in place once the command's exec has succeeded. */
	WAIT_UNTIL(!run("test -d " RECORDING).status);
	return recorder;
}

static void split_and_go_on(struct process *recorder, const char *message)
{
	kill(process_pid(recorder), SIGUSR2);
	process_expect(recorder, message);
	process_send(recorder, "\n");
	process_expect(recorder, "round");
}

/* Of each recording that the glob matches. */
static char *count_marks(const char *glob)
{
	return run_ok("for r in %s; do hytrace script $r | grep -c lseek:; done | xargs", glob);
}

static void a_moved_part_stays_and_the_rest_follow(UNUSED void **state)
{
	struct process *recorder = start_rounds("--switch-output signal");

	run_ok("mv " RECORDING " saved");
	split_and_go_on(recorder, "/saved: ");
	split_and_go_on(recorder, "hytrace: part " RECORDING ".2");
	recorder_wait(recorder);
	assert_true(recording_read("saved")->finished);
	assert_string_equal(count_marks("saved " RECORDING ".2* " RECORDING), "50 50 50\n");
	assert_string_equal(run_ok("ls -A | wc -l"), "3\n");
}

static void a_stranger_with_the_name_is_left_alone(UNUSED void **state)
{
	struct process *recorder = start_rounds("--switch-output signal");

	run_ok("mv " RECORDING " saved && mkdir " RECORDING " && echo mine >" RECORDING "/note");
	split_and_go_on(recorder, "until it is finished, the next part is in ");
	split_and_go_on(recorder, "until it is finished, the next part is in ");
	assert_contains(recorder_wait(recorder).err, "next: hytrace report " RECORDING ".2");
	assert_string_equal(count_marks("saved " RECORDING ".2*"), "50 50 50\n");
	assert_string_equal(run_ok("cat " RECORDING "/*; ls -A | wc -l"), "mine\n4\n");
}

/* A mount point cannot be renamed. The mount is in the recorder's own namespace. */
static void a_part_that_cannot_be_renamed_fails_the_run_and_erases_nothing(UNUSED void **state)
{
	struct process *recorder = recorder_await(process_start(
		"unshare -m hytrace --switch-output signal " MARKS " -- tenant rounds 1"));
	struct outcome outcome;

	process_expect(recorder, "round");
	run_ok("nsenter -m -t %d mount --bind $PWD/" RECORDING " $PWD/" RECORDING,
	       process_pid(recorder));
	split_and_go_on(recorder, "what it was to hold is in ");
	split_and_go_on(recorder, "hytrace: part " RECORDING ".2");
	outcome = process_wait(recorder);
	assert_int_equal(outcome.status, 1);
	assert_contains(strstr(outcome.err, "next: hytrace report"), "Device or resource busy");
	assert_string_equal(count_marks(RECORDING " " RECORDING ".2*"), "50 50 50\n");
}

static void snapshots_go_on_after_a_move(UNUSED void **state)
{
	struct process *recorder = start_rounds("--overwrite");

	run_ok("mv " RECORDING " saved");
	split_and_go_on(recorder, "hytrace: snapshot ");
	split_and_go_on(recorder, "hytrace: snapshot ");
	assert_contains(recorder_wait(recorder).err, "/saved; next: ");
	assert_string_equal(count_marks(RECORDING ".2* saved"), "50 100 150\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_moved_part_stays_and_the_rest_follow),
		TEST(a_stranger_with_the_name_is_left_alone),
		TEST(a_part_that_cannot_be_renamed_fails_the_run_and_erases_nothing),
		TEST(snapshots_go_on_after_a_move),
	};

	return RUN_TESTS(tests, argc, argv);
}
