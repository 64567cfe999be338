// SPDX-License-Identifier: GPL-2.0-or-later
/* scripts/packages, on machines that are made up of stand-ins for its tools. */
#include "support/test.h"

static void stand_in(const char *name, const char *script)
{
	char *text = test_format("#!/bin/sh\n%s\n", script);

	test_write_file(name, text, strlen(text));
	run_ok("chmod +x %s", name);
}

static struct outcome check_build(const char *variables)
{
	return run("PATH=$PWD:$PATH %s %s check build", variables, test_source("scripts/packages"));
}

static void package_names_do_not_matter(UNUSED void **state)
{
	struct outcome outcome;

	stand_in("dpkg-query", "exit 1");
	stand_in("apt-cache", "exit 1");
	outcome = check_build("");
	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
}

/* As on Ubuntu, where bpftool is only a name that other packages provide. */
static void the_hint_names_a_package_that_exists(UNUSED void **state)
{
	struct outcome outcome;

	stand_in("apt-get", "exit 1");
	stand_in("apt-cache",
		 "[ $2 = bpftool ] && echo '  Candidate: (none)' || echo '  Candidate: 6.8.0'");
	stand_in("broken", "exit 2");
	outcome = check_build("BPFTOOL=$PWD/broken");
	assert_string_equal(outcome.err,
			    "missing: broken\nhint: sudo apt-get install linux-tools-generic\n");
	assert_int_equal(outcome.status, 1);
}

static void old_libraries_and_headers_are_named(UNUSED void **state)
{
	struct outcome outcome;

	run_ok("mkdir linux && touch linux/perf_event.h && "
	       "printf 'Name: libbpf\\nDescription:\\nVersion: 0.5.0\\n' >libbpf.pc");
	outcome = check_build("PKG_CONFIG_PATH=$PWD CPPFLAGS=-I.");
	assert_contains(outcome.err,
			"missing: the headers of Linux 6.0 or later; libbpf 1.1 or later\n");
	assert_int_equal(outcome.status, 1);
}

static void warnings_are_errors_only_on_request(UNUSED void **state)
{
	const char *make = test_format("env -u WERROR MAKEFLAGS= make -n -C %s O=$PWD/build "
				       "$PWD/build/user/base/log.o $PWD/build/bpf/hytrace.bpf.o",
				       test_source("."));

	assert_lacks(run_ok("%s", make), "-Werror");
	assert_string_equal(run_ok("%s WERROR=1 | grep -c -e -Werror", make), "2\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(package_names_do_not_matter),
		TEST(the_hint_names_a_package_that_exists),
		TEST(old_libraries_and_headers_are_named),
		TEST(warnings_are_errors_only_on_request),
	};

	return RUN_TESTS(tests, argc, argv);
}
