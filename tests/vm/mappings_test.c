// SPDX-License-Identifier: GPL-2.0-or-later
/* A low vm.max_map_count leaves threads on the bridge. */
#include "support/guest.h"

#define THREADS 150L

static void hold_threads_under(long max_map_count)
{
	struct process *recorder;
	struct recording *recording;

	guest_set("/proc/sys/vm/max_map_count", max_map_count);
	recorder = recorder_start(MARKS " --rings always -- swarm -h -n %ld -m 20", THREADS);
	process_expect(recorder, "held");
	process_expect(recorder, "rings have used up the mappings");
	assert_in_range(recorder_rings(recorder), 1, THREADS - 1);
	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_int_equal(count_lines_with(recording->notes, "vm.max_map_count"), 1);
	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, THREADS - 1, 20);
}

static void room_for_some_rings(UNUSED void **state)
{
	hold_threads_under(1050);
}

static void room_for_no_ring(UNUSED void **state)
{
	hold_threads_under(600);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(room_for_some_rings),
		GUEST_TEST(room_for_no_ring),
	};

	return RUN_TESTS(tests, argc, argv);
}
