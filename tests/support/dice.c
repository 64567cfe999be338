// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/dice.h"

#include "base/clock.h"
#include "base/hash.h"

static uint64_t seed, throws;

int dice_setup(void **state)
{
	const char *given = getenv("SEED");

	seed = given ? strtoull(given, NULL, 10) : clock_read_ns(CLOCK_REALTIME) % NS_PER_SEC;
	throws = 0;
	print_message("SEED=%llu\n", (unsigned long long)seed);
	return test_setup(state);
}

uint64_t dice(uint64_t sides)
{
	return hash_mix(hash_mix(hash_mix(0, seed), ++throws), 0) % sides;
}

uint64_t dice_size(uint64_t most)
{
	return 1 + dice(most >> dice(64 - __builtin_clzll(most)));
}
