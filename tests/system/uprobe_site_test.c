// SPDX-License-Identifier: GPL-2.0-or-later
/* A uprobe is set only where it does no harm. The programs are assembly, so offsets are known. */
#include "support/recording.h"

#include <unistd.h>

#include "sys/pmu.h"

#define LIBC "$(gcc -print-file-name=libc.so.6)"
#define NEEDS_FLAG "\nhint: --unchecked-probes sets it anyway"

#define FUNCTION(name, body)                                                           \
	".globl " name "\n.type " name ", %function\n" name ":\n.cfi_startproc\n" body \
	"\n.cfi_endproc\n.size " name ", . - " name "\n"

/* Both modes encode it alike. Instructions of `sum` start at 0, 5, 7 and 10. */
#define X86_SUM FUNCTION("sum", "mov $40, %eax; inc %al; add $1, %eax; ret")

/* clang-format off */
static const char x86_64_source[] =
	FUNCTION("_start", "call sum; lea -42(%rax), %edi; mov $60, %eax; syscall")
	X86_SUM
	FUNCTION("sum.cold", ".cfi_def_cfa_offset 32; ud2")
	FUNCTION("unknown", "nop; .byte 0x06; nop; nop; ret")
	FUNCTION("hides_data", "jmp 1f; .byte 0xb8; 1: xor %eax, %eax; inc %eax; ret")
	FUNCTION("skips_lock", "je 1f; lock; 1: incl (%rdi); ret")
	FUNCTION("rounds", "vfmadd213ps {rz-sae}, %zmm1, %zmm0, %zmm2; mov $1, %eax; ret")
	FUNCTION("traps", "ud1 2(%rax), %eax; ret")
	FUNCTION("vector", "vzeroupper; vpxor %xmm0, %xmm1, %xmm0; vpor %xmm0, %xmm1, %xmm0; ret")
	".type unsized, %function\nunsized: nop; ret\n"
	".type table, %object\ntable: .quad 0x9090909090909090\n.size table, 8\n"
	".data\n.type variable, %object\nvariable: .quad 0\n.size variable, 8\n";

static const char i386_source[] =
	FUNCTION("_start", "call sum")
	X86_SUM
	/* In 64-bit mode these two would be one instruction. */
	FUNCTION("short_forms", "inc %eax; push %eax; ret");

static const char arm64_source[] =
	FUNCTION("_start", "bl sum")
	FUNCTION("sum", "mov w0, 40; add w0, w0, 2; ret; .word 0xd503201f")
	FUNCTION("unknown", "nop; .inst 0xffffffff; ret");
/* clang-format on */

static void build(const char *target, const char *source)
{
	if (access(PMU_SOURCES "/uprobe", F_OK))
		test_skip_without("uprobes");
	test_write_file("app.s", source, strlen(source));
	run_ok("clang --target=%1$s-linux-gnu -fuse-ld=lld -nostdlib -static -o app app.s && "
	       "clang --target=%1$s-linux-gnu -fuse-ld=lld -nostdlib -static -s -o stripped app.s",
	       target);
}

static unsigned long file_offset_of(const char *symbol)
{
	return strtoul(
		run_ok("objdump -DF app | sed -n 's/.* <%s> (File Offset: \\(.*\\)):$/\\1/p'",
		       symbol),
		NULL, 16);
}

static void assert_command_refuses(const char *command, const char *event, const char *message)
{
	struct outcome outcome = run("hytrace %s %s -- touch ran", command, event);

	assert_contains(outcome.err, message);
	assert_int_equal(outcome.status, 2);
	assert_int_equal(access("ran", F_OK), -1);
}

static void assert_refused(const char *event, const char *message)
{
	assert_command_refuses("-e", event, message);
}

/* No flag helps where a probe is known to do harm. */
static void assert_always_refused(const char *event, const char *message)
{
	assert_refused(event, message);
	assert_command_refuses("--unchecked-probes -e", event, message);
}

static void assert_accepted(const char *flags)
{
	run_ok("hytrace stat %s -- true", flags);
}

static void every_instruction_can_be_probed(UNUSED void **state)
{
	unsigned long sum;

	build("x86_64", x86_64_source);
	sum = file_offset_of("sum");
	/* The program's exit status is 0 only if it has added up right. */
	assert_int_equal(record("-e uprobe:app:sum,uprobe:app:sum+5,uprobe:app:sum+0x7 "
				"-e uprobe:app:%#lx,uretprobe:app:sum -- ./app",
				sum + 10)
				 ->samples,
			 5);
	assert_int_equal(
		record("-e uprobe:stripped:%1$#lx+5,uretprobe:stripped:%1$#lx -- ./stripped", sum)
			->samples,
		2);
	assert_accepted("-e uprobe:app:unsized,uprobe:app:skips_lock+5,uprobe:app:vector+3");
}

static void the_inside_of_an_instruction_is_refused(UNUSED void **state)
{
	const char *message = "hytrace: cannot probe sum+3 in app: that is inside an instruction\n"
			      "hint: the nearest instructions start at sum and sum+5\n";
	unsigned long sum;

	build("x86_64", x86_64_source);
	sum = file_offset_of("sum");
	assert_always_refused("uprobe:app:sum+3", message);
	assert_command_refuses("stat -e", "uprobe:app:sum+3", message);
	assert_command_refuses("top -e", "uprobe:app:sum+3", message);
	assert_command_refuses("--overwrite --snapshot-on", "uprobe:app:sum+3", message);
	assert_always_refused(test_format("uprobe:app:%#lx", sum + 8),
			      test_format("start at %#lx and %#lx\n", sum + 7, sum + 10));
	assert_always_refused(test_format("uprobe:stripped:%#lx+6", sum),
			      test_format("start at %#lx and %#lx\n", sum + 5, sum + 7));
	assert_always_refused("uprobe:app:sum+11",
			      "past the function's end\nhint: sum is 11 bytes long\n");
}

static void data_is_refused(UNUSED void **state)
{
	build("x86_64", x86_64_source);
	assert_always_refused("uprobe:app:variable", "it is data, not code");
	assert_always_refused("uprobe:app:table", "it is data, not code");
	assert_always_refused(test_format("uprobe:app:%#lx", file_offset_of("table") + 1),
			      "there is no code at that offset");
	assert_always_refused(test_format("uprobe:stripped:%#lx", file_offset_of("variable")),
			      "there is no code at that offset");
	assert_always_refused("uprobe:app:0xffffffff", "there is no code at that offset");
	assert_always_refused("uprobe:app:0x12z", "'0x12z' is not a file offset");
	assert_always_refused("uprobe:" LIBC ":strlen", "it is an indirect function");
}

static void a_return_probe_needs_a_return_address(UNUSED void **state)
{
	build("x86_64", x86_64_source);
	assert_always_refused("uretprobe:app:sum+5", "\nhint: this one starts at sum\n");
	assert_always_refused(test_format("uretprobe:stripped:%#lx+5", file_offset_of("sum")),
			      test_format("this one starts at %#lx\n", file_offset_of("sum")));
	assert_always_refused("uretprobe:app:_start", "it is not entered by a call");
	assert_always_refused("uretprobe:app:sum.cold", "it is not entered by a call");
	assert_always_refused(test_format("uretprobe:stripped:%#lx", file_offset_of("sum.cold")),
			      "it is not entered by a call");
}

static void a_return_probe_in_go_needs_the_flag(UNUSED void **state)
{
	build("x86_64", x86_64_source);
	run_ok("echo 'package main; func main() {}' >main.go && "
	       "env -u GOROOT HOME=$PWD /usr/bin/go build -o go main.go");
	assert_refused("uretprobe:go:main.main", "holds a return probe" NEEDS_FLAG);
	assert_int_equal(record("-e uprobe:go:main.main -- ./go")->samples, 1);
}

static void what_cannot_be_checked_needs_the_flag(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "unknown+3", "since unknown+1 is no instruction that libcapstone knows" },
		{ "hides_data+5", "since hides_data+2 may be data" },
		{ "rounds+11", "since rounds is no instruction that libcapstone knows" },
		{ "traps+4", "since traps is no instruction that libcapstone knows" },
		{ "unsized+1", "since the function's size is unknown or huge" },
		{ "vector", "for a jump, and skip it" },
		{ "vector+7", "for a jump, and skip it" },
	};
	char *nameless;

	build("x86_64", x86_64_source);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(test_format("uprobe:app:%s", cases[i][0]),
			       test_format("%s" NEEDS_FLAG, cases[i][1]));
	nameless = test_format("uprobe:stripped:%#lx", file_offset_of("unsized"));
	assert_refused(nameless, "no symbol or unwind table tells of a function there" NEEDS_FLAG);
	assert_refused("uprobe:app.s:0x0", "that is not an ELF file" NEEDS_FLAG);
	assert_accepted(test_format("--unchecked-probes -e %s,uprobe:app:unknown+3", nameless));
}

static void i386_is_decoded_as_such(UNUSED void **state)
{
	build("i386", i386_source);
	assert_refused("uprobe:app:sum+9", "start at sum+7 and sum+10\n");
	assert_refused(test_format("uprobe:stripped:%#lx+1", file_offset_of("sum")),
		       "inside an instruction");
	assert_accepted("-e uprobe:app:short_forms+1,uretprobe:app:sum");
}

static void arm64_is_decoded_as_such(UNUSED void **state)
{
	build("aarch64", arm64_source);
	assert_refused("uprobe:app:sum+6", "start at sum+4 and sum+8\n");
	assert_refused("uprobe:app:sum+12", "it is data, not code");
	assert_refused("uprobe:app:unknown+4", "is no instruction that libcapstone knows");
	/* These pass every other check. */
	assert_always_refused("uprobe:app:unknown+8", "the file is for another kind of CPU");
	assert_always_refused("uretprobe:app:sum", "the file is for another kind of CPU");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_instruction_can_be_probed),
		TEST(the_inside_of_an_instruction_is_refused),
		TEST(data_is_refused),
		TEST(a_return_probe_needs_a_return_address),
		TEST(a_return_probe_in_go_needs_the_flag),
		TEST(what_cannot_be_checked_needs_the_flag),
		TEST(i386_is_decoded_as_such),
		TEST(arm64_is_decoded_as_such),
	};

	return RUN_TESTS(tests, argc, argv);
}
