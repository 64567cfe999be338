// SPDX-License-Identifier: GPL-2.0-or-later
/* Ten thousand threads that are all alive at once. */
#include <sys/resource.h>

#include "base/units.h"
#include "support/footprint.h"

/* The recorder's own, and those of its output files. */
#define OTHER_DESCRIPTORS 2000

static void ten_thousand_live_threads(UNUSED void **state)
{
	long threads = scaled(10000), rings;
	struct process *recorder =
		recorder_start(MARKS " --rings always -- swarm -h -n %ld -m 20", threads);
	struct footprint footprint;
	struct rlimit descriptors;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &descriptors), 0);
	process_expect(recorder, "held");
	/* A few threads find their bucket of slots full, and stay on the bridge. */
	rings = MIN(threads * 95 / 100,
		    (long)MIN(descriptors.rlim_max, INT32_MAX) - OTHER_DESCRIPTORS);
	WAIT_UNTIL(recorder_rings(recorder) >= rings);
	footprint = footprint_of(recorder);
	print_message("%ld threads, %ld rings, at most %s\n", threads, footprint.rings,
		      units_size(footprint.most_bytes).text);
	if (MEMORY_IS_OURS)
		assert_in_range(footprint.most_bytes, 0, 512 * MIB);
	recorder_wait(recorder);
	assert_int_equal(recording_read_finished()->thread_count, threads + 1);
	assert_marks(RECORDING, 0, threads - 1, 20);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(ten_thousand_live_threads),
	};

	return RUN_TESTS(tests, argc, argv);
}
