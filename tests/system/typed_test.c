// SPDX-License-Identifier: GPL-2.0-or-later
/* Typed uprobes and USDT probes. workloads/typed.c has the values; $T is its path. */
#include "support/container.h"

#include <unistd.h>

#include "sys/pmu.h"

static void use_program(const char *path)
{
	if (access(PMU_SOURCES "/uprobe", F_OK))
		test_skip_without("uprobes");
	setenv("T", path, 1);
}

static void use_typed(void)
{
	use_program(test_built("tests/workloads/typed"));
}

/* Gives each hit's fields, after the last part of its event's name. */
static char *hits(void)
{
	return run_ok("hytrace script | sed -n 's/.* u[a-z]*:[^ ]*:\\([^: ]*: \\)/\\1/p'");
}

static char *hits_of(const char *flags)
{
	record("%s -- $T", flags);
	return hits();
}

static void assert_refused(const char *flags, const char *reason, const char *hint)
{
	struct outcome outcome = run("hytrace %s -- touch launched", flags);

	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, reason);
	assert_contains(outcome.err, hint);
	assert_int_not_equal(access("launched", F_OK), 0);
}

static void check_signatures(void)
{
	char *text = hits_of("-e uprobe:$T:refund,uretprobe:$T:refund,uprobe:$T:many");

	assert_contains(text, "refund: amount=-22 why=0x");
	assert_contains(text, " flags=200 arg1=0x");
	assert_contains(text, "refund: retval=-22\n");
	assert_contains(text, "many: c=3 d=4 e=5 f=6 seventh=-7 arg1=0xa ");
	assert_string_equal(
		hits_of("-e \"uprobe:$T:place(order->code, order->kind, order->change, order.balance, "
			"who=order->customer:string, after=order->next->code, order->lots[2])\""),
		"place: code=ABCD kind=5 change=-3 balance=-300 who=Ada\\x1b[2J after=B lots=3\n"
		/* A page that was never touched, and a NULL. */
		"place: code=B kind=0 change=0 balance=0 who=? after=? lots=0\n");
}

static void dwarf_names_arguments_and_members(UNUSED void **state)
{
	use_typed();
	check_signatures();
	assert_contains(perf_script(RECORDING, "-F trace:trace"), "code=ABCD kind=5 change=-3 ");
	assert_string_equal(
		run_ok("hytrace script --json | jq -c '.fields // empty | [.after, .change]'"),
		"[\"B\",-3]\n[null,0]\n");
}

static void build(const char *compiler)
{
	run_ok("%s -D_GNU_SOURCE -o app %s %s", compiler, test_source("tests/workloads/typed.c"),
	       test_source("tests/workloads/parts/namesake.c"));
	use_program("./app");
}

static void other_builds_give_the_same(UNUSED void **state)
{
	build("gcc -O0 -gdwarf-3");
	check_signatures();
	build("clang -O2 -g -gz");
	run_ok("objcopy --only-keep-debug app app.debug && objcopy -g --add-gnu-debuglink=app.debug app");
	check_signatures();
}

static void types_can_be_given_without_dwarf(UNUSED void **state)
{
	struct outcome outcome;

	build("gcc -O1");
	assert_string_equal(
		hits_of("-e \"uprobe:$T:refund(arg1:s32, why=arg2:string, arg2[1]:x8)\" "
			"--filter 'arg1 < 0 && why ~ \"la*\"' "
			"-e \"uretprobe:$T:refund(retval:s32)\" --filter 'retval == -EINVAL'"),
		"refund: arg1=-22 why=late arg2=0x61\nrefund: retval=-22\n");
	outcome = run("hytrace -e uretprobe:$T:refund --filter 'retval < 0' -- $T");
	assert_contains(outcome.err, "retval is not known");
	assert_refused("-e \"uprobe:$T:place(arg1->next)\"", "the type behind 'arg1' is not known",
		       "DWARF");
}

static void long_text_is_marked_as_cut(UNUSED void **state)
{
	char *text;

	use_typed();
	text = hits_of("-e \"uprobe:$T:refund(why:string)\" --filter 'amount == 5'");
	assert_contains(text, "xxx...\n");
	assert_in_range(strlen(text), 4090, 4110);
}

static void a_filter_on_what_could_not_be_read_says_so(UNUSED void **state)
{
	const struct recording *recording;

	use_typed();
	recording = record(
		"-e \"uprobe:$T:place(lot=order->next->lots[0])\" --filter 'lot == 0' -- $T");
	assert_int_equal(recording->samples, 1);
	assert_contains(recording->notes, "1 hits were left out");
}

static void globs_and_namesakes(UNUSED void **state)
{
	struct outcome outcome;

	use_typed();
	assert_int_equal(count_lines_with(hits_of("-e uprobe:$T:namesake"), "namesake: "), 2);
	outcome = run("hytrace -e \"uretprobe:$T:[mr][ae][nf]*\" --filter 'retval < 0' -- $T");
	assert_contains(outcome.err, "left out");
	assert_string_equal(hits(), "refund: retval=-22\n");
	assert_contains(run_ok("hytrace list \"uprobe:$T:ref*\""),
			" int refund(int amount, const char *why, unsigned char flags)\n");
	assert_int_equal(count_lines_with(run_ok("hytrace list uprobe:$T:namesake"), ":0x"), 2);
}

static void mistakes_are_explained(UNUSED void **state)
{
	use_typed();
	assert_refused(
		"-e \"uprobe:$T:place(order->nxt)\"", "struct order has no member 'nxt'",
		"did you mean next? its members are code, kind, change, balance, raw, customer");
	assert_refused("-e \"uprobe:$T:place(x)\"", "there is no 'x' here", "it has order, arg1");
	assert_refused("-e \"uretprobe:$T:place(order)\"", "there is no 'order'", "only retval");
	assert_refused("-e \"uprobe:$T:place(*order)\"", "no whole number", "pick a member");
	assert_refused("-e \"uprobe:$T:place(order:int)\"", "'int' is no type", "s32");
	assert_refused("-e \"uprobe:$T:refund(amount:string)\"", "'amount' is no pointer", "");
	assert_refused("-e \"uprobe:$T:refund(amount, amount)\"", "the name 'amount' is taken", "");
	assert_refused("-e \"uprobe:$T:refund(amount\"", "do not end with ')'", "");
	assert_refused("-e uprobe:$T:refund --filter 'flags < 0'", "never below 0", "signed type");
	assert_refused("-e uprobe:$T:place --filter 'order->kind == 1'", "cannot follow",
		       "a field");
	assert_refused("-e usdt:$T:shop:sales", "no USDT probe shop:sales", "nearest is shop:sale");
	assert_refused("-e usdt:/bin/true:a:b", "has no USDT probes", "uprobe:");
}

#define SALES "sale: count=3 item=tea\nsale: count=-7 item=ea\n"

static void usdt_raises_the_semaphore_and_reads_each_place(UNUSED void **state)
{
	struct process *workload, *recorder;

	use_typed();
	assert_contains(run_ok("hytrace list usdt:$T"), ":shop:sale arg1:s32, arg2:u64\n");
	assert_string_equal(hits_of("-e \"usdt:$T:shop:sale(count=arg1, item=arg2:string)\""),
			    SALES);
	workload = workload_start("typed wait");
	recorder =
		recorder_start("-e usdt:$T:sale --filter 'arg1 < 0' -p %d", process_pid(workload));
	process_wait(workload);
	recorder_wait(recorder);
	assert_int_equal(count_lines_with(hits(), "sale: arg1=-7 arg2=0x"), 1);
}

static void a_note_that_points_elsewhere_is_refused(UNUSED void **state)
{
	use_typed();
	run_ok("objcopy --rename-section .probes=.mine $T app");
	assert_refused("-e usdt:./app:shop:sale", "points at other code or data", "");
}

static void pythons_collections_are_seen(UNUSED void **state)
{
	use_program("/usr/bin/python3");
	assert_string_equal(
		hits_of("-e \"usdt:$T:python:gc__start(generation=arg1)\" --filter 'generation == 1' "
			"-- $T -Sc 'import gc, os; gc.disable(); gc.collect(1); gc.collect(1); os._exit(0)'"),
		"gc__start: generation=1\ngc__start: generation=1\n");
}

static void usdt_is_inside_the_container(UNUSED void **state)
{
	char *id = container_id("ba02");
	struct process *recorder;

	build("gcc -O1 -static");
	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	run_ok("mv app %s/rootfs/opt/typed", id);
	container_start(id);
	recorder = recorder_start(
		"--container %s -e 'usdt:/opt/typed:shop:sale(count=arg1, item=arg2:string)'", id);
	run_ok(RUNC " exec %s /opt/typed", id);
	recorder_stop(recorder);
	assert_string_equal(hits(), SALES);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(dwarf_names_arguments_and_members),
		TEST(other_builds_give_the_same),
		TEST(types_can_be_given_without_dwarf),
		TEST(long_text_is_marked_as_cut),
		TEST(a_filter_on_what_could_not_be_read_says_so),
		TEST(globs_and_namesakes),
		TEST(mistakes_are_explained),
		TEST(usdt_raises_the_semaphore_and_reads_each_place),
		TEST(a_note_that_points_elsewhere_is_refused),
		TEST(pythons_collections_are_seen),
		CONTAINER_TEST(usdt_is_inside_the_container),
	};

	return RUN_TESTS(tests, argc, argv);
}
