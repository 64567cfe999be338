// SPDX-License-Identifier: GPL-2.0-or-later
/* Addresses become the right names, in forged recordings of libraries that are built here. */
#include "base/clock.h"
#include "support/forge_code.h"

#define LEAVES "hytrace script --json"
#define LEAF_NAMES "' '.join(e['comm'] + ':' + e['stack'][0]['symbol'] for e in it if 'stack' in e)"

/* All have one layout: a local function `name`, which calls puts. Returns the path. */
static char *build_library(const char *file, const char *name, const char *flags)
{
	run_ok("echo 'int puts(const char *); static void %s(void) { puts(\"\"); }\n"
	       "void entry(void) { %s(); }' >source.c && gcc -g -shared -fPIC -Wl,--build-id %s -o %s source.c",
	       name, name, flags, file);
	return test_keep(realpath(file, NULL));
}

static uint64_t address_of(const char *file, const char *name)
{
	return FORGED_CODE + strtoull(run_ok("objdump -d %s | grep '<%s>:'", file, name), NULL, 16);
}

static void addresses_and_tids_are_used_again(UNUSED void **state)
{
	const char *one = build_library("one.so", "in_one", ""),
		   *two = build_library("two.so", "in_two", "");
	const uint64_t *stack = STACK(address_of(one, "in_one")), ms = NS_PER_MS;

	assert_int_equal(*stack, address_of(two, "in_two"));
	forge_begin(false);
	synth_comm(&forged, "parent", 0, forge_at(10, 10, 0));
	forge_map(10, 0, FORGED_CODE, one, one);
	synth_task(&forged, PERF_RECORD_FORK, 0, 10, 10, forge_at(20, 20, 200 * ms));
	forge_map(10, 300 * ms, FORGED_CODE, two, two);
	synth_comm(&forged, "execed", PERF_RECORD_MISC_COMM_EXEC, forge_at(20, 20, 500 * ms));
	synth_task(&forged, PERF_RECORD_EXIT, 0, 10, 10, forge_at(20, 20, 700 * ms));
	synth_task(&forged, PERF_RECORD_FORK, 0, 10, 10, forge_at(20, 20, 800 * ms));
	forge_file("track");
	SAMPLE(.pid = 10, .time = 100 * ms, .stack = stack);
	SAMPLE(.pid = 10, .time = 350 * ms, .stack = stack);
	SAMPLE(.pid = 20, .time = 400 * ms, .stack = stack);
	SAMPLE(.pid = 20, .time = 600 * ms, .stack = stack);
	SAMPLE(.pid = 20, .time = 900 * ms, .stack = stack);
	forge_file("more.0");
	assert_string_equal(
		json_query(LEAVES, LEAF_NAMES),
		"parent:in_one parent:in_two parent:in_one execed:[unknown] parent:in_two");
}

static void plt_entries_are_named(UNUSED void **state)
{
	const char *library = build_library("lib.so", "hidden", "");

	forge_hits(library, library, STACK(address_of(library, "puts@plt") + 4));
	assert_string_equal(json_query(LEAVES, LEAF_NAMES), "app:puts@plt");
}

static void stripped_code_is_grouped_by_function(UNUSED void **state)
{
	const char *library = build_library("lib.so", "hidden", "");
	uint64_t start = address_of(library, "hidden"), offset = start - FORGED_CODE;

	forge_hits(library, library,
		   STACK(start, start + 4, start + 8, address_of(library, "entry")));
	run_ok("strip lib.so");
	assert_string_equal(run_ok("hytrace export --format folded"),
			    test_format("app;entry 1\napp;lib.so+0x%lx 3\n", offset));
	assert_contains(run_ok("hytrace script"), test_format(" lib.so+0x%lx (", offset + 8));
	assert_contains(run_ok("hytrace report"), "no symbol table in lib.so");
}

static void debug_files_are_found_and_checked(UNUSED void **state)
{
	const char *library = build_library("lib.so", "hidden", "-Wl,--build-id=none");

	forge_hits(library, NULL, STACK(address_of(library, "hidden")));
	run_ok("mkdir .debug; objcopy --only-keep-debug lib.so .debug/linked && "
	       "objcopy --strip-all --add-gnu-debuglink=.debug/linked lib.so");
	assert_string_equal(json_query(LEAVES, LEAF_NAMES), "app:hidden");
	assert_contains(run_ok("hytrace script --srcline"), "source.c:1\n");
	assert_lacks(run_ok("echo >>.debug/linked; hytrace script"), "hidden");

	build_library("lib.so", "by_id", "");
	forge_hits(library, library, STACK(address_of(library, "by_id")));
	run_ok("id=$(readelf -n lib.so | sed -nE 's|.*Build ID: (..)|\\1/|p'); "
	       "to=root/usr/lib/debug/.build-id/$id.debug; mkdir -p $(dirname $to); "
	       "objcopy --only-keep-debug lib.so $to && strip lib.so");
	assert_lacks(run_ok("hytrace script"), "by_id");
	assert_contains(run_ok("hytrace script --symfs root"), "by_id");
}

static void compressed_dwarf_gives_the_same_frames(UNUSED void **state)
{
	const char *library, *plain;

	run_ok("printf 'int puts(const char *);\\nstatic inline __attribute__((always_inline)) "
	       "void folded(void) { puts(\"\"); }\\nvoid entry(void) { folded(); }' >source.c && "
	       "gcc -g -shared -fPIC -Wl,--build-id -o lib.so source.c");
	library = test_keep(realpath("lib.so", NULL));
	forge_hits(library, library, STACK(address_of(library, "entry") + 4));
	plain = run_ok("hytrace export --format folded --inline; hytrace script --srcline");
	assert_contains(plain, "app;entry;folded 1");
	assert_contains(plain, "source.c:2\n");
	run_ok("objcopy --compress-debug-sections=zlib lib.so && readelf -t lib.so | grep ZLIB");
	assert_string_equal(
		run_ok("hytrace export --format folded --inline; hytrace script --srcline"), plain);

	/* Past the section's own header, the stream is made corrupt. */
	run_ok("at=$(objdump -h lib.so | awk '/debug_info/ { print $6 }'); "
	       "echo corrupt | dd of=lib.so bs=1 seek=$((0x$at + 30)) conv=notrunc");
	assert_string_equal(run_ok("hytrace export --format folded --inline"), "app;entry 1\n");
}

/* Short names are copied from a cache and long ones are not; the output spans many buffers. */
static void repeated_names_are_printed_whole(UNUSED void **state)
{
	const char *long_name = test_format("%0500d", 7);

	forge_begin(false);
	forge_process(10, "app", NAMES("brief", long_name));
	for (int i = 0; i < 3000; i++)
		SAMPLE(.pid = 10, .time = 10, .stack = STACK(USER(0), USER(1)));
	forge_file("10");
	assert_string_equal(
		run_ok("hytrace script --hide-task-events | sort | uniq -c | awk '{ print $1 }'"),
		"3000\n3000\n3000\n3000\n");
	assert_contains(run_ok("hytrace script | tail"), test_format(" %s+0x", long_name));
}

static void a_later_copy_of_a_map_supplies_the_file(UNUSED void **state)
{
	const char *library = build_library("lib.so", "hidden", "");

	forge_hits("/gone/lib.so", NULL, STACK(address_of(library, "hidden")));
	forge_map(10, 1, FORGED_CODE, "/.//././/gone/lib.so", library);
	forge_file("track");
	assert_contains(run_ok("hytrace script --symfs ."), " hidden+0x0 (/gone/lib.so)");
	assert_string_equal(run("hytrace script --symfs .").err, "");
}

static void kernel_modules_bpf_and_rust_are_named(UNUSED void **state)
{
	struct perf_record_ksymbol program = {
		{ PERF_RECORD_KSYMBOL, 0, 0 },
		KERNEL(0x10000) - 8,
		64,
		PERF_RECORD_KSYMBOL_TYPE_BPF,
		0,
	};

	forge_begin(false);
	forge_kernel(NAMES("vfs_read", "ext4_read\t[ext4]"));
	forge_process(10, "app",
		      NAMES("_ZN4core3fmt5write17h0123456789abcdefE", "_RNvCs1234_4demo4main"));
	synth_record(&forged, &program, sizeof(program), "bpf_prog_1_filter", forge_at(0, 0, 0));
	SAMPLE(.pid = 10, .time = 5,
	       .stack = STACK(KERNEL(0x10000), KERNEL(1), KERNEL(0), USER(0), USER(1)));
	forge_file("10");
	assert_string_equal(
		run_ok("hytrace export --format folded"),
		"app;demo::main;core::fmt::write;vfs_read;ext4_read;bpf_prog_1_filter 1\n");
	assert_contains(run_ok("hytrace script"), "ext4_read+0x8 ([ext4])");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(addresses_and_tids_are_used_again),
		TEST(plt_entries_are_named),
		TEST(stripped_code_is_grouped_by_function),
		TEST(debug_files_are_found_and_checked),
		TEST(compressed_dwarf_gives_the_same_frames),
		TEST(repeated_names_are_printed_whole),
		TEST(a_later_copy_of_a_map_supplies_the_file),
		TEST(kernel_modules_bpf_and_rust_are_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
