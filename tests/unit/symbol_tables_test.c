// SPDX-License-Identifier: GPL-2.0-or-later
/* Names from every kind of symbol table, and the true reason where there are none. */
#include "support/forge_code.h"
#include "symbols/demangle.h"

#define HIDDEN_AND_EXPORTED                                                  \
	"int puts(const char *); static void hidden(void) { puts(\"\"); }\n" \
	"void exported(void) { hidden(); }\n"

static char *warnings_of(const char *flags)
{
	return run("hytrace script %s", flags).err;
}

static void minidebuginfo_completes_the_dynamic_table(UNUSED void **state)
{
	write_source("a.c", HIDDEN_AND_EXPORTED);
	run_ok("gcc -shared -fPIC -Wl,--build-id -o lib.so a.c");
	forge_hits("lib.so", "lib.so",
		   STACK(label_in("lib.so", "hidden"), label_in("lib.so", "exported")));
	run_ok("objcopy --only-keep-debug lib.so mini && objcopy -S -K hidden mini && xz mini && "
	       "strip lib.so && objcopy --add-section .gnu_debugdata=mini.xz lib.so");
	assert_string_equal(names_of_hits(""), "hidden exported ");
	assert_string_equal(warnings_of(""), "");

	run_ok("truncate -s -20 mini.xz && objcopy --update-section .gnu_debugdata=mini.xz lib.so");
	assert_lacks(names_of_hits(""), "hidden");
	assert_contains(warnings_of(""), "the MiniDebugInfo of lib.so is damaged");
}

/* The names of all instructions in a file's stubs, each run of one name once. */
static char *stubs_of(const char *file)
{
	char *at = run_ok(
		"readelf -SW %s | sed 's/.*] //' | awk '$1 ~ /^\\.i?plt/ { print $4, $5 }'", file);
	AUTO_BUF addresses = { 0 };

	for (uint64_t offset; (offset = strtoull(at, &at, 16));)
		for (uint64_t size = strtoull(at, &at, 16), i = 0; i < size; i += 4)
			buf_add_u64(&addresses, FORGED_CODE + offset + i);
	buf_add_u64(&addresses, 0);
	forge_hits(file, file, (const void *)addresses.data);
	return run_ok("hytrace export --format folded | sed 's/^app;//; s/ .*//' | "
		      "grep -v '^\\.i\\?plt' | sort | xargs");
}

static void every_linker_has_its_stubs_named(UNUSED void **state)
{
	static const char *const links[] = {
		"x86.o -fuse-ld=bfd",
		"x86.o -fuse-ld=bfd -Wl,-z,ibtplt",
		"x86.o -fuse-ld=gold",
		"x86.o -fuse-ld=lld",
		"x86.o -fuse-ld=lld -Wl,-z,force-ibt",
		"x86.o -fuse-ld=lld -Wl,-z,retpolineplt",
		"x86.o -fuse-ld=mold",
		"x86.o -fuse-ld=mold -Wl,-z,now",
		"i386.o -m32 -fuse-ld=bfd",
		"i386.o -m32 -fuse-ld=lld",
		"i386.o -m32 -fuse-ld=mold",
		"arm.o --target=aarch64-linux-gnu -fuse-ld=lld",
		"arm.o --target=aarch64-linux-gnu -fuse-ld=lld -Wl,-z,force-bti,-z,pac-plt",
	};

	/* The stub of a function whose address is taken too may be in a section of its own. */
	write_source("a.c", "void one(void), two(void), *taken(void);\n"
			    "void *entry(void) { one(); two(); taken(); return taken; }\n");
	run_ok("gcc -fPIC -c a.c -o x86.o && gcc -m32 -fPIC -c a.c -o i386.o && "
	       "clang --target=aarch64-linux-gnu -fPIC -c a.c -o arm.o");
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		run_ok("%s %s -shared -nostdlib -Wl,--build-id %s -o lib.so 2>/dev/null",
		       strstr(links[i], "--target") ? "clang" : "gcc", links[i], i % 2 ? "" : "-s");
		assert_string_equal(test_format("%s: %s", links[i], stubs_of("lib.so")),
				    test_format("%s: one@plt taken@plt two@plt\n", links[i]));
	}
}

static void stubs_of_a_static_program_have_the_names_of_indirect_functions(UNUSED void **state)
{
	static const char *const links[] = { "-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld",
					     "-fuse-ld=bfd -m32" };

	write_source("a.c",
		     "static void body(void) {}\n"
		     "static void *f(void) { return body; } static void *g(void) { return body; }\n"
		     "void one(void) __attribute__((ifunc(\"f\")));\n"
		     "void two(void) __attribute__((ifunc(\"g\")));\n"
		     "void _start(void) { one(); two(); }\n");
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		run_ok("gcc %s -fno-pic -static -nostdlib -Wl,--build-id a.c -o app", links[i]);
		assert_string_equal(stubs_of("app"), "one@plt two@plt\n");
	}
}

static void overloads_have_parameters_and_other_functions_do_not(UNUSED void **state)
{
	static const char *const labels[] = {
		"_Z4worki",	    "_Z4workd",		"_Z4workIcEvT_",
		"_Z5alonei",	    "_ZN2ns3Box3getEv", "_ZNK2ns3Box3getEv",
		"_ZN2ns3Box3setEi", "_ZN2nsL4pickEi",	"_ZN2ns4pickENS_3BoxE",
	};
	uint64_t hits[ARRAY_SIZE(labels) + 1] = { 0 };

	write_source("a.cc", "void work(int) {} void work(double) {} void alone(int) {}\n"
			     "template <class T> void work(T) {} template void work<char>(char);\n"
			     "namespace ns { struct Box { Box(); Box(int); ~Box();\n"
			     "  void get(), get() const, set(int); };\n"
			     "Box::Box() {} Box::Box(int) {} Box::~Box() {}\n"
			     "void Box::get() {} void Box::get() const {} void Box::set(int) {}\n"
			     "static void pick(int) {} void pick(Box) { pick(1); } }\n");
	run_ok("g++ -shared -fPIC -Wl,--build-id -o lib.so a.cc");
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		hits[i] = label_in("lib.so", labels[i]);
	forge_hits("lib.so", "lib.so", hits);
	assert_string_equal(names_of_hits(""),
			    "work(int) work(double) work<char> alone ns::Box::get() "
			    "ns::Box::get() const ns::Box::set ns::pick(int) ns::pick(ns::Box) ");
	assert_string_equal(
		run_ok("hytrace report --tree callers --function work | grep -c 'work('"), "2\n");
	assert_lacks(run_ok("hytrace report --tree callers --function 'work(int)'"), "double");
	forge_every_instruction("lib.so");
	assert_string_equal(
		run_ok("hytrace export --format folded | grep -o 'Box::~\\?Box[^ ]*' | sort | xargs"),
		"Box::Box() Box::Box(int) Box::~Box\n");
}

/* Each level of the type doubles its name, and the tags make the mangled one long too. */
static void names_of_large_templates_are_whole(UNUSED void **state)
{
	char *mangled;

	write_source("a.cc",
		     "template <class...> struct List {}; template <int> struct Tag {};\n"
		     "template <int N> struct Big { using Half = typename Big<N - 1>::Type;\n"
		     "  using Type = List<Half, Half>; };\n"
		     "template <> struct Big<0> { using Type = int; };\n"
		     "template <class... T> void run(T &&...) {}\n"
		     "template <int... N> struct All { static void go() {\n"
		     "  run(Big<12>::Type(), Tag<N>()...); } };\n"
		     "template <int N> void entry() { All<__integer_pack(N)...>::go(); }\n"
		     "template void entry<300>();\n");
	run_ok("g++ -shared -fPIC -Wl,--build-id,-Bsymbolic -o lib.so a.cc");
	mangled = run_ok("nm lib.so | grep -o '_Z3run.*' | tr -d '\\n'");
	assert_true(strlen(mangled) > 3000);
	forge_hits("lib.so", "lib.so", STACK(label_in("lib.so", mangled)));
	assert_true(strlen(names_of_hits("")) > 40000);
	assert_string_equal(names_of_hits(""),
			    run_ok("c++filt -p --no-recurse-limit %s | tr '\\n' ' '", mangled));
	assert_contains(run_ok("hytrace export --format folded"), "Tag<299> > 1\n");
	assert_contains(run_ok("hytrace report"), "run<List<List<");
}

static void a_name_that_nests_without_end_stays_as_it_is(UNUSED void **state)
{
	AUTO_BUF name = { 0 };
	AUTO_BUF room = { 0 };

	buf_add_text(&name, "_Z1fI");
	while (name.size < 200000)
		buf_add_text(&name, "PPPPPPPP");
	buf_add_text(&name, "iEvv");
	assert_ptr_equal(demangle(name.data, DEMANGLE_BARE, DEMANGLE_MAX_SIZE, &room), name.data);
}

static void legacy_rust_has_all_its_escapes_undone(UNUSED void **state)
{
	forge_begin(false);
	forge_process(
		10, "app",
		NAMES("_ZN3app15gr$uf6$$udf$e_217h0123456789abcdefE.llvm.123",
		      "_ZN45_$LT$app..$u3b1$$u20$as$u20$core..Drop$GT$abc4drop17h0123456789abcdefE"));
	SAMPLE(.pid = 10, .time = 5, .stack = STACK(USER(0)));
	SAMPLE(.pid = 10, .time = 6, .stack = STACK(USER(1)));
	forge_file("10");
	assert_string_equal(names_of_hits(""), "app::größe_2 <app::α as core::Drop>abc::drop ");
}

static void a_file_that_is_not_elf_is_said_to_be_so(UNUSED void **state)
{
	write_source("code.dll", "MZ");
	forge_hits("code.dll", NULL, STACK(FORGED_CODE + 1));
	assert_contains(warnings_of(""),
			"/code.dll is not an ELF file, so its code has no names\n");
}

/* Does as the warning says, with `file` as the right one. */
static void follow_advice(const char *file)
{
	run_ok("rm -rf DIR; to=$(hytrace script 2>&1 | sed -n 's/.* one at \\(DIR.*\\) and give.*/\\1/p'); "
	       "install -D %s \"$to\"",
	       file);
}

static void the_advice_for_a_missing_file_works(UNUSED void **state)
{
	write_source("a.c", HIDDEN_AND_EXPORTED);
	run_ok("gcc -shared -fPIC -Wl,--build-id -o built a.c");
	for (int has_id = 0; has_id < 2; has_id++) {
		forge_hits("/gone/lib.so", has_id ? "built" : NULL,
			   STACK(label_in("built", "hidden")));
		assert_contains(warnings_of(""), "/gone/lib.so was not found");
		follow_advice("built");
		assert_string_equal(names_of_hits("--symfs DIR"), "hidden ");
	}
}

static void the_advice_for_a_stripped_file_works(UNUSED void **state)
{
	write_source("a.c", HIDDEN_AND_EXPORTED);
	run_ok("mkdir full && gcc -shared -fPIC -Wl,--build-id -o full/lib.so a.c && "
	       "strip full/lib.so -o lib.so");
	forge_hits("lib.so", "lib.so", STACK(label_in("full/lib.so", "hidden")));
	assert_contains(warnings_of(""),
			"no symbol table in lib.so; install the debug files, or use --symfs");
	assert_string_equal(names_of_hits("--symfs full"), "hidden ");

	run_ok("gcc -shared -fPIC -Wl,--build-id=none -o full/lib.so a.c && strip full/lib.so -o lib.so");
	forge_hits("lib.so", NULL, STACK(label_in("full/lib.so", "hidden")));
	assert_contains(warnings_of(""), "so record an unstripped build");
}

/* A library may have been unloaded, and a JIT have taken its place. */
static void only_a_program_keeps_its_names_under_anonymous_memory(UNUSED void **state)
{
	write_source("a.c", "int main(void) { return 0; }");
	for (int is_library = 0; is_library < 2; is_library++) {
		uint64_t main_at;

		run_ok("gcc -fPIC %s -Wl,--build-id -o app a.c", is_library ? "-shared" : "-pie");
		main_at = label_in("app", "main");
		forge_hits("app", "app", STACK(main_at));
		forge_map(10, 100, main_at & ~4095ULL, "/anon_hugepage (deleted)", NULL);
		SAMPLE(.pid = 10, .time = 200, .stack = STACK(main_at));
		SAMPLE(.pid = 10, .time = 300, .stack = STACK(main_at + MIB));
		forge_file("11");
		assert_string_equal(names_of_hits(""),
				    is_library ? "main [generated code] [generated code] "
					       : "main main [generated code] ");
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(minidebuginfo_completes_the_dynamic_table),
		TEST(every_linker_has_its_stubs_named),
		TEST(stubs_of_a_static_program_have_the_names_of_indirect_functions),
		TEST(overloads_have_parameters_and_other_functions_do_not),
		TEST(names_of_large_templates_are_whole),
		TEST(a_name_that_nests_without_end_stays_as_it_is),
		TEST(legacy_rust_has_all_its_escapes_undone),
		TEST(a_file_that_is_not_elf_is_said_to_be_so),
		TEST(the_advice_for_a_missing_file_works),
		TEST(the_advice_for_a_stripped_file_works),
		TEST(only_a_program_keeps_its_names_under_anonymous_memory),
	};

	return RUN_TESTS(tests, argc, argv);
}
