// SPDX-License-Identifier: GPL-2.0-or-later
/* The SVG and the HTML page, in a real browser. */
#include <signal.h>

#include "base/clock.h"
#include "base/units.h"
#include "perfdata/layout.h"
#include "support/forge.h"
#include "support/browser.h"
#include "support/recording.h"

#define MS NS_PER_MS
#define MARKUP_FUNCTION "</script><img onerror=alert(1) src=x>]]>&amp;"
#define MARKUP_THREAD "</script><img \\xff"
#define PERF_RECORD "unshare -m perf record -q -N --no-bpf-event -e cpu-clock -g -o perf.data -- "
/* As web/timeline_view.js and time_axis.js lay rows out. */
#define ROW_HEIGHT 18
#define NAMES_WIDTH 400
#define RIGHT_MARGIN 10

enum {
	MAIN_ROW,
	MARKUP_ROW,
	NAPPER_ROW
};

static void show(struct browser *browser, const char *format, const char *flags)
{
	static unsigned int serial;
	char *file = test_format("%u.%s", serial++, strcmp(format, "html") ? "svg" : "html");

	run_ok("hytrace export --format %s %s -o %s", format, flags, file);
	browser_open(browser, file);
}

static long folded_weight(const char *flags, const char *pattern)
{
	return atol(run_ok("hytrace export --format folded %s >folded && "
			   "awk '/%s/ { n += $NF } END { printf \"%%.0f\", n }' folded",
			   flags, pattern));
}

static char *samples(long count)
{
	return test_format("%s sample", units_count(count).text);
}

/* An expression for the box of the frame whose label starts so. */
static char *frame(const char *name)
{
	return test_format("[...document.querySelectorAll('#flame text')]"
			   ".find(text => text.textContent.startsWith('%s'))?.previousSibling",
			   name);
}

static double frame_width(struct browser *browser, const char *name)
{
	return atof(browser_eval(browser, "%s?.getAttribute('width') ?? 0", frame(name)));
}

static void assert_starts(const char *text, const char *start)
{
	assert_contains(test_format("^%s", text), test_format("^%s", start));
}

static void assert_no_markup(struct browser *browser)
{
	assert_string_equal(browser_eval(browser, "document.querySelector('img')"), "null");
}

/* share is how far along the time axis; a negative one is on the name. */
static struct point on_row(struct browser *browser, int row, double share)
{
	struct point middle = browser_find(browser, "document.getElementById('rows')");
	double top = atof(browser_eval(browser, "rows.getBoundingClientRect().top"));
	double width = 2 * middle.x - NAMES_WIDTH - RIGHT_MARGIN;

	return (struct point){ share < 0 ? 100 : NAMES_WIDTH + share * width,
			       top + (row + 0.5) * ROW_HEIGHT };
}

/* How far along the time axis a moment of the recording lies, while all is in view. */
static double share_at(struct browser *browser, long time_ns)
{
	return atof(browser_eval(
		browser,
		"(({ start, end }) => (%ld - start) / (end - start))(JSON.parse(facts.text))",
		time_ns));
}

/* How many pixels along the middle of a row have a colour of web/page.css. */
static long painted(struct browser *browser, int row, const char *name)
{
	return atol(browser_eval(
		browser,
		"new Uint32Array((pen => (pen.drawImage(rows, -%d, -%d), pen))("
		"new OffscreenCanvas(2000, 1).getContext('2d')).getImageData(0, 0, 2000, 1).data.buffer)"
		".filter(pixel => pixel === parseInt('ff' + "
		"colour('%s').match(/\\w\\w/g).reverse().join(''), 16)).length",
		NAMES_WIDTH, row * ROW_HEIGHT + ROW_HEIGHT / 2, name));
}

static void svg_zooms_searches_and_explains(UNUSED void **state)
{
	struct recording *recording = record("-- markup_names");
	struct browser *browser = browser_start();
	long in_work = folded_weight("", ";plain_work");
	double width;

	show(browser, "flamegraph", "");
	assert_starts(browser_text(browser, "#summary"),
		      test_format("On CPU: %s", samples(recording->samples)));
	browser_hover(browser, browser_find(browser, frame("all")));
	assert_contains(browser_text(browser, "#tip"),
			test_format("total %s", samples(recording->samples)));
	browser_hover(browser, browser_find(browser, frame("plain_work")));
	assert_contains(browser_text(browser, "#tip"), "plain_workuser, markup_names");
	assert_contains(browser_text(browser, "#tip"), test_format("total %s", samples(in_work)));
	browser_hover(browser, browser_find(browser, frame("</script><img one")));
	assert_string_equal(browser_text(browser, "#tip b"), MARKUP_FUNCTION);
	assert_contains(browser_text(browser, "#flame"), MARKUP_THREAD);
	assert_no_markup(browser);

	width = frame_width(browser, "plain_work");
	browser_click(browser, browser_find(browser, frame("plain_work")), 0);
	assert_true(frame_width(browser, "plain_work") == frame_width(browser, "all"));
	assert_lacks(browser_text(browser, "#flame"), "</script");
	browser_click_on(browser, "#unzoom");
	assert_true(frame_width(browser, "plain_work") == width);

	browser_type(browser, "#search", "^plain_w.rk$");
	assert_float_equal(atof(browser_text(browser, "#matched")),
			   100.0 * in_work / recording->samples, 0.06);
	assert_contains(browser_eval(browser, "%s.classList", frame("plain_work")), "match");
	browser_press(browser, "Escape", 27);
	assert_string_equal(browser_text(browser, "#matched"), "");
	browser_type(browser, "#search", "alert(1");
	assert_true(atof(browser_text(browser, "#matched")) > 10);

	/* What a viewer that runs no script shows. */
	assert_contains(run_ok("hytrace export --format flamegraph"),
			test_format("<title>plain_work (%s", samples(in_work)));
}

static void kinds_of_code_differ_in_colour(UNUSED void **state)
{
	struct browser *browser = browser_start();

	run_ok("hytrace record -- node --perf-basic-prof -e 'console.log(process.pid);"
	       "(function hot() { for (let i = 0; i < 2e8; i++); })()' >pid");
	show(browser, "flamegraph", "");
	run_ok("rm /tmp/perf-$(cat pid).map");
	assert_string_equal(browser_eval(browser, "new Set(['user', 'kernel', 'jit'].map(kind => "
						  "getComputedStyle(document.querySelector("
						  "'#flame .' + kind)).fill)).size"),
			    "3");
	assert_contains(browser_eval(browser, "[...document.querySelectorAll('#flame .jit + text')]"
					      ".map(text => text.textContent)"),
			"hot");
}

static void page_follows_the_selection(UNUSED void **state)
{
	struct recording *recording = record("-- markup_names");
	const struct recorded_thread *napper = recording_named(recording, "napper");
	const struct recorded_thread *marked_up = &recording->threads[MARKUP_ROW];
	long before_napper_ns = marked_up->end_ns - (marked_up->end_ns - marked_up->start_ns) / 4;
	struct browser *browser = browser_start();

	show(browser, "html", "");
	assert_contains(browser_text(browser, "#summary"),
			test_format("3 threads · %s", samples(recording->samples)));
	assert_starts(browser_text(browser, "#selection"), samples(recording->samples));
	assert_contains(browser_text(browser, "#hot"), MARKUP_FUNCTION);
	assert_true(painted(browser, NAPPER_ROW, "running") > 0);
	assert_true(painted(browser, NAPPER_ROW, "alive") > 0);

	browser_click(browser, on_row(browser, MARKUP_ROW, -1), 0);
	assert_contains(browser_text(browser, "#selection"), MARKUP_THREAD);
	browser_hover(browser, on_row(browser, MARKUP_ROW, 0.5));
	assert_string_equal(browser_text(browser, "#tip b"), MARKUP_THREAD);
	assert_no_markup(browser);
	browser_press(browser, "ArrowDown", 40);
	assert_starts(browser_text(browser, "#selection"), samples(napper->samples));
	assert_lacks(browser_text(browser, "main"), "</script");
	assert_true(frame_width(browser, "plain_work") > frame_width(browser, "all") / 2);
	browser_click(browser, on_row(browser, MAIN_ROW, -1), BROWSER_CTRL);
	assert_contains(browser_text(browser, "#selection"), "in 2 threads");
	browser_double_click(browser, on_row(browser, MAIN_ROW, -1));
	assert_starts(browser_text(browser, "#selection"), samples(recording->samples));
	browser_press(browser, "ArrowLeft", 37);
	assert_string_equal(browser_eval(browser, "rows.clientHeight / %d", ROW_HEIGHT), "1");
	assert_contains(browser_text(browser, "#selection"), "in 3 threads");
	browser_press(browser, "ArrowRight", 39);
	browser_click_on(browser, "#clear");

	browser_click_on(browser, "#by-total");
	browser_click_on(browser, "#hot tr");
	assert_contains(browser_text(browser, "#hot .chosen"), "libc");
	assert_starts(browser_text(browser, "#matched"),
		      browser_text(browser, "#hot td:nth-child(2)"));

	browser_drag(browser, on_row(browser, MAIN_ROW, 0),
		     on_row(browser, MAIN_ROW, share_at(browser, before_napper_ns)));
	assert_contains(browser_text(browser, "#hot"), MARKUP_FUNCTION);
	assert_lacks(browser_text(browser, "main"), "plain_work");
	browser_click_on(browser, "#magnify");
	assert_int_equal(painted(browser, NAPPER_ROW, "running"), 0);
	browser_click_on(browser, "#clear");

	browser_type(browser, "#filter", "napp");
	assert_starts(browser_text(browser, "#selection"), samples(napper->samples));
	browser_type(browser, "#search", "plain_work");
	assert_string_equal(browser_eval(browser, "hot.children.length"), "1");
	assert_float_equal(atof(browser_text(browser, "#hot td:nth-child(2)")),
			   100.0 * folded_weight("", ";plain_work") / napper->samples, 0.06);
}

static void filters_apply_and_emptiness_is_said(UNUSED void **state)
{
	static const char *const filters[] = { "--comm napper", "--time 10%,90%" };
	struct browser *browser = browser_start();

	record("-- markup_names");
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		char *expected = samples(folded_weight(filters[i], "."));

		show(browser, "flamegraph", filters[i]);
		assert_contains(browser_text(browser, "#summary"), test_format(" %s", expected));
		show(browser, "html", filters[i]);
		assert_starts(browser_text(browser, "#selection"), expected);
	}
	show(browser, "flamegraph", "--comm nobody");
	assert_string_equal(browser_text(browser, "#summary"), "No samples match the selection");
	show(browser, "html", "--comm nobody");
	assert_string_equal(browser_text(browser, "#empty:not([hidden])"),
			    "No samples match the selection");
	assert_int_equal(count_lines_with(run("hytrace export --format html --comm nobody").err,
					  "the selection matches none"),
			 1);
	assert_contains(run("hytrace export --format svg").err, "flamegraph");
}

static void loss_is_marked(UNUSED void **state)
{
	struct process *swarm = workload_start("swarm -w -m 400000");
	struct process *recorder = recorder_start("-p %d " MARKS, process_pid(swarm));
	struct recording *recording;
	struct browser *browser;

	kill(process_pid(recorder), SIGSTOP);
	WAIT_UNTIL(strstr(test_read_file(test_format("/proc/%d/stat", process_pid(recorder))),
			  ") T "));
	process_send(swarm, "\n");
	process_expect(swarm, "done");
	kill(process_pid(recorder), SIGCONT);
	process_wait(swarm);
	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_true(recording->lost > 0);

	browser = browser_start();
	show(browser, "html", "");
	assert_starts(browser_text(browser, "#lost"), samples(recording->lost));
	assert_starts(browser_text(browser, "#selection"), samples(recording->samples));
	assert_true(painted(browser, 1, "lost") > 0);
	assert_int_equal(painted(browser, 0, "lost"), 0);
}

static void many_threads_and_perf_recordings(UNUSED void **state)
{
	struct recording *recording = record("-- swarm -p -n 1000 -j 2 -c 200");
	struct browser *browser = browser_start();

	show(browser, "html", "");
	assert_contains(browser_text(browser, "#summary"), "1,001 processes");
	assert_starts(browser_text(browser, "#selection"), samples(recording->samples));
	browser_click(browser, on_row(browser, 1, -1), 0);
	browser_eval(browser, "scroller.scrollTop = %d", 900 * ROW_HEIGHT);
	browser_click(browser, on_row(browser, 1, -1), BROWSER_SHIFT);
	assert_contains(browser_text(browser, "#selection"), "in 901 threads");

	run_ok(PERF_RECORD "markup_names");
	show(browser, "html", "perf.data");
	browser_click(browser, on_row(browser, NAPPER_ROW, -1), 0);
	assert_contains(browser_text(browser, "#selection"), "in napper");
	assert_contains(browser_text(browser, "#hot"), "plain_work");
}

/* In one second: 100 ms running, 400 blocked, 300 runnable, and 50 in short waits. */
static void forge_second(void)
{
	const uint64_t *in_wait = STACK(KERNEL(0), USER(1), USER(0));

	forge_begin(true);
	forge_kernel(NAMES("__schedule"));
	forge_process(10, "waiter", NAMES("main", "await_input"));
	forge_life(10, 10, "waiter", 1000 * MS, 2000 * MS, 100 * MS);
	SAMPLE(.pid = 10, .time = 1100 * MS, .period = 100 * MS, .stack = in_wait);
	SAMPLE(FORGED_WAKER, 10, .time = 1500 * MS, .stack = STACK(KERNEL(0)),
	       RAW(forged_waker, 10, 11, 11, 0, "other"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1600 * MS, .period = 500 * MS, .address = 100 * MS,
	       .stack = in_wait);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1800 * MS, .period = 200 * MS,
	       .address = OFF_CPU_PREEMPTED, .stack = STACK(KERNEL(0), USER(0)));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 2000 * MS, .period = 50 * MS, .address = OFF_CPU_SUMMED);
	forge_file("10");
}

static void waits_have_their_weight_and_place(UNUSED void **state)
{
	struct browser *browser = browser_start();
	double width;

	forge_second();
	assert_string_equal(run_ok("hytrace export --format folded --wall"),
			    "waiter;[unknown];[off-cpu] 50000000\n"
			    "waiter;main;__schedule;[off-cpu] 200000000\n"
			    "waiter;main;await_input;__schedule 100000000\n"
			    "waiter;main;await_input;__schedule;[off-cpu] 500000000\n");
	assert_contains(run("hytrace export --format flamegraph -e cpu-clock,offcpu-time").err,
			"cannot draw samples and off-CPU time in one graph");
	show(browser, "flamegraph", "--wall");
	assert_string_equal(browser_text(browser, "#summary"), "Wall time: 850 ms");
	browser_type(browser, "#search", "[off-cpu]");
	assert_string_equal(browser_text(browser, "#matched"), "88.2% matched");
	show(browser, "flamegraph", "--event offcpu-time");
	assert_string_equal(browser_text(browser, "#summary"), "Off CPU: 750 ms");

	show(browser, "html", "--wall");
	assert_string_equal(browser_text(browser, "#measure"), "On CPUOff CPUWall time");
	assert_contains(browser_text(browser, "#summary"), "5 samples");
	assert_starts(browser_text(browser, "#selection"), "850 ms");
	width = on_row(browser, 0, 1).x - on_row(browser, 0, 0).x;
	assert_float_equal(painted(browser, 0, "running") / width, 0.1, 0.01);
	assert_float_equal(painted(browser, 0, "blocked") / width, 0.4, 0.01);
	assert_float_equal(painted(browser, 0, "runnable") / width, 0.3, 0.01);
	browser_drag(browser, on_row(browser, 0, 0.2), on_row(browser, 0, 0.45));
	assert_float_equal(atof(browser_text(browser, "#selection")), 250, 3);
	browser_click_on(browser, "#clear");
	browser_eval(browser, "measure.focus()");
	browser_press(browser, "ArrowUp", 38);
	assert_starts(browser_text(browser, "#selection"), "750 ms");
	assert_lacks(browser_text(browser, "main"), "[off-cpu]");
}

static void recorded_waits_add_up(UNUSED void **state)
{
	struct recording *recording = record("--off-cpu -- markup_names");
	const struct recorded_thread *napper = recording_named(recording, "napper");
	long wall_ns = folded_weight("--wall", ".");
	long life_ns = napper->end_ns - napper->start_ns;
	long waits_ns = folded_weight("--wall --comm napper", "\\[off-cpu\\] ");
	struct browser *browser = browser_start();
	double shown;
	char *unit;

	assert_true(folded_weight("--wall --comm napper", "sleep.*;\\[off-cpu\\] ") >=
		    (long)(150 * MS));
	/* Time that a hypervisor takes is in the life, but in no sample. It runs for 130 ms. */
	assert_in_range(folded_weight("--wall --comm napper", "."), waits_ns + 65 * MS,
			life_ns * 1.2);
	show(browser, "html", "--wall");
	assert_contains(browser_text(browser, "#summary"), samples(recording->samples));
	shown = strtod(browser_text(browser, "#selection"), &unit);
	assert_float_equal(shown * (unit[1] == 'm' ? MS : NS_PER_SEC) / wall_ns, 1, 0.006);
	assert_true(painted(browser, NAPPER_ROW, "blocked") > 0);
}

static void a_row_tells_of_its_signal_and_zooms(UNUSED void **state)
{
	struct browser *browser = browser_start();

	record("-- sh -c \"sh -c 'kill -KILL \\$\\$'; sleep 0.1\"");
	show(browser, "html", "");
	browser_hover(browser, on_row(browser, 1, 0.5));
	assert_contains(browser_text(browser, "#tip"), "killed by SIGKILL");
	browser_click(browser, on_row(browser, 1, -1), 0);
	browser_click_on(browser, "#magnify");
	assert_string_equal(browser_text(browser, "#magnify"), "Zoom out");
	browser_click_on(browser, "#clear");
	assert_string_equal(
		browser_eval(
			browser,
			"document.querySelectorAll('#magnify:disabled, #clear:disabled').length"),
		"2");
}

static char *flags_of(struct browser *browser)
{
	return browser_eval(browser, "flags.value");
}

static void the_selection_is_given_as_flags(UNUSED void **state)
{
	struct browser *browser = browser_start();

	record("--off-cpu -F 5000 -- markup_names");
	show(browser, "html", "");
	browser_drag(browser, on_row(browser, 0, 0.13), on_row(browser, 0, 0.71));
	browser_click(browser, on_row(browser, NAPPER_ROW, -1), 0);
	assert_contains(flags_of(browser), " --tid ");
	assert_starts(browser_text(browser, "#selection"),
		      samples(folded_weight(flags_of(browser), ".")));
	browser_eval(browser, "measure.focus()");
	browser_press(browser, "ArrowDown", 40);
	assert_int_equal(atof(browser_text(browser, "#selection")) * 10 + 0.5,
			 atof(units_duration(folded_weight(test_format("-e offcpu-time %s",
								       flags_of(browser)),
							   "."))
				      .text) *
					 10 +
				 0.5);
	assert_contains(browser_text(browser, "#hot tr"), "markup_names");
}

static void a_wait_leads_to_its_waker(UNUSED void **state)
{
	struct recording *recording = record("--off-cpu -- sh -c 'sleep 0.3; true'");
	/* The shell may get its CPU back only when the sleep has begun. */
	long blocked_ms = atol(run_ok(
		"hytrace script --json --pid %ld | jq -s 'map(.off_cpu.blocked_ns // 0) | max / 1e6'",
		recording->threads[0].pid));
	struct browser *browser = browser_start();

	show(browser, "html", "");
	browser_hover(browser, on_row(browser, 0, 0.5));
	assert_contains(browser_text(browser, "#tip"), "blocked for ");
	assert_in_range(atol(strstr(browser_text(browser, "#tip"), "blocked for ") +
			     strlen("blocked for ")),
			blocked_ms, blocked_ms + 1);
	assert_contains(browser_text(browser, "#tip"), "do_wait < ");
	assert_contains(browser_text(browser, "#tip"),
			test_format("woken by sleep (%ld) in ", recording->threads[1].tid));
	browser_press(browser, "w", 87);
	assert_contains(browser_text(browser, "#selection"), " in sleep (");
	browser_click_on(browser, "#clear");
	browser_click(browser, on_row(browser, 0, 0.5), 0);
	browser_click_on(browser, "#waker");
	assert_contains(browser_text(browser, "#selection"), " in sleep (");
}

static void search_says_what_it_means(UNUSED void **state)
{
	struct browser *browser = browser_start();

	record("-- markup_names");
	show(browser, "html", "");
	browser_type(browser, "#search", "plain_work ");
	assert_true(atof(browser_text(browser, "#matched")) > 5);
	browser_click(browser, browser_find(browser, frame("plain_work")), 0);
	assert_starts(browser_text(browser, "#matched"), "100.0% of the zoom matched, ");
	browser_type(browser, "#filter", "napp");
	browser_press(browser, "Escape", 27);
	assert_string_equal(browser_eval(browser, "[filter.value, search.value]"), ",plain_work ");
	browser_type(browser, "#search", "(");
	assert_string_equal(browser_text(browser, "#matched"),
			    "In no name, and not a valid pattern");
}

static void the_keyboard_does_it_all_and_a_link_keeps_it(UNUSED void **state)
{
	const char *view =
		"[selection, matched, callers, hot].map(part => part.textContent) + order.value + unzoom.disabled";
	struct browser *browser = browser_start();
	char *before, *fragment;

	record("-- markup_names");
	run_ok("hytrace export --format html -o page.html && cp page.html copy.html");
	browser_open(browser, "page.html");
	browser_eval(browser, "order.focus()");
	browser_press(browser, "End", 35);
	browser_eval(browser, "ruler.focus()");
	browser_press(browser, "ArrowRight", 39);
	/* On a busy machine, a step may hold no sample. */
	WAIT_UNTIL((browser_press(browser, "ArrowRight", 39),
		    atol(browser_text(browser, "#selection")) > 0));
	assert_contains(flags_of(browser), "--time ");
	browser_eval(browser, "flame.focus()");
	browser_press(browser, "ArrowDown", 40);
	browser_press(browser, "Enter", 13);
	assert_string_equal(browser_eval(browser, "unzoom.disabled"), "false");
	browser_eval(browser, "hot.firstChild.focus()");
	browser_press(browser, "Enter", 13);
	assert_string_equal(browser_text(browser, "#relative"),
			    browser_text(browser, "#hot .chosen td:nth-child(3)"));
	assert_contains(browser_text(browser, "#callers"), "%  ");
	before = browser_eval(browser, "%s", view);
	WAIT_UNTIL(strstr(fragment = browser_eval(browser, "location.hash"), "function="));

	browser_open(browser, "copy.html");
	assert_string_not_equal(browser_eval(browser, "%s", view), before);
	browser_eval(browser, "location.hash = '%s'", fragment);
	WAIT_UNTIL(!strcmp(browser_eval(browser, "%s", view), before));
	browser_eval(
		browser,
		"location.hash = 'threads=0-99999999999&zoom=-1&function=1e9&time=9_1&order=<img>'");
	WAIT_UNTIL(strstr(browser_text(browser, "#selection"), "in 3 threads") &&
		   !*flags_of(browser));

	/* A link that comes just as the page is due to write its own view is not written over. */
	assert_string_equal(
		browser_eval(
			browser,
			"(real => { let due; setTimeout = then => due = then;"
			" new Fragment(() => ({ view: 'old' }), () => {}).save(); setTimeout = real;"
			" location.hash = 'order=cpu'; due(); return location.hash; })(setTimeout)"),
		"#order=cpu");

	browser_become_phone(browser, 640);
	assert_string_equal(browser_eval(browser, "document.documentElement.scrollWidth <= 640"),
			    "true");
	assert_string_equal(
		browser_eval(browser, "getComputedStyle(document.body).backgroundColor"),
		"rgb(23, 27, 33)");
}

static void firefox_shows_the_same(UNUSED void **state)
{
	struct recording *recording = record("-- markup_names");
	char *lines, *selection;

	run_ok("hytrace export --format html -o page.html && hytrace export --format flamegraph -o graph.svg");
	lines = run_ok(
		"python3 %s open:graph.svg keys:/plain_work 'document.querySelector(\"#flame .match + text\").textContent' "
		"open:page.html 'document.querySelector(\"#selection\").textContent' drag:500,130,1000,130 "
		"'document.querySelector(\"#selection\").textContent' 'document.querySelector(\"#flags\").value' "
		"'document.querySelector(\"img\")'",
		test_source("tests/support/firefox.py"));
	assert_string_equal(strsep(&lines, "\n"), "plain_work");
	assert_starts(strsep(&lines, "\n"), samples(recording->samples));
	selection = strsep(&lines, "\n");
	assert_contains(selection, ", from ");
	assert_starts(selection, samples(folded_weight(strsep(&lines, "\n"), ".")));
	assert_string_equal(lines, "null\n");
}

static void wall_time_needs_its_events(UNUSED void **state)
{
	static const char *const formats[] = { "folded", "flamegraph", "html" };

	record("-- true");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct outcome outcome = run("hytrace export --format %s --wall", formats[i]);

		assert_int_equal(outcome.status, 1);
		assert_string_equal(outcome.out, "");
		assert_contains(outcome.err, "has no off-CPU event\nhint: record with --off-cpu");
	}
	assert_int_equal(run("hytrace export --format folded --wall -e cpu-clock").status, 2);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(svg_zooms_searches_and_explains),
		TEST(kinds_of_code_differ_in_colour),
		TEST(page_follows_the_selection),
		TEST(filters_apply_and_emptiness_is_said),
		TEST(loss_is_marked),
		TEST(many_threads_and_perf_recordings),
		TEST(waits_have_their_weight_and_place),
		TEST(recorded_waits_add_up),
		TEST(a_row_tells_of_its_signal_and_zooms),
		TEST(the_selection_is_given_as_flags),
		TEST(a_wait_leads_to_its_waker),
		TEST(search_says_what_it_means),
		TEST(the_keyboard_does_it_all_and_a_link_keeps_it),
		TEST(firefox_shows_the_same),
		TEST(wall_time_needs_its_events),
	};

	return RUN_TESTS(tests, argc, argv);
}
