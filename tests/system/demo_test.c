// SPDX-License-Identifier: GPL-2.0-or-later
/* The script behind `make demo`. */
#include "support/recording.h"

static void the_demo_shows_the_tree_and_the_hot_functions(UNUSED void **state)
{
	char *shown = run_ok("%s %s " RECORDING, test_source("demo/run"), test_built("."));
	struct recording *recording = recording_read_finished();

	assert_int_equal(recording_count_named(recording, "kneader"), 6);
	assert_int_equal(recording_count_named(recording, "oven"), 3);
	assert_contains(shown, "threads    13 in 7 processes");
	assert_int_equal(count_lines_with(shown, " exit 1 "), 1);
	assert_contains(strstr(shown, "hytrace report " RECORDING) ?: "", " knead");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(the_demo_shows_the_tree_and_the_hot_functions),
	};

	return RUN_TESTS(tests, argc, argv);
}
