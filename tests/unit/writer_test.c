// SPDX-License-Identifier: GPL-2.0-or-later
/* The writer formats numbers as printf does. */
#include <inttypes.h>

#include "base/buf.h"
#include "base/writer.h"
#include "support/test.h"

static void write_both(struct writer *out, struct buf *expected, uint64_t value)
{
	for (int width = 0; width < 40; width += 3) {
		writer_unsigned(out, value, width, '0');
		writer_signed(out, (int64_t)value, width);
		writer_hex(out, value, width, ' ');
		writer_char(out, '\n');
		buf_printf(expected, "%0*" PRIu64 "%*" PRId64 "%*" PRIx64 "\n", width, value, width,
			   (int64_t)value, width, value);
	}
}

static void numbers_of_every_length_match_printf(UNUSED void **state)
{
	AUTO_FCLOSE FILE *file = fopen("numbers", "we");
	AUTO_BUF expected = { 0 };
	uint64_t power = 1;
	struct writer out;

	assert_non_null(file);
	writer_init(&out, fileno(file));
	for (int i = 0; i < 64; i++, power *= 10) {
		uint64_t values[] = { power,	 power - 1,	  -power,
				      1ULL << i, (1ULL << i) - 1, 0xfedcba9876543210 >> i };

		for (size_t j = 0; j < ARRAY_SIZE(values); j++)
			write_both(&out, &expected, values[j]);
	}
	assert_int_equal(writer_flush(&out), 0);
	assert_int_equal(out.flushed, expected.size);
	assert_string_equal(test_read_file("numbers"), buf_text(&expected));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { TEST(numbers_of_every_length_match_printf) };

	return RUN_TESTS(tests, argc, argv);
}
