// SPDX-License-Identifier: GPL-2.0-or-later
/* System calls in script, on forged recordings. */
#include <errno.h>
#include <sys/syscall.h>

#include "base/syscalls.h"
#include "support/forge.h"

#define CALL(event, thread, us, ...) \
	SAMPLE(event, 10, thread, .time = (us)*1000ULL, RAW(forged_syscall, __VA_ARGS__))
#define CALLS "hytrace script --hide-task-events %s | sed -E 's/.*sys_(enter|exit)[a-z_]*: //'"

static void names_and_numbers_agree(UNUSED void **state)
{
	assert_int_equal(syscall_number("lseek"), SYS_lseek);
	assert_int_equal(syscall_number("newuname"), SYS_uname);
	assert_int_equal(syscall_number("newfstat"), SYS_fstat);
	assert_int_equal(syscall_number("sendfile64"), SYS_sendfile);
	assert_int_equal(syscall_number("umount"), SYS_umount2);
	assert_int_equal(syscall_number("no_such_call"), -1);
	assert_string_equal(syscall_name(SYS_openat), "openat");
	assert_null(syscall_name(-1));
	assert_null(syscall_name(100000));
}

static void each_exit_is_joined_to_its_own_entry(UNUSED void **state)
{
	forge_begin(false);
	CALL(FORGED_EXIT_LSEEK, 10, 1, SYS_lseek, { 7 });
	CALL(FORGED_ENTER_LSEEK, 10, 2, SYS_lseek, { 0xffffffff, 1 });
	CALL(FORGED_ENTER_LSEEK, 11, 3, SYS_lseek, { 3, 2 });
	CALL(FORGED_EXIT_LSEEK, 10, 10, SYS_lseek, { -EBADF });
	CALL(FORGED_EXIT_LSEEK, 11, 1500003, SYS_lseek, { 2 });
	CALL(FORGED_EXIT_LSEEK, 11, 1500004, SYS_lseek, { -512 });
	forge_file("10");
	assert_contains(run_ok(CALLS, ""),
			"\nlseek(fd: 0xffffffff, offset: 0x00000001, whence: 0x00000000)\n");
	assert_string_equal(
		run_ok(CALLS, "-e sys_exit_lseek"),
		"lseek(...) = 7\n"
		"lseek(fd: 0xffffffff, offset: 0x00000001, whence: 0x00000000) = -1 EBADF (Bad file descriptor) <0.000008>\n"
		"lseek(fd: 0x00000003, offset: 0x00000002, whence: 0x00000000) = 2 <1.500000>\n"
		"lseek(...) = ? ERESTARTSYS\n");
	assert_string_equal(json_query("hytrace script --json", "it[3]['syscall']"),
			    test_format("{'name': 'lseek', 'number': %d, 'phase': 'exit', "
					"'args': {'fd': 4294967295, 'offset': 1, 'whence': 0}, "
					"'result': -9, 'errno': 'EBADF', 'duration_ns': 8000}",
					SYS_lseek));
}

static void raw_calls_are_named(UNUSED void **state)
{
	forge_begin(false);
	CALL(FORGED_RAW_ENTER, 10, 1, SYS_mmap, { 0, 4096, 3 });
	CALL(FORGED_RAW_EXIT, 10, 3, SYS_mmap, { 0x7f00 });
	CALL(FORGED_RAW_ENTER, 10, 4, SYS_rt_sigreturn, { 0 });
	CALL(FORGED_RAW_EXIT, 10, 5, -1, { 0 });
	CALL(FORGED_RAW_ENTER, 10, 6, SYS_read, { 0 });
	CALL(FORGED_RAW_EXIT, 10, 7, 9999, { -4000 });
	CALL(FORGED_RAW_ENTER, 10, 8, SYS_read, { 0 });
	synth_lost_samples(&forged, 2, forge_at(10, 10, 9000));
	CALL(FORGED_RAW_EXIT, 10, 10, SYS_read, { 1 });
	forge_file("10");
	assert_string_equal(run_ok(CALLS, "-e sys_exit"),
			    "mmap(0x0, 0x1000, 0x3, 0x0, 0x0, 0x0) = 0x7f00 <0.000002>\n"
			    "rt_sigreturn(0x0, 0x0, 0x0, 0x0, 0x0, 0x0) = 0 <0.000001>\n"
			    "syscall_9999(...) = -1 errno 4000\n"
			    "read(...) = 1\n");
}

static void a_32_bit_program_gets_no_wrong_names(UNUSED void **state)
{
	forge_begin(false);
	forge_map(10, 0, 0x8048000, "/old", NULL);
	CALL(FORGED_RAW_EXIT, 10, 1, 4, { 1 });
	forge_file("10");
	assert_string_equal(run_ok(CALLS, ""), "syscall_4(...) = 1\n");
}

static void report_counts_calls_errors_and_time(UNUSED void **state)
{
	const char *text;

	forge_begin(false);
	CALL(FORGED_RAW_ENTER, 10, 1, SYS_read, { 0 });
	CALL(FORGED_RAW_ENTER, 11, 2, SYS_read, { 0 });
	CALL(FORGED_RAW_EXIT, 10, 11, SYS_read, { -EAGAIN });
	CALL(FORGED_RAW_EXIT, 11, 32, SYS_read, { 1 });
	CALL(FORGED_RAW_ENTER, 10, 40, SYS_clone, { 0 });
	CALL(FORGED_RAW_EXIT, 10, 45, SYS_clone, { 12 });
	CALL(FORGED_RAW_EXIT, 12, 46, SYS_clone, { 0 });
	CALL(FORGED_RAW_ENTER, 12, 50, SYS_exit, { 0 });
	forge_file("10");
	text = run_ok("hytrace report | tr -s ' '");
	assert_contains(text, "system calls: 4, of which 1 failed;");
	assert_contains(text,
			" 2 1 40.0 us 20.0 us 9.98 us 30.0 us 30.0 us read (last error: EAGAIN)\n"
			" 1 0 5.00 us 5.00 us 5.00 us 5.00 us 5.00 us clone\n"
			" 1 - - - - - - exit\n");
	assert_lacks(text, "matches none");
	assert_contains(run_ok("hytrace report --tid 11"), "system calls: 1, of which 0 failed;");
	assert_contains(run_ok("hytrace report -e sys_exit"), "raw_syscalls:sys_exit: 4 samples");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(names_and_numbers_agree),
		TEST(each_exit_is_joined_to_its_own_entry),
		TEST(raw_calls_are_named),
		TEST(a_32_bit_program_gets_no_wrong_names),
		TEST(report_counts_calls_errors_and_time),
	};

	return RUN_TESTS(tests, argc, argv);
}
