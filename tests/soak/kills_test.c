// SPDX-License-Identifier: GPL-2.0-or-later
/* Many kills at random moments. $KILLS says how many, and $SEED repeats a run. */
#include <time.h>

#include "support/kill.h"

static void killed_and_repaired(UNUSED void **state)
{
	static const char *const flags[] = { "", "-z", "--max-files 4", "-z --rings always" };
	static unsigned int round;
	const char *first = getenv("SEED");
	unsigned int seed = first ? atol(first) + round : time(NULL);

	kill_and_repair((struct kill_round){ flags[round++ % ARRAY_SIZE(flags)], seed, true });
}

int main(void)
{
	size_t kills = MAX(atol(getenv("KILLS") ?: "200"), 1);
	struct CMUnitTest *tests = calloc(kills, sizeof(*tests));
	int failed;

	if (!tests)
		return 1;
	for (size_t i = 0; i < kills; i++)
		tests[i] = (struct CMUnitTest)TEST(killed_and_repaired);
	failed = _cmocka_run_group_tests("kills", tests, kills, NULL, NULL);
	free(tests);
	return !!failed;
}
