// SPDX-License-Identifier: GPL-2.0-or-later
/* Names outlive a rebuild, by the user's cache, and travel in a pack. */
#include "support/recording.h"

#define FOLDED "hytrace export --format folded"
#define CACHE ".cache/hytrace"
#define AS_STRANGER "setpriv --reuid 12345 --regid 12345 --clear-groups "
#define SUDO "SUDO_UID=12345 SUDO_GID=12345 "
/* All that any reader can tell of each frame. */
#define EVERYTHING "hytrace script --json --srcline --inline"
#define NO_ID "-Wl,--build-id=none"

static const char source[] =
	"#include <time.h>\n"
	"volatile long sink;\n"
	"const char constant[1 << 16] = \"unwanted constant\";\n"
	"static inline __attribute__((always_inline)) void folded_in(void) { for (int i = 0; i < 20000; i++) sink += i; }\n"
	"static __attribute__((noinline)) void NAME(void) { struct timespec t; do { folded_in(); clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); } while (t.tv_nsec < 40000000); }\n"
	"static inline __attribute__((always_inline)) void never_reached(void) { sink = 7; }\n"
	"void spare(void) { never_reached(); }\n"
	"int main(void) { NAME(); return constant[sink & 1] == 0; }\n";

/* The linker makes a new file; a copy keeps the inode. */
static void build(const char *name, const char *flags)
{
	/* So that the cache is in $HOME, which is the test's directory. */
	unsetenv("XDG_CACHE_HOME");
	test_write_file("app.c", source, strlen(source));
	run_ok("gcc -O1 -g -DNAME=%s -o new app.c %s && cp new app && rm new", name, flags);
}

static void a_rebuild_leaves_the_names(UNUSED void **state)
{
	static const char *const flags[] = { "", NO_ID };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		const char *before;

		build("before", flags[i]);
		run_ok("hytrace -o first -- ./app");
		before = run_ok(EVERYTHING " first");
		assert_contains(before, "\"before\"");
		assert_string_equal(run_ok("find first -name elf"), "");
		build("after", flags[i]);
		run_ok("hytrace -o second -- ./app");
		assert_string_equal(run_ok(EVERYTHING " first"), before);
		assert_contains(run_ok(FOLDED " second"), ";main;after");
		/* Without the cache there are no names, rather than those of the new build. */
		run_ok("rm -r " CACHE);
		assert_lacks(run_ok(FOLDED " first"), ";after");
		assert_contains(run_ok("hytrace report first"),
				"is not the file that was recorded");
	}
}

#define SPLIT \
	"objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app"

static void a_debug_file_beside_it_stays_too(UNUSED void **state)
{
	build("before", "");
	run_ok(SPLIT " && hytrace -- ./app");
	build("after", "");
	run_ok(SPLIT);
	assert_contains(run_ok(FOLDED " --inline"), ";main;before;folded_in");
}

static void parts_and_snapshots_keep_theirs(UNUSED void **state)
{
	build("before", NO_ID);
	run_ok("hytrace -o flight --overwrite -- ./app");
	run_ok("mkdir parts && hytrace -o parts/p --switch-output=1h -- ./app");
	build("after", NO_ID);
	assert_contains(run_ok(FOLDED " flight*"), ";main;before");
	assert_contains(run_ok(FOLDED " parts/*"), ";main;before");
}

static void the_cache_is_bounded(UNUSED void **state)
{
	static const char *const names[] = { "first", "second", "third" };
	const char *limit = "HYTRACE_CACHE_SIZE=200K";

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		build(names[i], "");
		run_ok("%s hytrace -o %s -- ./app", limit, names[i]);
	}
	run_ok("rm app");
	assert_lacks(run_ok(FOLDED " first"), "first");
	assert_contains(run_ok(FOLDED " second"), ";main;second");
	assert_in_range(atol(run_ok("cat " CACHE "/* | wc -c")), 1, 200 * KIB);
	build("fourth", "");
	run_ok("rm -r .cache && HYTRACE_CACHE_SIZE=0 hytrace -- ./app && test ! -e .cache");
	run_ok("XDG_CACHE_HOME=$PWD/other hytrace -- ./app && test ! -e .cache && ls other/hytrace/*.elf");
	assert_contains(run("HYTRACE_CACHE_SIZE=lots hytrace -- true").err,
			"expected a size such as");
}

static void under_sudo_it_is_the_callers(UNUSED void **state)
{
	build("before", "");
	run_ok("cp %s . && mkdir home && chown 12345 home && HOME=$PWD/home " SUDO
	       "hytrace -- ./app",
	       test_built("hytrace"));
	assert_string_equal(run_ok("find home ! -user 12345 -o ! -name home -perm /077"), "");
	build("after", "");
	assert_contains(run_ok("HOME=$PWD/home " AS_STRANGER "./" FOLDED), ";main;before");
	assert_contains(run_ok("HOME=$PWD/home " SUDO FOLDED), ";main;before");
	/* To root itself, that user is anyone. */
	assert_lacks(run_ok("HOME=$PWD/home " FOLDED), "before");
	/* The recording holds the copy for a caller who has no home. */
	run_ok(SUDO "hytrace -- ./app && rm app && test ! -e " CACHE);
	assert_contains(run_ok(FOLDED), ";main;after");
}

static void root_writes_where_no_other_user_leads_it(UNUSED void **state)
{
	build("before", "");
	run_ok("rm -rf .cache && mkdir -m 700 roots && ln -s roots .cache && chown -h 12345 .cache && hytrace -- ./app");
	run_ok("rm .cache && mkdir -p home/.cache && ln -s ../../roots home/" CACHE " && "
	       "chown -hR 12345 home && HOME=$PWD/home " SUDO "hytrace -- ./app");
	assert_string_equal(run_ok("ls -A roots"), "");
	run_ok("mkdir -p " CACHE " && chmod 777 " CACHE " && hytrace -- ./app");
	assert_string_equal(run_ok("ls -A " CACHE), "");
}

static void a_forged_build_id_spoils_no_other_program(UNUSED void **state)
{
	const char *same_id = "-Wl,--build-id=0x0123456789abcdef";

	build("impostor", same_id);
	run_ok("mv app other && truncate -s +4K other && hytrace -- ./other");
	build("honest", same_id);
	run_ok("hytrace -- ./app && rm app");
	assert_contains(run_ok(FOLDED), ";main;honest");
}

/* Reads it as an ordinary user, where neither the program nor any debug file is. */
static void assert_pack_is_the_same(const char *recording)
{
	char *expected = run_ok(EVERYTHING " %s", recording);

	assert_contains(expected, "folded_in\"");
	run_ok(SUDO "hytrace pack %s -o run && rm -rf app* *.dw? shared " CACHE " .debug",
	       recording);
	run_ok("cp -u %s .", test_built("hytrace"));
	assert_string_equal(
		run_ok("unshare -mu sh -c 'mount -t tmpfs t /usr/lib/debug; hostname elsewhere; " AS_STRANGER
		       "./" EVERYTHING " run'"),
		expected);
	run_ok("rm -f run.tar && zstd -qdo run.tar run && rm run");
}

static void a_pack_has_what_is_sampled_and_no_more(UNUSED void **state)
{
	run_ok("echo 'int unsampled_function(void) { return 1; }' | gcc -shared -o libidle.so -xc -");
	build("before", "-Wl,--no-as-needed ./libidle.so");
	record("--bundle all -e cpu-clock,timer:hrtimer_start -- ./app");
	assert_pack_is_the_same(RECORDING);
	run_ok("grep -qa folded_in run.tar");
	assert_int_equal(
		run("grep -qa -e unsampled_function -e never_reached -e 'unwanted constant' -e sys_reboot run.tar")
			.status,
		1);
}

static void a_pack_finishes_copied_stacks(UNUSED void **state)
{
	build("before", NO_ID);
	record("--call-graph dwarf -- ./app");
	assert_contains(run_ok(FOLDED), ";main;before");
	assert_pack_is_the_same(RECORDING);
}

static void a_pack_has_debug_files_of_each_kind(UNUSED void **state)
{
	static const char *const kinds[][2] = {
		{ "", SPLIT },
		{ NO_ID, SPLIT },
		{ "-gsplit-dwarf", "true" },
		{ "-gsplit-dwarf -gdwarf-4", "dwp -e app && rm *.dwo" },
		{ "", "cp app app2 && dwz -m shared app app2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		build("before", kinds[i][0]);
		run_ok("%s && hytrace -- ./app", kinds[i][1]);
		assert_pack_is_the_same(RECORDING);
	}
}

/* Go has its inlined functions among the data that a pack leaves out. */
static void a_pack_has_the_lines_of_stripped_go(UNUSED void **state)
{
	static const char program[] =
		"package main\n"
		"var sink int\n"
		"func folded_in(n int) { sink += sink / n }\n"
		"func main() { for i := 1; i < 30000000; i++ { folded_in(i) } }\n";

	test_write_file("app.go", program, strlen(program));
	run_ok("GOCACHE=%s/go-cache go build -ldflags='-s -w' app.go && hytrace -- ./app",
	       test_built("."));
	assert_pack_is_the_same(RECORDING);
}

/* What marks V8's built-in code is all that is kept of its data. */
static void a_pack_unwinds_node_and_names_its_code(UNUSED void **state)
{
	const char *expected;

	record("--call-graph dwarf -- node --perf-basic-prof -e 'function spin() { for (let i = 0; i < 3e5; i++) [i, 1].sort() }; spin()'");
	expected = run_ok(FOLDED);
	assert_contains(expected, "spin");
	run_ok("hytrace pack -o run");
	assert_string_equal(run_ok(FOLDED " run"), expected);
}

static void a_perf_data_is_packed_too(UNUSED void **state)
{
	build("before", "-fno-omit-frame-pointer");
	run_ok("unshare -m perf record -q -N --no-bpf-event -g -e '{cpu-clock,page-faults}:S' -o - ./app >perf.data");
	assert_pack_is_the_same("perf.data");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_rebuild_leaves_the_names),
		TEST(a_debug_file_beside_it_stays_too),
		TEST(parts_and_snapshots_keep_theirs),
		TEST(the_cache_is_bounded),
		TEST(under_sudo_it_is_the_callers),
		TEST(root_writes_where_no_other_user_leads_it),
		TEST(a_forged_build_id_spoils_no_other_program),
		TEST(a_pack_has_what_is_sampled_and_no_more),
		TEST(a_pack_finishes_copied_stacks),
		TEST(a_pack_has_debug_files_of_each_kind),
		TEST(a_pack_has_the_lines_of_stripped_go),
		TEST(a_pack_unwinds_node_and_names_its_code),
		TEST(a_perf_data_is_packed_too),
	};

	return RUN_TESTS(tests, argc, argv);
}
