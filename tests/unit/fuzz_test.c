// SPDX-License-Identifier: GPL-2.0-or-later
/* The fuzz targets on their seeds and on all that once broke them, and the limits on sizes. */
#include <fcntl.h>

#include "base/io.h"
#include "perfdata/header_read.h"
#include "support/forge.h"
#include "symbols/demangle.h"

#define HEADER "hytrace.data/data"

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

static void a_rust_name_is_right_or_stays_mangled(UNUSED void **state)
{
	const char *endless = "_RNvMINtC1a1bFGZZZZZZZZZZ_EuEu1f", *shown = "_RNvC1a8UDGraph_";
	char out[DEMANGLE_SIZE];

	assert_ptr_equal(demangle(endless, out), endless);
	assert_ptr_equal(demangle(shown, out), shown);
	assert_string_equal(demangle("_RNvCs7FGabcdefg_3app4main", out), "app::main");
	assert_string_equal(demangle("_RINvC1a1fFG_RL0_hEuE", out), "a::f::<for<'a> fn(&'a u8)>");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(seeds_and_past_findings_pass),
		TEST(sizes_in_a_header_are_limited),
		TEST(a_file_past_its_limit_is_not_read),
		TEST(a_rust_name_is_right_or_stays_mangled),
	};

	return RUN_TESTS(tests, argc, argv);
}
