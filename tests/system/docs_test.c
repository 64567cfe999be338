// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs the commands that the README, docs/, the man pages and --help show, against a real process
 * and a real container. support/doc_commands.py finds them, and support/doc_shell runs each.
 */
#include <json-c/json.h>
#include <unistd.h>

#include "support/container.h"

/* They mostly wait, for the kernel or for their duration. */
#define AT_ONCE 8
#define MOST_COMMANDS 1024

struct example {
	const char *where, *script;
};

struct tally {
	size_t run, held, failed;
	const char *log;
};

static void start_targets(void)
{
	struct process *service = process_start("service");
	const char *id = container_id("d0c5");

	setenv("SERVICE_TID", process_expect(service, "worker "), 1);
	setenv("SERVICE_PID", test_format("%d", process_pid(service)), 1);
	setenv("SERVICE_PATH", test_built("tests/workloads/service"), 1);
	container_prepare(id, "tenant", "/app", "\"idle\"");
	container_start(id);
	setenv("CONTAINER_ID", id, 1);
	setenv("CONTAINER_CGROUP", test_format("%s/docker-%s.scope", cgroup_base(), id), 1);
}

/* Each command gets a copy of files/, with what the pages take for granted. */
static void prepare_files(void)
{
	const char *here = test_keep(getcwd(NULL, 0));

	setenv("SOURCE", test_source(""), 1);
	setenv("SERVICE_LOCK", test_format("%s/lock", here), 1);
	setenv("MAKE_TARGETS", test_format("%s/targets", here), 1);
	unsetenv("MAKEFLAGS");
	run_ok("make -C $SOURCE -pq FORCE | grep '^[a-z0-9-]*:' >targets; mkdir bin files && "
	       "printf '#!/bin/sh\\nexec /bin/sleep 0.1\\n' >bin/sleep && chmod +x bin/* && cd files && "
	       "printf 'all:\\n\\tservice 5\\n' >Makefile && "
	       "hytrace --off-cpu -e cpu-clock,sched:sched_switch -- service 30 && "
	       "for name in run before after; do cp -r hytrace.data $name.data; done && hytrace export --format perf -o perf.data && "
	       "hytrace export --format pprof -o profile.pb.gz && hytrace pack -o run.tar.zst");
}

static size_t find_examples(const char *pages, struct example *out)
{
	char *rest = run_ok("python3 $SOURCE/tests/support/doc_commands.py %s", pages);
	size_t count = 0;

	for (char *line; (line = strsep(&rest, "\n")) && *line; count++) {
		json_object *object = json_tokener_parse(line);

		assert_true(count < MOST_COMMANDS);
		out[count].where = test_format(
			"%s", json_object_get_string(json_object_object_get(object, "where")));
		out[count].script = test_format(
			"%s", json_object_get_string(json_object_object_get(object, "script")));
		json_object_put(object);
	}
	return count;
}

static void judge(const struct example *example, size_t index, struct tally *tally)
{
	const char *held = test_format("%zu/held", index);
	int status = atoi(test_read_file(test_format("%zu/status", index)));

	if (status) {
		tally->failed++;
		tally->log = test_format("%s%s: FAILED with status %d: %s\n%.1000s", tally->log,
					 example->where, status, example->script,
					 test_read_file(test_format("%zu/err", index)));
	} else if (!access(held, F_OK)) {
		char *reason = test_read_file(held);

		tally->held++;
		tally->log = test_format("%s%s: %.*s: %.*s\n", tally->log, example->where,
					 (int)MIN(strcspn(example->script, "\n"), 50),
					 example->script, (int)strcspn(reason, "\n"), reason);
	} else {
		tally->run++;
	}
}

/* Of every `among` commands it runs one. */
static struct tally run_examples(const char *pages, size_t among)
{
	struct example *examples = test_keep(calloc(MOST_COMMANDS, sizeof(*examples)));
	struct tally tally = { .log = "" };
	size_t count;

	start_targets();
	prepare_files();
	count = find_examples(pages, examples);
	for (size_t i = 0; i < count; i += among)
		test_write_file(test_format("%zu.sh", i), examples[i].script,
				strlen(examples[i].script));
	run_ok("seq 0 %zu %zu | PATH=$PWD/bin:$PATH xargs -P%d -n1 sh -c '"
	       "cp -rl files $0 && cd $0 && cp --remove-destination ../files/perf.data . && "
	       "HOME=$PWD timeout 120 $SOURCE/tests/support/doc_shell \"$(cat ../$0.sh)\" >out 2>err; echo $? >status'",
	       among, count - 1, AT_ONCE);
	for (size_t i = 0; i < count; i += among)
		judge(&examples[i], i, &tally);
	return tally;
}

static void every_command_that_is_shown_works(UNUSED void **state)
{
	struct tally tally;

	run_ok("for name in '' $(hytrace --complete '' | sed '1d; /^help/d' | cut -f1); do "
	       "hytrace help $name >hytrace-$name.help || exit; done");
	tally = run_examples("$SOURCE/README.md $SOURCE/docs/*.md $SOURCE/packaging/man/*.1 *.help",
			     100 / scaled(100));
	printf("%s%zu commands ran, and the %zu above were checked in part\n", tally.log, tally.run,
	       tally.held);
	assert_int_equal(tally.failed, 0);
	assert_true(tally.run > tally.held);
}

static void a_wrong_command_in_a_new_page_fails(UNUSED void **state)
{
	static const char page[] =
		"Run `hytrace report\n--sort nothing`, not `hytrace`.\n"
		"| `hytrace info --jsno \\| cat` | `sudo make nothing` |\n"
		"```sh\nsudo hytrace -a -F 9 -c 9\nsudo hytrace -p PID \\\n  -e no:such\n"
		"hytrace -a\nhytrace -p 1234 -d 1h  # this is right\n```\n"
		"```\n$ hytrace reprot\nhytrace output\n```\n";
	struct tally tally;

	test_write_file("new.md", page, strlen(page));
	tally = run_examples("new.md", 1);
	assert_contains(tally.log, "new.md:6: FAILED with status 2");
	assert_contains(tally.log,
			"new.md:8: hytrace -a: only parsed: it traces the whole machine");
	assert_int_equal(tally.failed, 6);
	assert_int_equal(tally.held, 1);
	assert_int_equal(tally.run, 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		CONTAINER_TEST(every_command_that_is_shown_works),
		CONTAINER_TEST(a_wrong_command_in_a_new_page_fails),
	};

	return RUN_TESTS(tests, argc, argv);
}
