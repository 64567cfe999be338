// SPDX-License-Identifier: GPL-2.0-or-later
/* Go programs have names and whole stacks, stripped or not. It tests the `go` that is on PATH. */
#include "support/forge_code.h"
#include "support/recording.h"

#define STACKS "hytrace export --format folded 2>/dev/null | sed 's/\\.abi0//g'"

static void go_build(const char *settings, const char *arguments)
{
	run_ok("GOCACHE=%s/go-cache %s go build %s", test_built("."), settings, arguments);
}

static bool has_stack(const char *pattern)
{
	return !run(STACKS " | grep -Eq '%s'", pattern).status;
}

static void stacks_go_on_across_each_switch(UNUSED void **state)
{
	struct process *gopher, *recorder;

	go_build("CGO_ENABLED=1",
		 test_format("-ldflags=-w -o gopher %s", test_source("tests/workloads/gopher.go")));
	gopher = workload_start("./gopher");
	recorder = recorder_start("-f -F 4000 -p %d", process_pid(gopher));
	WAIT_UNTIL(
		has_stack("^gopher;runtime.goexit;.*;main.callC;main._Cfunc_c_work;runtime.cgocall;"
			  "runtime.asmcgocall;[^;]*c_work;(c_work;)?c_spin "));
	WAIT_UNTIL(
		has_stack("^gopher;runtime.goexit;.*;main.callC;.*;main.deepen;runtime.morestack;"
			  "runtime.newstack;runtime.copystack"));
	WAIT_UNTIL(has_stack("^gopher;runtime.goexit;runtime.main;main.main;main.allocate;.*"
			     "\\(\\*mheap\\).alloc;runtime.systemstack;"));
	recorder_stop(recorder);
	/* A stack that is not marked as cut has no wrong caller, and lacks none. */
	assert_string_equal(
		run_ok(STACKS " | grep -v '\\[cut\\]' | grep 'c_spin ' | "
			      "grep -v 'main.callC;main._Cfunc_c_work;runtime.cgocall;'; true"),
		"");
	assert_string_equal(
		run_ok(STACKS
		       " | grep -v '\\[cut\\]' | grep 'systemstack;[^;]*mheap).alloc.func' | "
		       "grep -v 'mheap).alloc;runtime.systemstack'; true"),
		"");
}

static void a_stripped_program_has_names_lines_and_inlined_functions(UNUSED void **state)
{
	static const char *const modes[] = {
		"exe", "pie -ldflags='-linkmode=external -extldflags=-fuse-ld=lld'"
	};

	write_source("p.go", "package main\n"
			     "var sink *int\n"
			     "func inner() { *sink++ }\n"
			     "func outer() { inner() }\n"
			     "//go:noinline\n"
			     "func holder() { outer() }\n"
			     "func main() { holder() }\n");
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		go_build("", test_format("-buildmode=%s -o app p.go", modes[i]));
		/* Past the no-ops that stand for the inlined calls, and into the first instruction.
		 */
		forge_hits("app", NULL, STACK(label_in("app", "main.holder") + 3));
		run_ok("objcopy -S app");
		assert_string_equal(names_of_hits(""), "main.holder ");
		assert_string_equal(
			run_ok("hytrace script --srcline --inline | grep -Eo 'main\\.[a-z]+|p.go:[0-9]+' | xargs"),
			"main.inner p.go:3 main.outer p.go:4 main.holder p.go:6\n");
		assert_lacks(run("hytrace script --srcline").err, " in app");
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(stacks_go_on_across_each_switch),
		TEST(a_stripped_program_has_names_lines_and_inlined_functions),
	};

	return RUN_TESTS(tests, argc, argv);
}
