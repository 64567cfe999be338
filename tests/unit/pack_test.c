// SPDX-License-Identifier: GPL-2.0-or-later
/* A pack is hostile input, and so is a recording that is to be packed. */
#include "support/forge.h"

#define PRELUDE                                                             \
	"import io, tarfile\n"                                              \
	"tar = tarfile.open('bad.tar', 'w', format=tarfile.PAX_FORMAT)\n"   \
	"def add(name, kind=tarfile.REGTYPE, link='', data=b'', pax={}):\n" \
	"    info = tarfile.TarInfo(name)\n"                                \
	"    info.type, info.linkname, info.size = kind, link, len(data)\n" \
	"    info.pax_headers = pax\n"                                      \
	"    tar.addfile(info, io.BytesIO(data))\n"

static void make_recording(void)
{
	forge_begin(false);
	forge_kernel(NAMES("schedule", "between", "unsampled", "read"));
	forge_process(10, "app", NAMES("main", "work"));
	forge_file("track");
	SAMPLE(.pid = 10, .time = 1000, .stack = STACK(KERNEL(3), KERNEL(0), USER(1), USER(0)));
	forge_file("10");
	forge_life(10, 10, "app", 1, 2000, 1000);
	run_ok("mkdir tmp");
}

/* It must fail, and leave nothing behind. */
static char *refusal(const char *path)
{
	struct outcome outcome = run("TMPDIR=$PWD/tmp hytrace report %s", path);

	assert_int_equal(outcome.status, 1);
	assert_string_equal(run_ok("ls -A tmp"), "");
	return outcome.err;
}

static char *refusal_of_members(const char *python)
{
	const char *program = test_format(PRELUDE "%s\ntar.close()\n", python);

	test_write_file("make.py", program, strlen(program));
	run_ok("/usr/bin/python3 -IS make.py && zstd -qf bad.tar");
	return refusal("bad.tar.zst");
}

static void every_command_reads_a_pack(UNUSED void **state)
{
	static const char *const commands[] = { "info --json", "script", "export --format folded",
						"export --format perf -q | cksum" };

	make_recording();
	run_ok("mkdir -p hytrace.data/hytrace/later && echo kept >hytrace.data/hytrace/later/file");
	run_ok("hytrace pack -o run && hytrace pack -o - run >again && mkdir elsewhere");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *command = commands[i], *rest = strchrnul(command, '|');
		int length = rest - command;
		char *expected = run_ok("hytrace %s", command);

		assert_string_equal(run_ok("TMPDIR=tmp hytrace %.*s run %s", length, command, rest),
				    expected);
		assert_string_equal(run_ok("cat again | hytrace %.*s - %s", length, command, rest),
				    expected);
	}
	assert_string_equal(run_ok("ls -A tmp"), "");
	assert_contains(run_ok("hytrace report run"), "run: 1 sample");
	run_ok("zstdcat run | tar -xC elsewhere && diff -r hytrace.data/hytrace elsewhere/hytrace.data/hytrace");
	assert_string_equal(run_ok("awk '$2 == \"t\" { print $3 }' elsewhere/*/kcore_dir/kallsyms"),
			    "schedule\nread\n");
	assert_contains(run("hytrace pack -o run run").err,
			"it is the recording that is being read");
	/* As a user would make one by hand. */
	run_ok("tar -c ./hytrace.data | zstd >outside && tar -cC hytrace.data . | zstd >inside");
	assert_string_equal(run_ok("hytrace script outside"), run_ok("hytrace script"));
	assert_string_equal(run_ok("hytrace script inside"), run_ok("hytrace script"));
}

static void members_stay_inside(UNUSED void **state)
{
	static const char *const outside[] = {
		"add('../escaped')",
		"add('r/../../escaped')",
		"import os; add(os.getcwd() + '/escaped')",
		"add('r/a/.././../../escaped')",
		"add('r/data'); add('other/data')",
		"add('r/' + 'a/' * 9 + 'b')",
	};
	static const char *const special[] = {
		"add('r/link', tarfile.SYMTYPE, '../..'); add('r/link/escaped')",
		"add('r/data', tarfile.LNKTYPE, '../../hytrace.data/data')",
		"add('r/data', tarfile.FIFOTYPE)",
		"add('r/data', tarfile.CHRTYPE)",
	};

	make_recording();
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		assert_contains(refusal_of_members(outside[i]),
				"is not inside the recording's directory");
	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		assert_contains(refusal_of_members(special[i]), "is a link, a device or the like");
	assert_contains(refusal_of_members("add('r/data'); add('r/data')"),
			"takes the place of another");
	assert_contains(refusal_of_members("add('r/\\x1b[2J', tarfile.FIFOTYPE)"), "'r/\\x1b[2J'");
	assert_string_equal(run_ok("find . -name escaped"), "");
}

static void bombs_are_refused(UNUSED void **state)
{
	make_recording();
	assert_contains(refusal_of_members("add('r/data', pax={'size': str(10 << 30)})"),
			"it would unpack to more than");
	assert_contains(
		refusal_of_members(
			"add('r/data', data=b'x', pax={'GNU.sparse.map': '0,1', 'GNU.sparse.size': str(1 << 30)})"),
		"has holes past the limit");
	assert_contains(
		refusal_of_members(
			"add('r/buildid/a', data=b'x', pax={'GNU.sparse.map': '0,1', 'GNU.sparse.size': str(1 << 40)})"),
		"has holes past the limit");
	run_ok("mkdir r && tar -b1 -c r | head -c 512 >one && for i in $(seq 15); do cat one one >two; mv two one; done && zstd -q one");
	assert_contains(refusal("one.zst"), "it would unpack to more than");
	run_ok("hytrace pack -o run && head -c 10M /dev/zero | zstd >>run");
	assert_contains(refusal("run"), "too much that belongs to no file");
}

static void damage_is_noticed(UNUSED void **state)
{
	make_recording();
	run_ok("head -c 300000 /dev/urandom >hytrace.data/hytrace/noise && hytrace pack -o run");
	run_ok("head -c -2 run >cut && cp run changed && "
	       "printf changed | dd of=changed bs=1 seek=150000 conv=notrunc");
	assert_contains(refusal("cut"), "it ends too soon");
	assert_contains(refusal("changed"), "checksum");
	run_ok("zstd <hytrace.data/data >plain && zstdcat run | gzip >run.gz");
	assert_contains(refusal("plain"), "is cut, corrupt or no pack");
	assert_contains(refusal("run.gz"), "is compressed, but not as `hytrace pack` does it");
}

static void a_killed_reader_leaves_nothing(UNUSED void **state)
{
	make_recording();
	/* It stops at its output, which nobody reads. */
	run_ok("hytrace pack -o run && mkfifo out; TMPDIR=tmp hytrace export --format folded -o out run & "
	       "until [ -e tmp/*/data ]; do kill -0 $! || exit; sleep 0.01; done; kill -9 $!; "
	       "while [ \"$(ls -A tmp)\" ]; do sleep 0.01; done");
}

static void packing_follows_no_link(UNUSED void **state)
{
	static const char *const links[] = { "data.11", "hytrace/more", "hytrace/jit/perf-11.map" };

	make_recording();
	run_ok("echo secret >secret && echo earlier >run");
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		struct outcome outcome =
			run("ln -s $PWD/secret hytrace.data/%s && hytrace pack -o run", links[i]);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err, "is not a regular file");
		assert_string_equal(run_ok("rm hytrace.data/%s && cat run", links[i]), "earlier\n");
	}
	assert_contains(run("hytrace pack -o /dev/full").err,
			"cannot write to /dev/full: No space");
	assert_int_equal(run("hytrace pack").status, 2);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_command_reads_a_pack),
		TEST(members_stay_inside),
		TEST(bombs_are_refused),
		TEST(damage_is_noticed),
		TEST(a_killed_reader_leaves_nothing),
		TEST(packing_follows_no_link),
	};

	return RUN_TESTS(tests, argc, argv);
}
