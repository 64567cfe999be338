// SPDX-License-Identifier: GPL-2.0-or-later
/* The fuzz targets on their seeds and on all that once broke them, and the limits on sizes. */
#include <fcntl.h>
#include <zstd.h>

#include "analysis/stream/chunk_index.h"
#include "base/io.h"
#include "perfdata/header_read.h"
#include "perfdata/thread_table.h"
#include "support/forge.h"
#include "symbols/demangle.h"
#include "symbols/kernel_symbols.h"

#define RECORDING "hytrace.data"
#define HEADER RECORDING "/data"
#define TABLE RECORDING "/hytrace/threads"
#define KALLSYMS RECORDING "/kcore_dir/kallsyms"

static void replay(const char *target)
{
	struct outcome outcome = run(
		"FUZZ_SCRATCH=$PWD LSAN_OPTIONS=suppressions=%s %s/%s_replay seeds/%s/*",
		test_source("tests/fuzz/library-leaks"), test_built("tests/fuzz"), target, target);
	const char *last = strstr(outcome.err, "replaying ");

	assert_non_null(last);
	for (const char *next; (next = strstr(last + 1, "replaying "));)
		last = next;
	if (outcome.status)
		fail_msg("status %d after %.6000s", outcome.status, last);
}

static void seeds_and_past_findings_pass(UNUSED void **state)
{
	AUTO_CLOSEDIR DIR *targets = NULL;

	run_ok("%s %s seeds", test_source("tests/fuzz/seed"), test_built("."));
	targets = opendir("seeds");
	for (struct dirent *entry; (entry = io_next_entry(targets));)
		replay(entry->d_name);
}

/* The file is made long enough for any size, so that only a limit can refuse it. */
static int read_header_with(off_t offset, uint64_t value, struct header_info *out)
{
	CLEANUP(warnings_deinit) struct warnings warnings = { 0 };
	AUTO_CLOSE int fd = -1;
	struct error err;

	run_ok("cp sound " HEADER " && truncate -s 1G " HEADER);
	fd = open(HEADER, O_RDWR | O_CLOEXEC);
	assert_int_equal(io_pwrite_all(fd, &value, sizeof(value), offset), 0);
	return header_info_read(fd, HEADER, out, &warnings, &err) ?: (int)warnings.count;
}

static void sizes_in_a_header_are_limited(UNUSED void **state)
{
	const struct perf_file_header *header;
	struct header_info info;

	forge_begin(false);
	run_ok("cp " HEADER " sound");
	header = (void *)test_read_file("sound");
	assert_int_equal(read_header_with(offsetof(struct perf_file_header, attrs.size),
					  (ATTR_TABLE_MAX_EVENTS + 1) * header->attr_entry_size,
					  &info),
			 -EBADMSG);
	assert_int_equal(info.events.entries.count, 0);
	header_info_deinit(&info);

	assert_int_equal(read_header_with(header->attrs.offset + header->attr_entry_size - 8,
					  (HEADER_MAX_IDS + 1) * 8, &info),
			 -EBADMSG);
	assert_int_equal(info.events.by_id.count, 0);
	header_info_deinit(&info);

	/* The first feature is the tracing data. Its loss is one warning. */
	assert_int_equal(read_header_with(header->data.offset + header->data.size + 8,
					  HEADER_MAX_FEATURE_SIZE + 1, &info),
			 1);
	assert_int_equal(info.tracing_data.capacity, 0);
	header_info_deinit(&info);
}

static void a_file_past_its_limit_is_not_read(UNUSED void **state)
{
	AUTO_BUF content = { 0 };

	run_ok("truncate -s 1025M long");
	assert_int_equal(io_read_file(AT_FDCWD, "long", GIB, &content), -EFBIG);
	assert_int_equal(content.capacity, 0);
}

static void forge_one_sample(void)
{
	forge_begin(false);
	forge_kernel(NAMES("in_kernel"));
	forge_process(10, "first", NAMES("main"));
	forge_life(10, 10, "first", 1, 9, 1);
	SAMPLE(.pid = 10, .time = 5, .stack = STACK(KERNEL(0), USER(0)));
	forge_file("10");
}

static void assert_one_error(const char *command, const char *message)
{
	struct outcome outcome = run("hytrace %s", command);

	assert_int_equal(outcome.status, 1);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.err, message);
	assert_lacks(outcome.err, "\nhytrace: ");
}

/* Reading terabytes of holes would outlast the test's timeout. */
static void the_thread_table_is_limited_and_its_holes_are_free(UNUSED void **state)
{
	static const char *const commands[] = { "info", "report --wall", "export --format html" };
	const unsigned long long row = sizeof(struct thread_row);

	forge_one_sample();
	run_ok("truncate -s %llu " TABLE, THREAD_TABLE_MAX_ROWS / 2 * row);
	forge_life(11, 11, "second", 2, 9, 1);
	run_ok("truncate -s %llu " TABLE, THREAD_TABLE_MAX_ROWS * row);
	assert_string_equal(
		json_query("hytrace info --json", "' '.join(t['comm'] for t in it[0]['threads'])"),
		"first second");

	forge_life(12, 12, "too many", 3, 9, 1);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		assert_one_error(commands[i], TABLE " has more than 34,359,738,368 rows");
	assert_contains(run_ok("rm " TABLE " && hytrace report"), "in_kernel");
}

/* A data file with about this much of maps, at a thousandth of their size or less. */
static void forge_packed_maps(const char *name, size_t size)
{
	struct {
		struct perf_event_header header;
		char bytes[KIB];
	} packed = { .header.type = PERF_RECORD_COMPRESSED };
	size_t length;

	while (forged.size < MIB)
		forge_map(20, 1, FORGED_CODE, test_format("/%04000d", 0), NULL);
	length = ZSTD_compress(packed.bytes, sizeof(packed.bytes), forged.data, forged.size, 1);
	assert_false(ZSTD_isError(length));
	packed.header.size = sizeof(packed.header) + length;
	forged.size = 0;
	for (size_t i = 0; i < size / MIB; i++)
		buf_add(&forged, &packed, packed.header.size);
	forge_file(name);
}

static void compressed_maps_are_limited_over_all_files(UNUSED void **state)
{
	forge_one_sample();
	forge_packed_maps("20", SIDE_MAX_EXCESS * 3 / 4);
	assert_contains(run_ok("hytrace report"), "in_kernel");
	forge_packed_maps("21", SIDE_MAX_EXCESS * 3 / 4);
	assert_one_error("report", RECORDING " has too many records of maps and names");
}

/* Process 10 has many maps, and the line of its descendants ends with `last`. */
static void forge_line_of_forks(uint32_t maps, uint32_t last)
{
	forge_begin(false);
	forge_process(10, "first", NAMES("main"));
	for (uint32_t i = 0; i < maps; i++)
		forge_map(10, 1, GIB, "/other", NULL);
	for (uint32_t pid = 11; pid <= last; pid++)
		synth_task(&forged, PERF_RECORD_FORK, 0, pid - 1, pid - 1, forge_at(pid, pid, pid));
	/* Too late for its descendants to inherit. */
	forge_map(10, 12, FORGED_CODE, "/too-late", NULL);
}

static struct outcome script_with_a_sample_in(uint32_t pid)
{
	struct outcome outcome;

	SAMPLE(.pid = pid, .time = pid + 1, .stack = STACK(USER(0)));
	forge_file("track");
	outcome = run("hytrace script --pid %u", pid);
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.out, " main+0x8 ");
	return outcome;
}

/* A copy for each child would be 50 million maps, far past the allowance. */
static void children_share_their_maps(UNUSED void **state)
{
	forge_line_of_forks(10000, 42);
	for (uint32_t pid = 43; pid <= 5000; pid++)
		synth_task(&forged, PERF_RECORD_FORK, 0, 42, 42, forge_at(pid, pid, pid));
	assert_lacks(script_with_a_sample_in(5000).err, "forks");
}

static void a_line_of_forks_past_the_allowance_keeps_its_names(UNUSED void **state)
{
	forge_line_of_forks(10000, 20000);
	assert_contains(script_with_a_sample_in(20000).err, "has long lines of forks");
}

static void a_kallsyms_that_is_not_used_gets_its_reason(UNUSED void **state)
{
	forge_one_sample();
	run_ok("truncate -s %llu " KALLSYMS " && : >empty", KERNEL_SYMBOLS_MAX_SIZE + 1);
	assert_contains(run("hytrace script").err, "the recording's kallsyms is larger than 256");
	assert_contains(run("hytrace script --kallsyms " KALLSYMS).err,
			"the file of --kallsyms is larger than 256");
	assert_contains(run("hytrace script --kallsyms empty").err,
			"the file of --kallsyms lists no addresses");
}

static const char *bare(const char *name)
{
	static struct buf room;

	return demangle(name, DEMANGLE_BARE, DEMANGLE_MAX_SIZE, &room);
}

static void a_rust_name_is_right_or_stays_mangled(UNUSED void **state)
{
	const char *endless = "_RNvMINtC1a1bFGZZZZZZZZZZ_EuEu1f", *shown = "_RNvC1a8UDGraph_";

	assert_ptr_equal(bare(endless), endless);
	assert_ptr_equal(bare(shown), shown);
	assert_string_equal(bare("_RNvCs7FGabcdefg_3app4main"), "app::main");
	assert_string_equal(bare("_RINvC1a1fFG_RL0_hEuE"), "a::f::<for<'a> fn(&'a u8)>");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(seeds_and_past_findings_pass),
		TEST(sizes_in_a_header_are_limited),
		TEST(a_file_past_its_limit_is_not_read),
		TEST(the_thread_table_is_limited_and_its_holes_are_free),
		TEST(compressed_maps_are_limited_over_all_files),
		TEST(children_share_their_maps),
		TEST(a_line_of_forks_past_the_allowance_keeps_its_names),
		TEST(a_kallsyms_that_is_not_used_gets_its_reason),
		TEST(a_rust_name_is_right_or_stays_mangled),
	};

	return RUN_TESTS(tests, argc, argv);
}
