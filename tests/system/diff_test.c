// SPDX-License-Identifier: GPL-2.0-or-later
/* `diff`, `export --base` and `annotate`, on a program that is changed and rebuilt in place. */
#include "base/clock.h"
#include "support/browser.h"
#include "support/container.h"
#include "support/recording.h"

#define MS ((long)NS_PER_MS)
#define PERF_RECORD "unshare -m perf record -q -N --no-bpf-event -e cpu-clock -g "
#define BOTH " before.data after.data"

static void build(const char *flags)
{
	run_ok("cp -p %s %s . && mkdir -p parts && mv tuned.c parts && gcc -D_GNU_SOURCE -O2 -g %s -o app $PWD/parts/tuned.c",
	       test_source("tests/workloads/parts/tuned.c"),
	       test_source("tests/workloads/workload.h"), flags);
}

static void record_both(const char *before, const char *after)
{
	build(before);
	run_ok("hytrace --off-cpu -o before.data -- ./app");
	build(after);
	run_ok("hytrace --off-cpu -F 2k -o after.data -- ./app");
}

static char *query(const char *command, const char *filter)
{
	return run_ok("hytrace %s --json >out && jq -jc '%s' out", command, filter);
}

static void assert_near(const char *number, long truth)
{
	assert_in_range(atol(number), truth - truth / 10, truth + truth / 10);
}

static void a_cheaper_function_and_a_longer_wait_lead(UNUSED void **state)
{
	record_both("", "-DPARSE_MS=100 -DNAP_MS=600");
	assert_string_equal(query("diff" BOTH, "[.rows[] | select(.within_noise | not).symbol]"),
			    "[\"parse\"]");
	assert_near(query("diff" BOTH, ".rows[0].before_ns"), 400 * MS);
	assert_near(query("diff" BOTH, ".rows[0].after_ns"), 100 * MS);
	assert_near(query("diff" BOTH, ".rows[] | select(.symbol == \"render\").after_percent"),
		    66);
	assert_contains(run_ok("hytrace diff" BOTH), "%  parse\n");
	assert_contains(run_ok("hytrace diff" BOTH), " noise  render\n");
	assert_contains(
		run_ok("cp -r before.data hytrace.data.old && cp -r after.data hytrace.data && hytrace diff"),
		"%  parse\n");
	assert_string_equal(query("diff --sort comm,dso" BOTH, ".rows[0] | [.comm, .dso]"),
			    "[\"app\",\"app\"]");
	assert_string_equal(query("diff --off-cpu" BOTH, ".rows[0].symbol"), "await_reply");
	assert_true(atol(query("diff --off-cpu" BOTH, ".rows[0].after_ns")) >= 600 * MS);
	assert_near(query("diff --children" BOTH,
			  ".rows[] | select(.symbol == \"main\").total_before_ns"),
		    600 * MS);
	assert_near(run_ok("hytrace export --format folded --base" BOTH
			   " | awk '/;parse/ { n += $(NF - 1) } END { print n }' OFMT=%%.0f"),
		    400 * MS);
}

static void one_program_twice_is_all_noise(UNUSED void **state)
{
	record_both("", "");
	assert_contains(run_ok("hytrace diff" BOTH), "\nNo row has changed by more than noise\n");
	run_ok(PERF_RECORD "-o perf.data ./app");
	assert_contains(run_ok("hytrace diff before.data perf.data"),
			"\nNo row has changed by more than noise\n");
}

static void addresses_are_not_matched_across_builds(UNUSED void **state)
{
	record_both("-s", "-s -O1 -DPARSE_MS=100");
	assert_string_equal(query("diff" BOTH, "[.rows[] | select(.within_noise | not).symbol]"),
			    "[\"[unnamed code in app]\"]");
}

static void pictures_colour_the_change(UNUSED void **state)
{
	static const char *const files[] = { "change.svg", "change.html" };
	struct browser *browser = browser_start();

	record_both("", "-DPARSE_MS=100");
	run_ok("mv after.data '<img src=x>' && hytrace export --format flamegraph --base before.data '<img src=x>' -o change.svg && "
	       "hytrace export --format html --base before.data '<img src=x>' -o change.html");
	assert_contains(test_read_file("change.svg"), " after)</title><rect class=\"less3\"");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		browser_open(browser, files[i]);
		assert_string_equal(browser_text(browser, ".heading"),
				    "From before.data to <img src=x>");
		assert_string_equal(browser_text(browser, "#flame .less3 + text"), "parse");
		assert_string_equal(browser_text(browser, "#flame .same + text"), "render");
		browser_hover(browser,
			      browser_find(browser, "document.querySelector('#flame .less3')"));
		assert_contains(browser_text(browser, "#tip"), "before ");
	}
	assert_contains(browser_text(browser, "#hot tr"), "parse");
}

static void what_cannot_be_compared_is_refused(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "diff a b c", "unexpected argument 'c'" },
		{ "diff before.data absent", "cannot open absent" },
		{ "diff --sort pid" BOTH, "ids do not match" },
		{ "diff" BOTH,
		  "cannot compare CPU time in before.data with page-faults in after.data" },
		{ "diff --comm nobody" BOTH, "has no samples that match the selection" },
		{ "export --format pprof -o x --base" BOTH,
		  "--base is for folded, flamegraph and html" },
	};

	run_ok("hytrace -o before.data -- swarm -c 20000 && hytrace -e page-faults -o after.data -- true");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace %s", cases[i][0]);

		assert_in_range(outcome.status, 1, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
}

static void instructions_have_perfs_shares(UNUSED void **state)
{
	build("-fno-ipa-cp");
	record("--call-graph fp -- ./app");
	assert_string_equal(
		query("annotate parse",
		      ".functions[0].instructions[] | select(.self > 0) | \"\\(.self) \\(.address[2:]):\\n\""),
		run_ok("unshare -m perf annotate --stdio -n -i " RECORDING
		       " parse 2>/dev/null | awk '$1 + 0 > 0 && $2 == \":\" && $3 ~ /^[0-9a-f]+:$/ { print $1, $3 }'"));
}

static void lines_have_their_shares_and_text(UNUSED void **state)
{
	struct outcome outcome;

	build("");
	record("-- ./app");
	assert_in_range(
		atol(query(
			"annotate parse",
			".functions[0].lines[] | select(.text | test(\"the long one\")).self_percent")),
		65, 85);
	assert_in_range(
		atol(query(
			"annotate main",
			".functions[0].lines[] | select(.text | test(\"parse\")).total_percent")),
		60, 73);
	assert_contains(run_ok("hytrace annotate main"), " <parse");
	assert_contains(run("hytrace annotate grind").err,
			"grind is inlined wherever it was sampled");
	assert_contains(run("hytrace annotate pars").err, "did you mean 'parse");

	run_ok("mkdir moved && mv parts moved");
	outcome = run("hytrace annotate parse");
	assert_contains(outcome.out, "# tuned.c:17, in grind\n");
	assert_contains(outcome.err,
			"tuned.c was not found, so its lines are only numbered; --source DIR");
	/* As an editor on Windows saves it, and with an escape. */
	run_ok("sed -i '1s/^/\\xef\\xbb\\xbf/; s/long one/long \\x1b[2J/; s/$/\\r/' moved/parts/tuned.c");
	outcome = run("hytrace annotate parse --source moved");
	assert_contains(outcome.out, "/* the long \\x1b[2J */\n");
	assert_contains(outcome.err, "has changed since the recording");
}

static void python_has_lines_alone(UNUSED void **state)
{
	static const char script[] =
		"def work():\n    for _ in range(30):\n        sorted(range(200000), key=str)\n\nwork()\n";
	char *text;

	test_write_file("job.py", script, strlen(script));
	record("-- /usr/bin/python3 job.py");
	assert_true(atol(query("annotate work",
			       ".functions[0].lines[] | select(.line == 3).self_percent")) >= 95);
	text = run_ok("hytrace annotate work");
	assert_contains(text, "       3          sorted(range(200000), key=str)\n");
	assert_lacks(text, "instruction");
}

static void a_containers_binary_is_annotated_after_it_has_gone(UNUSED void **state)
{
	char *id = container_id("a220");
	struct process *recorder;

	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	container_start(id);
	recorder = recorder_start("--container %s", id);
	run_ok(RUNC " exec %s /opt/app burn 100000", id);
	container_delete(id);
	recorder_wait(recorder);
	assert_contains(run_ok("hytrace annotate tenant_burn"), " address  instruction\n");
	assert_string_equal(query("report --sort container", ".events[0].rows[0].container"), id);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cheaper_function_and_a_longer_wait_lead),
		TEST(one_program_twice_is_all_noise),
		TEST(addresses_are_not_matched_across_builds),
		TEST(pictures_colour_the_change),
		TEST(what_cannot_be_compared_is_refused),
		TEST(instructions_have_perfs_shares),
		TEST(lines_have_their_shares_and_text),
		TEST(python_has_lines_alone),
		CONTAINER_TEST(a_containers_binary_is_annotated_after_it_has_gone),
	};

	return RUN_TESTS(tests, argc, argv);
}
