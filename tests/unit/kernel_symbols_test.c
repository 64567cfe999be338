// SPDX-License-Identifier: GPL-2.0-or-later
/* The text of /proc/kallsyms gives the right function, or none. */
#include "support/test.h"
#include "symbols/kernel_symbols.h"

/* As on arm64, the modules lie below the kernel, and they are listed in no order. */
static const char list[] = "ffff800000100000 T _text\n"
			   "ffff800000100000 t start\n"
			   "ffff800000100100 t local_alias\n"
			   "ffff800000100100 T __vfs_read\n"
			   "ffff800000100100 T vfs_read\n"
			   "ffff800000103000 T _etext\n"
			   "ffff800000104000 D jiffies\n"
			   "ffff800000105000 t far_from_the_next\n"
			   "ffff8000001g0000 t not_hex\n"
			   "ffff800000900000 t last\n"
			   "ffff800000002000 t second\t[ext4]\n"
			   "FFFF8000000ABCDE t loud\t[xfs]\n"
			   "ffff800000000000 t first\t[ext4]\n"
			   "0000000000000000 t hidden\n"
			   "ffff800000a00000 t cut";

static const char *name_at(struct kernel_symbols *symbols, uint64_t offset)
{
	struct kernel_function found;
	uint64_t address = 0xffff800000000000 + offset;

	if (!kernel_symbols_find(symbols, address, &found))
		return "none";
	return test_format("%s+%lx%s", found.name, address - found.start, found.module ?: "");
}

static void functions_end_where_they_must(UNUSED void **state)
{
	CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols = { 0 };

	assert_int_equal(kernel_symbols_parse(list, strlen(list), &symbols), 0);
	assert_int_equal(symbols.text_at, 0xffff800000100000);
	assert_string_equal(name_at(&symbols, -1), "none");
	assert_string_equal(name_at(&symbols, 0x1fff), "first+1fff[ext4]");
	assert_string_equal(name_at(&symbols, 0x2fff), "second+fff[ext4]");
	assert_string_equal(name_at(&symbols, 0x3000), "none");
	assert_string_equal(name_at(&symbols, 0xabcdf), "loud+1[xfs]");
	assert_string_equal(name_at(&symbols, 0x102fff), "vfs_read+2eff");
	assert_string_equal(name_at(&symbols, 0x103000), "none");
	assert_string_equal(name_at(&symbols, 0x104000), "none");
	assert_string_equal(name_at(&symbols, 0x105fff), "far_from_the_next+fff");
	assert_string_equal(name_at(&symbols, 0x106000), "none");
	assert_string_equal(name_at(&symbols, 0x900010), "last+10");
	assert_string_equal(name_at(&symbols, 0xa00000), "none");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { TEST(functions_end_where_they_must) };

	return RUN_TESTS(tests, argc, argv);
}
