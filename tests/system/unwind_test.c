// SPDX-License-Identifier: GPL-2.0-or-later
/* With no flag, BPF finds the very frames that the workload has, and says so when it cannot. */
#include "hytrace/directory.h"
#include "hytrace/stack_end.h"
#include "support/recording.h"

#define FROM_ROOT "_start;__libc_start_main;__libc_start_call_main;main;frames_outer;"

struct traced {
	struct process *workload, *recorder;
	long marks;
};

static struct traced trace(const char *flags, const char *command)
{
	struct traced traced = { .workload = workload_start("%s", command) };

	traced.recorder =
		recorder_start("-g -f --max-files 1 %s -p %d", flags, process_pid(traced.workload));
	return traced;
}

/* Returns how the last sample's stack ends, once the recording has `count` of them; else -1. */
static int last_end(long count)
{
	char *files = run_ok("ls -tr " RECORDING "/data.[0-9m]* 2>/dev/null; true");
	int end = -1;

	for (char *path; (path = strsep(&files, "\n")) && *path;) {
		FILE *file = fopen(path, "rb");
		struct {
			uint32_t type;
			uint16_t misc, size;
		} header;

		assert_non_null(file);
		for (; fread(&header, sizeof(header), 1, file) == 1; count--) {
			end = HY_STACK_END_OF(header.misc);
			fseek(file, header.size - (long)sizeof(header), SEEK_CUR);
		}
		fclose(file);
	}
	return count ? -1 : end;
}

/* Has it mark until the tables are there, and returns how BPF ends that stack. */
static int mark_until_unwound(struct traced *traced, const char *line)
{
	int end = HY_STACK_IN_COPY;

	while (end == HY_STACK_IN_COPY) {
		assert_true(++traced->marks < 200);
		process_send(traced->workload, test_format("%s\n", line));
		process_expect(traced->workload, "ok");
		WAIT_UNTIL((end = last_end(traced->marks)) >= 0);
	}
	return end;
}

/* The user frames of the last sample, from the root on, by stock perf. */
static char *last_stack_in_perf(void)
{
	return run_ok(
		"perf script -i " RECORDING " --max-stack 2000 --no-inline -F ip,sym 2>/dev/null | "
		"awk 'NF { s = $2 \";\" s; next } s { last = s; s = \"\" } END { print last }' | "
		"sed 's/@[^;]*//g; s/_impl;/;/'");
}

/* Returns perf's stack, having checked that hytrace shows the end of it for every sample. */
static char *check_whole(const char *command, const char *ending)
{
	struct traced traced = trace(MARKS, command);
	char *stacks;

	assert_int_equal(mark_until_unwound(&traced, ""), HY_STACK_WHOLE);
	recorder_stop(traced.recorder);
	stacks = run_ok("hytrace export --format folded --no-inline");
	assert_int_equal(count_lines_with(stacks, ";"), 1);
	assert_contains(stacks, ";_start;");
	assert_contains(stacks, test_format("%s;syscall %ld\n", ending, traced.marks));
	stacks = last_stack_in_perf();
	assert_contains(stacks, test_format("%s;syscall;\n", ending));
	return stacks;
}

static void a_program_without_frame_pointers(UNUSED void **state)
{
	assert_string_equal(check_whole("frames plain", "main;frames_outer;frames_leaf"),
			    FROM_ROOT "frames_leaf;syscall;\n");
}

static void a_callback_from_the_c_library(UNUSED void **state)
{
	assert_contains(check_whole("frames sort", "frames_compare;frames_leaf"), FROM_ROOT);
}

static void a_realigned_stack(UNUSED void **state)
{
	check_whole("frames aligned", "frames_outer;frames_aligned;frames_use;frames_leaf");
}

static void a_child_of_vfork(UNUSED void **state)
{
	check_whole("frames vfork", "frames_outer;frames_vfork;frames_leaf");
}

static void a_static_program(UNUSED void **state)
{
	run_ok("cc -D_GNU_SOURCE -O2 -fno-optimize-sibling-calls -static -o static %s 2>/dev/null",
	       test_source("tests/workloads/frames.c"));
	check_whole("./static sort", "frames_compare;frames_leaf");
}

/* Stock perf has no names for it. */
static void code_that_was_moved_to_anonymous_memory(UNUSED void **state)
{
	static const char stack[] = "main;frames_outer;frames_leaf;syscall";
	struct traced traced = trace(MARKS, "frames moved");

	assert_int_equal(mark_until_unwound(&traced, ""), HY_STACK_WHOLE);
	recorder_stop(traced.recorder);
	assert_contains(run_ok("hytrace export --format folded"),
			test_format("%s %ld\n", stack, traced.marks));

	run_ok("echo | hytrace -g " MARKS " -- frames moved");
	assert_contains(run_ok("hytrace export --format folded"), stack);
	run_ok("echo | hytrace --overwrite -g " MARKS " -- frames moved");
	assert_contains(run_ok("hytrace export --format folded"), stack);
}

/* Returns perf's stack, of which BPF has said that it ends in this way. */
static char *stack_that_ends(const char *flags, const char *command, int end)
{
	struct traced traced = trace(flags, command);

	assert_int_equal(mark_until_unwound(&traced, ""), end);
	recorder_stop(traced.recorder);
	return last_stack_in_perf();
}

static long count_of(const char *text, const char *part)
{
	long count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void signal_handlers_on_either_stack(UNUSED void **state)
{
	char *stack = check_whole("frames signal", "frames_handler;frames_leaf");

	assert_contains(stack, FROM_ROOT);
	assert_string_equal(stack_that_ends(MARKS, "frames altstack", HY_STACK_WHOLE), stack);
}

static void generated_code_between_native_frames(UNUSED void **state)
{
	assert_string_equal(stack_that_ends(MARKS, "frames generated", HY_STACK_WHOLE),
			    FROM_ROOT "[unknown];frames_leaf;syscall;\n");
}

static void a_thousand_frames_of_a_megabyte(UNUSED void **state)
{
	char *stack = stack_that_ends(MARKS, "frames deep 1000", HY_STACK_WHOLE);

	assert_contains(stack, FROM_ROOT "frames_deeper;");
	assert_int_equal(count_of(stack, "frames_deeper;"), 1000);
}

static void a_deeper_stack_is_marked_as_cut(UNUSED void **state)
{
	char *stack = stack_that_ends(MARKS, "frames deep 1100", HY_STACK_TOO_DEEP);

	assert_int_equal(count_of(stack, ";"), HY_MAX_USER_FRAMES);
}

static void a_uretprobe_hides_no_caller(UNUSED void **state)
{
	const char *flags = test_format(MARKS " -e uretprobe:%s:frames_deeper --filter 'cpu < 0'",
					test_built("tests/workloads/frames"));

	assert_string_equal(stack_that_ends(flags, "frames deep 2", HY_STACK_WHOLE),
			    FROM_ROOT "frames_deeper;frames_deeper;frames_leaf;syscall;\n");
}

/* Each is as long as the others, so they differ only in their rules. */
static void make_library(const char *path, int frame_size, const char *flags)
{
	run_ok("echo 'void frames_relay(void (*f)(void)) { volatile char a[%d]; a[0] = 0; f(); a[1] = 0; }' | "
	       "cc -x c -O2 -shared -fPIC %s -o %s -",
	       frame_size, flags, path);
}

static void code_with_no_rules_cuts_the_stack(UNUSED void **state)
{
	struct traced traced = trace(MARKS, "frames library");

	/* Its frame is of a size that the instructions do not tell, and it has no frame pointer. */
	run_ok("echo '.globl frames_relay; .type frames_relay, @function; frames_relay: mov $24, %%eax; "
	       "sub %%rax, %%rsp; call *%%rdi; mov $24, %%eax; add %%rax, %%rsp; ret; "
	       ".size frames_relay, . - frames_relay' | cc -x assembler -shared -z noexecstack -o bare.so -");
	assert_int_equal(mark_until_unwound(&traced, "./bare.so"), HY_STACK_NO_RULE);
	recorder_stop(traced.recorder);
	assert_string_equal(last_stack_in_perf(), "frames_relay;frames_leaf;syscall;\n");
}

/* With the rules of the one before, the next library's frames would lead astray. */
static void an_address_used_again_and_a_file_rewritten_in_place(UNUSED void **state)
{
	struct traced traced = trace(MARKS, "frames library");

	make_library("a.so", 200, "");
	make_library("b.so", 400, "");
	make_library("c.so", 600, "");
	assert_int_equal(mark_until_unwound(&traced, "./a.so"), HY_STACK_WHOLE);
	assert_int_equal(mark_until_unwound(&traced, "./b.so"), HY_STACK_WHOLE);
	run_ok("touch -r a.so c.so && cp --preserve=timestamps c.so a.so");
	assert_int_equal(mark_until_unwound(&traced, "./a.so"), HY_STACK_WHOLE);
	recorder_stop(traced.recorder);
	assert_string_equal(last_stack_in_perf(), FROM_ROOT "frames_relay;frames_leaf;syscall;\n");
}

/* Its table fills most of a slab, and each `touch` makes it another file. */
static void past_the_limit_on_tables_stacks_come_from_copies(UNUSED void **state)
{
	struct traced traced = trace(MARKS, "frames library");
	char *stacks;

	run_ok("printf '%%s\\n' '.globl frames_relay; .type frames_relay, @function' "
	       "'frames_relay: .cfi_startproc; sub $8, %%rsp; .cfi_def_cfa_offset 16' "
	       "'call *%%rdi; add $8, %%rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc' "
	       "'.size frames_relay, . - frames_relay; .rept 600; .cfi_startproc' "
	       "'.rept 1000; .cfi_escape 0x41, 0x0e, 16, 0x41, 0x0e, 8; .endr' "
	       "'.fill 2001, 1, 0x90; .cfi_endproc; .endr' | "
	       "cc -x assembler -shared -z noexecstack -o large.so -");
	for (int slab = 0; slab < HY_MAX_SLABS; slab++) {
		assert_int_equal(mark_until_unwound(&traced, "./large.so"), HY_STACK_WHOLE);
		run_ok("touch large.so");
	}
	process_send(traced.workload, "./large.so\n");
	process_expect(traced.recorder, "some stacks are finished from copies");
	process_send(traced.workload, "./large.so\n");
	process_wait(traced.workload);
	recorder_wait(traced.recorder);
	assert_int_equal(last_end(traced.marks + 2), HY_STACK_IN_COPY);
	stacks = run_ok("hytrace export --format folded --no-inline");
	assert_contains(stacks,
			test_format("main;frames_outer;frames_relay;frames_leaf;syscall %ld\n",
				    traced.marks + 2));
}

static void a_running_program_that_is_deleted_or_on_overlayfs(UNUSED void **state)
{
	struct traced traced;

	run_ok("mkdir lower upper merged && cp %s lower", test_built("tests/workloads/frames"));
	traced = trace(MARKS,
		       "unshare -m sh -c 'mount -t overlay -o lowerdir=upper:lower o merged && "
		       "exec merged/frames plain'");
	assert_int_equal(mark_until_unwound(&traced, ""), HY_STACK_WHOLE);
	/* That changes the inode, and so its key. */
	run_ok("rm lower/frames");
	assert_int_equal(mark_until_unwound(&traced, ""), HY_STACK_WHOLE);
	recorder_stop(traced.recorder);
}

static void real_programs_have_whole_stacks(UNUSED void **state)
{
	static const char *const commands[] = {
		"/usr/bin/python3 -c 'import json; [json.loads(json.dumps(list(range(999)))) for _ in range(3000)]'",
		"perl -e 'my %h; $h{$_ x 3} = [sort 1 .. 9] for 1 .. 200000'",
		"sh -c 'for i in $(seq 300); do ls / >/dev/null; done'",
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		double whole;

		record("-- %s", commands[i]);
		whole = atof(run_ok("hytrace info --json | jq .user_stacks.whole_percent"));
		print_message("%.1f%% whole\n", whole);
		assert_true(whole >= 97);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_program_without_frame_pointers),
		TEST(a_callback_from_the_c_library),
		TEST(signal_handlers_on_either_stack),
		TEST(a_realigned_stack),
		TEST(a_child_of_vfork),
		TEST(a_static_program),
		TEST(code_that_was_moved_to_anonymous_memory),
		TEST(generated_code_between_native_frames),
		TEST(a_thousand_frames_of_a_megabyte),
		TEST(a_deeper_stack_is_marked_as_cut),
		TEST(a_uretprobe_hides_no_caller),
		TEST(code_with_no_rules_cuts_the_stack),
		TEST(an_address_used_again_and_a_file_rewritten_in_place),
		TEST(past_the_limit_on_tables_stacks_come_from_copies),
		TEST(a_running_program_that_is_deleted_or_on_overlayfs),
		TEST(real_programs_have_whole_stacks),
	};

	return RUN_TESTS(tests, argc, argv);
}
