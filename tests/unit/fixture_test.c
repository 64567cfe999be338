// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A recording of each format version, which every later release has to read. Never make one again.
 *
 * format-1 was recorded with -z, --off-cpu, cpu-clock:u and syscalls:sys_enter_lseek. In it a
 * thread and then a child of /opt/app each make three marks, spin and sleep; then the program is
 * deleted. Its kernel symbols and vDSO were removed to keep it small.
 *
 * NAME.expected/ has what each command prints for it. A file there changes only with a deliberate
 * change of layout, and never in its figures or names. JSON may gain keys, and warnings other
 * words, with no change there. What was printed is left in the build directory, in NAME.actual/.
 */
#include <json-c/json.h>

#include "support/recording.h"

static void format_1_opens_whole(UNUSED void **state)
{
	const char *path = test_source("tests/fixtures/format-1");
	const struct recording *recording = recording_read(path);
	char *script = run_ok("hytrace script -G %s", path);

	assert_true(recording->finished);
	assert_int_equal(recording->thread_count, 5);
	assert_int_equal(recording->samples, 36);
	assert_int_equal(recording_thread(recording, 12301)->exit_status, 3);
	assert_string_equal(recording_thread(recording, 12299)->file, "data.12299");
	assert_int_equal(count_lines_with(script, ":") - count_lines_with(script, "PERF_RECORD_"),
			 36);
	assert_int_equal(count_lines_with(script, "lseek(fd: 0xffffffff"), 6);
	assert_contains(script, "offset: 0x00000002, whence: 0x00000002");
	assert_contains(script, "spin+0x28 (/opt/app)");
	assert_contains(script,
			"blocked 0.013828 s, runnable 0.010678 s, woken by app 12298/12299");
}

/*
 * The recording names a libc and a kernel, which one machine has and the next has not. So it is
 * read in a root that has neither: hytrace's libraries are at other paths, and there is no /sys.
 */
static void make_bare_root(const char *fixture)
{
	run_ok("mkdir -p root/own root/proc root/var/tmp && cp -r %s %s root && "
	       "cp $(ldd root/hytrace | grep -o '/[^ ]*') root/own && mv root/own/ld-* root/loader",
	       test_source(test_format("tests/fixtures/%s", fixture)), test_built("hytrace"));
}

static char *read_in_bare_root(const char *fixture, const char *command)
{
	return run_ok("TZ=UTC TMPDIR= unshare --mount $([ $(id -u) = 0 ] || echo --map-root-user) "
		      "sh -c 'mount --rbind /proc root/proc && "
		      "exec chroot root /loader --library-path /own /hytrace %s %s'",
		      command, fixture);
}

static char *expected_path(const char *fixture, const char *name)
{
	return test_source(test_format("tests/fixtures/%s.expected/%s", fixture, name));
}

/* Returns where the first difference is, or NULL. An object in actual may have more keys. */
static const char *json_difference(json_object *expected, json_object *actual, const char *at)
{
	const char *found = NULL;

	if (json_object_get_type(expected) != json_object_get_type(actual))
		return at;
	if (json_object_is_type(expected, json_type_object)) {
		json_object_object_foreach(expected, key, value) {
			const char *inner = test_format("%s.%s", at, key);
			json_object *other;

			if (!json_object_object_get_ex(actual, key, &other))
				return inner;
			found = found ?: json_difference(value, other, inner);
		}
		return found;
	}
	if (!json_object_is_type(expected, json_type_array))
		return json_object_equal(expected, actual) ? NULL : at;
	if (json_object_array_length(expected) != json_object_array_length(actual))
		return at;
	for (size_t i = 0; !found && i < json_object_array_length(expected); i++)
		found = json_difference(json_object_array_get_idx(expected, i),
					json_object_array_get_idx(actual, i),
					test_format("%s[%zu]", at, i));
	return found;
}

static json_object *parse_lines(const char *text)
{
	char *rest = test_format("%s", text);
	json_object *all = json_object_new_array();

	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		json_object *value = json_tokener_parse(line);

		assert_non_null(value);
		json_object_array_add(all, value);
	}
	return all;
}

/* Both have a value on each line. Returns "" if they agree. */
static const char *json_lines_difference(const char *expected_text, const char *actual_text)
{
	json_object *expected = parse_lines(expected_text), *actual = parse_lines(actual_text);
	const char *found = json_difference(expected, actual, "lines");

	json_object_put(expected);
	json_object_put(actual);
	return found ?: "";
}

static void format_1_prints_what_it_always_did(UNUSED void **state)
{
	static const char *const outputs[][2] = {
		{ "info.txt", "info" },
		{ "info.json", "info --json" },
		{ "report.txt", "report" },
		{ "report.json", "report --json" },
		{ "script.txt", "script" },
		{ "script.json", "script --json" },
		{ "folded.txt", "export --format folded" },
		{ "folded-wall.txt", "export --format folded --wall" },
	};

	const char *copies = test_built("tests/format-1.actual");

	run_ok("mkdir -p %s", copies);
	make_bare_root("format-1");
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		const char *name = outputs[i][0], *path = expected_path("format-1", name);
		const char *actual = read_in_bare_root("format-1", outputs[i][1]);
		const char *copy = test_format("%s/%s", copies, name);

		test_write_file(copy, actual, strlen(actual));
		if (strstr(name, ".json"))
			assert_string_equal(json_lines_difference(test_read_file(path), actual),
					    "");
		else
			run_ok("grep -v '^warning: ' %s | diff -u %s - >&2", copy, path);
	}
}

static void json_may_only_gain_keys(UNUSED void **state)
{
	const char *old = "{\"a\":[{\"b\":1}],\"c\":null}";

	assert_string_equal(json_lines_difference(old, "{\"c\":null,\"a\":[{\"b\":1,\"new\":2}]}"),
			    "");
	assert_string_equal(json_lines_difference(old, "{\"a\":[{\"b\":2}],\"c\":null}"),
			    "lines[0].a[0].b");
	assert_string_equal(json_lines_difference(old, "{\"a\":[],\"c\":null}"), "lines[0].a");
	assert_string_equal(json_lines_difference(old, "{\"a\":[{\"b\":1}]}"), "lines[0].c");
}

static void a_closed_stderr_does_not_spoil_an_export(UNUSED void **state)
{
	run_ok("hytrace export --format perf -o lone %s", test_source("tests/fixtures/format-1"));
	/* The lone file comes without its binary, which makes for a warning. */
	assert_contains(run("hytrace export --format pprof -o open lone").err, "warning");
	run_ok("hytrace export --format pprof -o closed lone 2>&- && gzip -t <closed");
}

static void every_command_reports_a_full_output(UNUSED void **state)
{
	static const char *const commands[] = { "--help", "version", "info r", "report r",
						"script r" };

	run_ok("ln -s %s r", test_source("tests/fixtures/format-1"));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct outcome outcome = run("hytrace %s >/dev/full", commands[i]);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err, "cannot write to standard output: No space left");
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(format_1_opens_whole),
		TEST(format_1_prints_what_it_always_did),
		TEST(json_may_only_gain_keys),
		TEST(a_closed_stderr_does_not_spoil_an_export),
		TEST(every_command_reports_a_full_output),
	};

	return RUN_TESTS(tests, argc, argv);
}
