// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever the order of records in their files, they are read once each, in time order. */
#include <inttypes.h>

#include "base/vec.h"
#include "support/dice.h"
#include "support/forge.h"

#define ROUNDS 10
#define MOST_RECORDS 30000

/* The serial is the sample's period, and follows the order of the files and within them. */
struct entry {
	uint64_t time, serial;
};

struct entries {
	VEC(struct entry) all;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->serial, b->serial);
}

/* A small span makes ties, and a large jitter leaves no order at all. */
static void forge_thread(uint32_t tid, uint64_t count, uint64_t span, struct entries *entries)
{
	uint64_t time = 1 + dice(span), step = dice_size(span / count + 2);
	uint64_t jitter = dice(2) ? 1 : dice_size(span);

	while (count--) {
		struct entry entry = { time + dice(jitter), entries->all.count + 1 };

		time += dice(step);
		SAMPLE(dice(2) ? FORGED_CLOCK : FORGED_FAULTS, 1, tid, .time = entry.time,
		       .period = entry.serial);
		assert_int_equal(vec_push(&entries->all, entry), 0);
	}
	forge_file(test_format("%u", tid));
}

static uint64_t number_after(const char *line, const char *key)
{
	const char *at = strstr(line, key);

	assert_non_null(at);
	return strtoull(at + strlen(key), NULL, 10);
}

static void check_order(const struct entries *entries, uint64_t from, uint64_t to)
{
	char *rest = run_ok("hytrace script --json --time 0.%09" PRIu64 ",0.%09" PRIu64, from, to);

	vec_for_each(entry, &entries->all) {
		const char *line;

		if (entry->time < from || entry->time > to)
			continue;
		line = strsep(&rest, "\n");
		assert_non_null(line);
		assert_int_equal(number_after(line, "\"time_ns\":"), entry->time);
		assert_int_equal(number_after(line, "\"period\":"), entry->serial);
	}
	assert_string_equal(rest, "");
}

static void records_come_once_and_in_order(UNUSED void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t files = dice_size(200), span = dice_size(10000000), from = 1 + dice(span);
		struct entries entries = { 0 };

		forge_begin(false);
		/* The first files of a round are long enough to be cut into several chunks. */
		for (uint32_t tid = 1; tid <= files; tid++)
			forge_thread(tid,
				     tid < 3 && !dice(4) ? MOST_RECORDS / 2
							 : dice_size(MOST_RECORDS / files),
				     span, &entries);
		vec_sort(&entries.all, compare_entries);
		check_order(&entries, 0, 999999999);
		check_order(&entries, from, from + dice_size(span));
		vec_deinit(&entries.all);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SEEDED_TEST(records_come_once_and_in_order),
	};

	return RUN_TESTS(tests, argc, argv);
}
