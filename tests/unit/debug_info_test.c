// SPDX-License-Identifier: GPL-2.0-or-later
/* However debug information is stored, it gives the lines and inlined functions of plain DWARF. */
#include "support/forge_code.h"
#include "symbols/elf_file.h"

#define STACKS "hytrace script --srcline --inline --hide-task-events"
#define LINK "-shared -nostdlib -Wl,--build-id -o lib.so"

/* Two units, so that the second's offsets are not 0, with inlined code in several pieces. */
static void write_units(void)
{
	write_source(
		"common.h",
		"int away(int);\n"
		"static inline __attribute__((always_inline)) int inner(int n)\n"
		"{ return n > 9 ? away(n / 7) : n * n; }\n"
		"static inline __attribute__((always_inline)) int outer(int n)\n"
		"{ int sum = 0; for (int i = 0; i < n; i++)\n"
		"  sum += inner(i); return sum; }\n"
		"struct shared { long first, second, third; char name[9]; struct shared *next; };\n");
	write_source("a.c",
		     "#include \"common.h\"\n"
		     "int one(struct shared *s) { return outer(s->first) + inner(s->third); }\n");
	write_source("b.c", "#include \"common.h\"\n"
			    "int two(struct shared *s) { return inner(s->first) * 3; }\n"
			    "int three(int n) { return outer(n) + outer(n / 3); }\n");
}

static void build(const char *compiler, const char *flags)
{
	run_ok("rm -f *.dw[op] && %s -O2 -g -fPIC %s -c a.c b.c && %s a.o b.o " LINK, compiler,
	       flags, compiler);
	forge_every_instruction("lib.so");
}

static char *plain_stacks(const char *compiler)
{
	char *stacks;

	write_units();
	build(compiler, "");
	stacks = run_ok(STACKS);
	assert_contains(stacks, "common.h:3");
	assert_contains(run_ok("hytrace export --format folded --inline"),
			"app;three;outer;inner ");
	return stacks;
}

static void assert_stacks(const char *flags, const char *wanted)
{
	struct outcome outcome = run(STACKS " %s", flags);

	assert_lacks(outcome.err, "lib.so");
	assert_string_equal(outcome.out, wanted);
}

static void compressed_in_any_way(UNUSED void **state)
{
	static const char *const compilers[] = { "gcc", "gcc -m32" };
	static const char *const methods[] = { "zlib", "zlib-gnu", "zstd" };

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		char *plain = plain_stacks(compilers[i]);

		run_ok("mv lib.so plain");
		for (size_t j = 0; j < ARRAY_SIZE(methods); j++) {
			run_ok("objcopy --compress-debug-sections=%s plain lib.so && ! cmp -s plain lib.so",
			       methods[j]);
			assert_stacks("", plain);
		}
	}
	run_ok("at=$(objdump -h lib.so | awk '/debug_info/ { print $6 }'); "
	       "echo corrupt | dd of=lib.so bs=1 seek=$((0x$at + 12)) conv=notrunc");
	assert_contains(run(STACKS).err, "for lib.so: its debug information is damaged");
}

static void split_into_files_or_a_package(UNUSED void **state)
{
	static const struct {
		const char *compiler, *flags, *packer;
	} forms[] = {
		{ "gcc", "-gdwarf-4", "dwp" },
		{ "gcc", "-gdwarf-5 -gz -fdebug-types-section", NULL },
		{ "clang", "-gdwarf-4 -fsplit-dwarf-inlining", "llvm-dwp" },
		{ "clang", "-gdwarf-5", "llvm-dwp" },
	};
	char *plain = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (i % 2 == 0)
			plain = plain_stacks(forms[i].compiler);
		build(forms[i].compiler, test_format("-gsplit-dwarf %s", forms[i].flags));
		assert_stacks("", plain);
		if (forms[i].packer) {
			run_ok("%s a.dwo b.dwo -o lib.so.dwp && rm *.dwo", forms[i].packer);
			assert_stacks("", plain);
		}
	}
}

static void a_split_file_that_is_wrong_is_not_used(UNUSED void **state)
{
	char *plain = plain_stacks("gcc");

	build("gcc", "-gsplit-dwarf");
	run_ok("mkdir saved && mv b.dwo saved");
	assert_contains(run(STACKS).err, "/b.dwo was not found; put that build's .dwo files");
	assert_contains(run_ok(STACKS), "common.h:3");
	run_ok("cp a.dwo b.dwo");
	assert_contains(run(STACKS).err, "/b.dwo is of another build");
	assert_lacks(run_ok("hytrace export --format folded --inline"), "three;");
	run_ok("rm b.dwo && mkfifo b.dwo");
	assert_contains(run(STACKS).err, "/b.dwo is not a regular file");
	assert_stacks("--symfs saved", plain);
}

static void shared_by_dwz(UNUSED void **state)
{
	static const char *const flags[] = { "-M $PWD/common.debug", "--relative",
					     "--dwarf-5 --relative" };
	char *plain = plain_stacks("gcc");

	run_ok("mv lib.so plain && mkdir debug saved");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		run_ok("objcopy --only-keep-debug plain debug/lib.so.debug && cp debug/lib.so.debug twin && "
		       "dwz -m common.debug %s debug/lib.so.debug twin && strip plain -o lib.so",
		       flags[i]);
		assert_stacks("--symfs debug", plain);
		run_ok("mv common.debug saved");
		assert_contains(
			run(STACKS " --symfs debug").err,
			"common.debug, which has part of its debug information, was not found; "
			"put the right one at DIR/common.debug");
		run_ok("mv saved/common.debug debug");
		assert_stacks("--symfs debug", plain);
		run_ok("rm debug/common.debug");
	}
}

static void a_linked_file_of_another_build_and_none_at_all(UNUSED void **state)
{
	char *plain = plain_stacks("gcc");

	run_ok("objcopy --only-keep-debug lib.so linked && objcopy -g --add-gnu-debuglink=linked lib.so");
	assert_stacks("", plain);
	run_ok("gcc -g -fPIC a.c -shared -Wl,--build-id -o linked");
	assert_contains(run(STACKS).err, "linked, the debug file of lib.so, is of another build");
	run_ok("rm linked");
	assert_contains(run(STACKS).err, "no source lines in lib.so; build with -g");
	assert_lacks(run("hytrace script").err, "lib.so");
}

/* Its kallsyms has vmlinux at FORGED_KERNEL, and the module's two sections in the other order. */
static void forge_kernel_with_module(const char *build_id_of)
{
	struct perf_record_mmap2 map = { .header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_KERNEL,
						     0 },
					 .start = FORGED_KERNEL,
					 .length = 0x200,
					 .offset = FORGED_KERNEL };
	AUTO(elf_file) *file = NULL;

	if (build_id_of) {
		assert_int_equal(elf_file_open(build_id_of, &file), 0);
		map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map.build_id_size = file->id.size;
		memcpy(map.build_id, file->id.bytes, sizeof(map.build_id));
	}
	forge_begin(false);
	forge_kernel(NAMES("_text", "serve", "_etext", "rare\t[my_disk]", "fail\t[my_disk]",
			   "probe\t[my_disk]", "remove\t[my_disk]"));
	synth_record(&forged, &map, sizeof(map), "[kernel.kallsyms]_text", forge_at(0, 0, 0));
	synth_comm(&forged, "app", 0, forge_at(10, 10, 0));
	SAMPLE(.pid = 10, .time = 5, .stack = STACK(KERNEL(3), KERNEL(6), KERNEL(1)));
	forge_file("10");
}

static void build_kernel(const char *directory, int alignment)
{
	write_source("pause.h", "static inline __attribute__((always_inline)) void pause(void)\n"
				"{ asm(\".skip 32, 0x90\"); }\n");
	write_source("core.c",
		     "#include \"pause.h\"\nvoid _text(void) {}\nvoid serve(void) { pause(); }\n");
	write_source("disk.c",
		     "#include \"pause.h\"\nvoid probe(void) {}\nvoid remove(void) { pause(); }\n"
		     "__attribute__((section(\".text.rare\"))) void rare(void) { pause(); }\n"
		     "__attribute__((section(\".text.rare\"))) void fail(void) {}\n");
	run_ok("mkdir -p %s/drivers; cc='gcc -O2 -g -fno-builtin -fno-toplevel-reorder -falign-functions=%d'; "
	       "$cc -nostdlib -static -Wl,--build-id,-e,0 core.c -o %s/vmlinux && "
	       "$cc -c disk.c -o %s/drivers/my-disk.ko",
	       directory, alignment, directory, directory);
}

#define KERNEL_STACK "app;serve;pause;remove;pause;rare;pause 1\n"

static void kernel_and_modules_have_lines(UNUSED void **state)
{
	char *lines;

	build_kernel("tree", 256);
	forge_kernel_with_module("tree/vmlinux");
	lines = run_ok(
		"hytrace script --srcline -k tree/vmlinux | grep -o '[a-z]*\\.[ch]:[0-9]*' | xargs");
	assert_string_equal(lines, "pause.h:2 disk.c:4 pause.h:2 disk.c:3 pause.h:2 core.c:3\n");
	assert_contains(run_ok("hytrace report --sort srcline --vmlinux tree/vmlinux"),
			"pause.h:2");

	assert_contains(run_ok("hytrace report --sort srcline"),
			"kernel code has no lines: no debug vmlinux of");
	assert_string_equal(run("hytrace script").err, "");
	run_ok("to=root/usr/lib/debug; mkdir -p $to/boot $to/lib/modules/$(uname -r) && "
	       "cp tree/vmlinux $to/boot/vmlinux-$(uname -r) && cp -r tree/drivers $to/lib/modules/*");
	assert_string_equal(run_ok("hytrace export --format folded --inline --symfs root"),
			    KERNEL_STACK);

	run_ok("rm hytrace.data/kcore_dir/kallsyms");
	assert_contains(run_ok("hytrace export --format folded -k tree/vmlinux"), "app;serve;");
}

static void a_pack_has_the_kernels_lines(UNUSED void **state)
{
	build_kernel("tree", 256);
	for (int has_id = 0; has_id < 2; has_id++) {
		forge_kernel_with_module(has_id ? "tree/vmlinux" : NULL);
		run_ok("hytrace pack -k tree/vmlinux -o run && mv tree away");
		assert_string_equal(
			run_ok("hytrace export --format folded --inline run && mv away tree"),
			KERNEL_STACK);
		assert_lacks(run_ok("tar -tf run"), "/debug");
	}
	run_ok("rm hytrace.data/kcore_dir/kallsyms && hytrace pack -k tree/vmlinux -o run && mv tree away");
	assert_contains(run_ok("hytrace export --format folded --inline run"), "app;serve;pause;");
}

static void a_pack_tells_what_its_lines_lack(UNUSED void **state)
{
	char *plain = plain_stacks("gcc");

	build("gcc", "-gsplit-dwarf");
	run_ok("mkdir saved && mv b.dwo saved && hytrace pack -o part && hytrace pack --symfs saved -o whole");
	run_ok("rm -r lib.so *.dwo saved && hytrace pack -o again part");
	assert_stacks("whole", plain);
	assert_lacks(run(STACKS " whole").err, "lib.so");
	assert_contains(run(STACKS " again").err, "inlined functions of lib.so are left out");

	run_ok("mkdir out && tar -C out -xf whole");
	assert_stacks("out/hytrace.data", plain);
	run_ok("find out -name lines -exec truncate -s -1 {} +");
	assert_contains(run(STACKS " out/hytrace.data").err, "the lines of lib.so is damaged");
	assert_lacks(run_ok(STACKS " out/hytrace.data"), "common.h");
}

static void another_kernel_gives_no_lines(UNUSED void **state)
{
	build_kernel("tree", 256);
	build_kernel("other", 64);
	for (int has_id = 0; has_id < 2; has_id++) {
		struct outcome outcome;

		forge_kernel_with_module(has_id ? "tree/vmlinux" : NULL);
		assert_string_equal(
			run_ok("hytrace export --format folded --inline -k tree/vmlinux"),
			KERNEL_STACK);
		outcome = run("hytrace export --format folded --inline -k other/vmlinux");
		assert_string_equal(outcome.out, "app;serve;remove;rare 1\n");
		assert_contains(outcome.err, "other/vmlinux is not the kernel that was recorded");
	}
	run_ok("cp other/drivers/* tree/drivers");
	assert_string_equal(run_ok("hytrace export --format folded --inline -k tree/vmlinux"),
			    "app;serve;pause;remove;rare 1\n");
	assert_contains(run(STACKS " -k tree/vmlinux").err, "my-disk.ko is of another build");
	assert_contains(run(STACKS " -k core.c").err, "core.c is not an ELF file");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(compressed_in_any_way),
		TEST(split_into_files_or_a_package),
		TEST(a_split_file_that_is_wrong_is_not_used),
		TEST(shared_by_dwz),
		TEST(a_linked_file_of_another_build_and_none_at_all),
		TEST(kernel_and_modules_have_lines),
		TEST(a_pack_has_the_kernels_lines),
		TEST(a_pack_tells_what_its_lines_lack),
		TEST(another_kernel_gives_no_lines),
	};

	return RUN_TESTS(tests, argc, argv);
}
