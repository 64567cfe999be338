// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A recording of each format version, which every later release has to read. Never make one again.
 *
 * format-1 was recorded with -z, --off-cpu, cpu-clock:u and syscalls:sys_enter_lseek. In it a
 * thread and then a child of /opt/app each make three marks, spin and sleep; then the program is
 * deleted. Its kernel symbols and vDSO were removed to keep it small.
 */
#include "support/recording.h"

static void format_1_opens_whole(UNUSED void **state)
{
	const char *path = test_source("tests/fixtures/format-1");
	const struct recording *recording = recording_read(path);
	char *script = run_ok("hytrace script -G %s", path);

	assert_true(recording->finished);
	assert_int_equal(recording->thread_count, 5);
	assert_int_equal(recording->samples, 36);
	assert_int_equal(recording_thread(recording, 12301)->exit_status, 3);
	assert_string_equal(recording_thread(recording, 12299)->file, "data.12299");
	assert_int_equal(count_lines_with(script, ":") - count_lines_with(script, "PERF_RECORD_"),
			 36);
	assert_int_equal(count_lines_with(script, "lseek(fd: 0xffffffff"), 6);
	assert_contains(script, "offset: 0x00000002, whence: 0x00000002");
	assert_contains(script, "spin+0x28 (/opt/app)");
	assert_contains(script,
			"blocked 0.013828 s, runnable 0.010678 s, woken by app 12298/12299");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(format_1_opens_whole),
	};

	return RUN_TESTS(tests, argc, argv);
}
