// SPDX-License-Identifier: GPL-2.0-or-later
/* Containers, numbers and untrusted text. */
#include "support/test.h"

#include "base/sort.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/u64map.h"
#include "base/units.h"

static void map_agrees_with_an_array(UNUSED void **state)
{
	static size_t model[500];
	struct u64map map = { 0 };
	unsigned int seed = 1;

	for (size_t step = 1; step < 200000; step++) {
		size_t index = rand_r(&seed) % ARRAY_SIZE(model);
		uint64_t key = index << 40;

		assert_int_equal(u64map_get(&map, key), model[index]);
		if (rand_r(&seed) % 2) {
			assert_int_equal(u64map_put(&map, key, (void *)step), 0);
			model[index] = step;
		} else {
			assert_int_equal(u64map_remove(&map, key), model[index]);
			model[index] = 0;
		}
	}
	u64map_deinit(&map);
}

static void numbers_parse_whole_or_not_at_all(UNUSED void **state)
{
	static const char *const junk[] = { "",	  "-1",	  "1x",	 " 1",	"1 ",
					    "1.", "0x10", "1e3", "nan", "1,5" };
	uint64_t value;

	assert_int_equal(units_parse_duration("1.5s", &value), 0);
	assert_int_equal(value, 1500 * NS_PER_MS);
	assert_int_equal(units_parse_duration("2m", &value), 0);
	assert_int_equal(value, 120 * NS_PER_SEC);
	assert_int_equal(units_parse_size("64k", &value), 0);
	assert_int_equal(value, 65536);
	assert_true(units_parse_size("99999999999999G", &value) < 0);
	assert_true(units_parse_count("18446744073709551616", &value) < 0);
	for (size_t i = 0; i < ARRAY_SIZE(junk); i++) {
		assert_true(units_parse_count(junk[i], &value) < 0);
		assert_true(units_parse_duration(junk[i], &value) < 0);
		assert_true(units_parse_size(junk[i], &value) < 0);
	}
	assert_string_equal(units_count(1234567).text, "1,234,567");
	assert_string_equal(units_size(1536).text, "1.5 KiB");
	assert_string_equal(units_duration(999999999).text, "1.00 s");
}

static void hostile_text_is_escaped(UNUSED void **state)
{
	char out[64];

	assert_string_equal(text_escape("a\033[2J\n", out, sizeof(out)), "a\\x1b[2J\\x0a");
	assert_string_equal(text_escape("caf\xc3\xa9", out, sizeof(out)), "caf\xc3\xa9");
	assert_string_equal(text_escape("\xc2\x9b\xff\xc3", out, sizeof(out)),
			    "\\xc2\\x9b\\xff\\xc3");
	assert_string_equal(text_escape("\xc0\xaf", out, sizeof(out)), "\\xc0\\xaf");
	assert_string_equal(text_escape("ab\ncd", out, 6), "ab");
}

struct sorted_item {
	uint64_t key, tie, arrival;
};

static int compare_items(const void *left, const void *right)
{
	const struct sorted_item *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->tie, b->tie) ?: COMPARE(a->arrival, b->arrival);
}

static void sorting_by_digits_agrees_with_qsort(UNUSED void **state)
{
	static const uint64_t masks[] = { 0, 0xff, 0xfffff0, 0xff0000000000ff00, UINT64_MAX };
	static struct sorted_item items[3000], expected[ARRAY_SIZE(items)];

	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(items); j++)
			items[j] = expected[j] = (struct sorted_item){
				.key = j * 0x9e3779b97f4a7c15 & masks[i], .tie = j % 7, .arrival = j
			};
		qsort(expected, ARRAY_SIZE(items), sizeof(*items), compare_items);
		sort_by_first_word(items, ARRAY_SIZE(items), sizeof(*items), compare_items);
		assert_memory_equal(items, expected, sizeof(items));
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(map_agrees_with_an_array),
		TEST(numbers_parse_whole_or_not_at_all),
		TEST(hostile_text_is_escaped),
		TEST(sorting_by_digits_agrees_with_qsort),
	};

	return RUN_TESTS(tests, argc, argv);
}
