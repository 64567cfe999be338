// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples whose periods vary, as a counter's do at a frequency, weigh their periods everywhere. */
#include "support/browser.h"
#include "support/forge.h"

#define FOLDED "hytrace export --format folded "

/* Nine samples of a light period in "warm_up", and one of a heavy period in "work". */
static void forge_counter(uint64_t light, uint64_t heavy)
{
	forge_begin(false);
	forge_process(10, "app", NAMES("warm_up", "work"));
	for (int i = 1; i <= 9; i++)
		SAMPLE(FORGED_FAULTS, 10, .time = 1000 * i, .period = light,
		       .stack = STACK(USER(0)));
	SAMPLE(FORGED_FAULTS, 10, .time = 10000, .period = heavy, .stack = STACK(USER(1)));
	forge_file("10");
}

static void text_weighs_periods_that_vary(UNUSED void **state)
{
	forge_counter(10, 910);
	assert_string_equal(run_ok(FOLDED), "app;warm_up 90\napp;work 910\n");
	assert_contains(run_ok("hytrace report"), " 91.00%  91.00%         1  perf-10.map  work\n");
	assert_contains(run_ok("hytrace export --format flamegraph"), "work (910 events, 91.00%)");
}

static void samples_of_one_period_are_counted(UNUSED void **state)
{
	forge_counter(10, 10);
	assert_string_equal(run_ok(FOLDED), "app;warm_up 9\napp;work 1\n");
	assert_contains(run_ok("hytrace export --format flamegraph"), "work (1 sample, 10.00%)");
}

static void events_are_not_added_to_time(UNUSED void **state)
{
	struct outcome outcome;

	forge_counter(10, 910);
	SAMPLE(FORGED_CLOCK, 10, .time = 1, .period = 1000000, .stack = STACK(USER(0)));
	forge_file("11");
	outcome = run(FOLDED "-e cpu-clock,page-faults");
	assert_int_equal(outcome.status, 1);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.err, "name one --event");
}

static void pages_weigh_periods_that_vary(UNUSED void **state)
{
	static const char *const files[][2] = { { "flamegraph", "a.svg" }, { "html", "a.html" } };
	struct browser *browser = browser_start();

	forge_counter(10, 910);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		run_ok("hytrace export --format %s -o %s", files[i][0], files[i][1]);
		browser_open(browser, files[i][1]);
		browser_hover(
			browser,
			browser_find(browser,
				     "[...document.querySelectorAll('#flame text')]"
				     ".find(text => text.textContent == 'work').previousSibling"));
		assert_contains(browser_text(browser, "#tip"), "910 events (91.0%)");
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(text_weighs_periods_that_vary),
		TEST(samples_of_one_period_are_counted),
		TEST(events_are_not_added_to_time),
		TEST(pages_weigh_periods_that_vary),
	};

	return RUN_TESTS(tests, argc, argv);
}
