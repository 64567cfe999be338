// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/method.h"

#include "base/vec.h"

#define LONGEST_NAME 1024
#define SYMBOL_LENGTH_AT 4
#define SYMBOL_TEXT_AT 6
#define HAS_LINES 1 /* in a ConstMethod's flags */
#define LONG_ROW 0xff
#define ROW_SIZE 11	/* at most, in a line table */
#define MOST_ROWS 65536 /* as many as a class file can have */

struct lines {
	VEC(struct name_line) rows;
};

static void lines_deinit(struct lines *lines)
{
	vec_deinit(&lines->rows);
}

static uint64_t pool_of(const struct hy_jvm *jvm, uint64_t const_method)
{
	return jvm_number(jvm, const_method + jvm->layout.constants, 8);
}

static uint64_t constant(const struct hy_jvm *jvm, uint64_t pool, uint64_t index)
{
	/* A method handle's linker has a pool of its own, which lacks the source file that it
	 * names. */
	if (!index || index >= jvm_number(jvm, pool + jvm->layout.pool_length, 4))
		return 0;
	return jvm_number(jvm, pool + jvm->layout.pool_size + 8 * index, 8);
}

bool method_read_marks(const struct hy_jvm *jvm, uint64_t method, struct hy_method_marks *out)
{
	const struct hy_jvm_layout *layout = &jvm->layout;
	uint64_t pool, class;

	out->const_method = jvm_number(jvm, method + layout->const_method, 8);
	pool = pool_of(jvm, out->const_method);
	class = jvm_number(jvm, pool + layout->pool_holder, 8);
	out->name = constant(jvm, pool, jvm_number(jvm, out->const_method + layout->name_index, 2));
	out->class_name = jvm_number(jvm, class + layout->class_name, 8);
	out->name_stamp = HY_SYMBOL_STAMP(jvm_number(jvm, out->name, 8));
	out->class_stamp = HY_SYMBOL_STAMP(jvm_number(jvm, out->class_name, 8));
	return out->name_stamp && out->class_stamp;
}

/* BPF cannot fault a page in. Those that it misses are of the class archive, which never changes.
 */
static bool have_lasted(const struct hy_method_marks *then, const struct hy_method_marks *now)
{
	return then->const_method == now->const_method && (then->name ?: now->name) == now->name &&
	       (then->class_name ?: now->class_name) == now->class_name &&
	       (then->name_stamp ?: now->name_stamp) == now->name_stamp &&
	       (then->class_stamp ?: now->class_stamp) == now->class_stamp;
}

/* Class files have characters beyond 16 bits as two halves of three bytes each. */
static void add_utf8(struct buf *out, const uint8_t *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const uint8_t *at = text + i;
		uint32_t character;

		if (size - i < 6 || at[0] != 0xed || at[1] >> 4 != 0xa || at[3] != 0xed ||
		    at[4] >> 4 != 0xb) {
			buf_add(out, at, 1);
			continue;
		}
		character = 0x10000 + ((at[1] & 15) << 16 | (at[2] & 63) << 10 | (at[4] & 15) << 6 |
				       (at[5] & 63));
		buf_printf(out, "%c%c%c%c", 0xf0 | character >> 18, 0x80 | (character >> 12 & 63),
			   0x80 | (character >> 6 & 63), 0x80 | (character & 63));
		i += 5;
	}
}

static bool add_symbol(const struct hy_jvm *jvm, uint64_t symbol, struct buf *out)
{
	size_t length = jvm_number(jvm, symbol + SYMBOL_LENGTH_AT, 2);
	size_t size = MIN(length, LONGEST_NAME);
	uint8_t text[LONGEST_NAME];

	if (!size || !jvm_read(jvm, symbol + SYMBOL_TEXT_AT, text, size) || memchr(text, 0, size))
		return false;
	add_utf8(out, text, size);
	if (size < length)
		buf_add_text(out, "...");
	return !out->failed;
}

/* As in `java.util.HashMap.get`, and `java/util/HashMap.java`. */
static bool read_names(const struct hy_jvm *jvm, const struct hy_method_marks *marks,
		       struct buf *name, struct buf *file)
{
	uint64_t pool = pool_of(jvm, marks->const_method);
	uint64_t source =
		constant(jvm, pool, jvm_number(jvm, pool + jvm->layout.source_file_index, 2));
	const char *slash, *address;

	if (!add_symbol(jvm, marks->class_name, name))
		return false;
	/* A hidden class, such as a lambda's, ends with an address that differs from run to run. */
	address = strstr(name->data, "+0x");
	if (address)
		name->size = address - name->data;
	slash = memrchr(name->data, '/', name->size);
	if (source && slash)
		buf_add(file, name->data, slash + 1 - name->data);
	if (source && !add_symbol(jvm, source, file))
		return false;
	for (size_t i = 0; i < name->size; i++)
		if (name->data[i] == '/')
			name->data[i] = '.';
	buf_add_text(name, ".");
	return add_symbol(jvm, marks->name, name);
}

static int32_t unpack_signed(const struct hy_jvm *jvm, struct cursor *in)
{
	uint32_t number = jvm_unpack(jvm, in);

	return (int32_t)(number >> 1 ^ -(number & 1));
}

static int by_position(const void *a, const void *b)
{
	const struct name_line *first = a, *second = b;

	/* Of two lines at one position the last counts, and the JVM takes the earlier. */
	return COMPARE(first->position, second->position) ?: COMPARE(second->line, first->line);
}

/* They follow the bytecode. A row is a byte with both differences, or LONG_ROW and two numbers. */
static bool read_lines(const struct hy_jvm *jvm, uint64_t const_method, struct lines *lines)
{
	const struct hy_jvm_layout *layout = &jvm->layout;
	uint32_t code_size = jvm_number(jvm, const_method + layout->code_size, 2);
	uint64_t start = layout->const_method_size + code_size;
	uint64_t end = 8 * jvm_number(jvm, const_method + jvm->layout.method_words, 4);
	struct name_line row = { 0 };
	AUTO_FREE char *table = NULL;
	struct cursor in;
	uint8_t byte;

	if (!(jvm_number(jvm, const_method + jvm->layout.method_flags, 1) & HAS_LINES))
		return true;
	if (end <= start)
		return false;
	in = cursor_over(NULL, MIN(end - start, MOST_ROWS * ROW_SIZE));
	in.data = table = malloc(in.size);
	if (!table || !jvm_read(jvm, const_method + start, table, in.size))
		return false;
	while (cursor_copy(&in, &byte, 1), byte) {
		row.position += byte == LONG_ROW ? unpack_signed(jvm, &in) : byte >> 3;
		row.line += byte == LONG_ROW ? unpack_signed(jvm, &in) : byte & 7;
		if (lines->rows.count >= MOST_ROWS || vec_push(&lines->rows, row))
			return false;
	}
	/* BPF gives the end of the bytecode for a position that is not in it. */
	if (in.failed || vec_push(&lines->rows, (struct name_line){ .position = code_size }))
		return false;
	vec_sort(&lines->rows, by_position);
	return true;
}

bool method_name(const struct hy_jvm *jvm, uint64_t method, const struct hy_method_marks *marks,
		 uint64_t id, struct names *names)
{
	CLEANUP(lines_deinit) struct lines lines = { 0 };
	struct hy_method_marks before, after;
	AUTO_BUF name = { 0 };
	AUTO_BUF file = { 0 };

	if (!method_read_marks(jvm, method, &before) || !have_lasted(marks, &before) ||
	    !read_names(jvm, &before, &name, &file) ||
	    !read_lines(jvm, before.const_method, &lines) ||
	    !method_read_marks(jvm, method, &after) || !have_lasted(&before, &after))
		return false;
	return !names_add_function(names, id,
				   &(struct name_function){ .language = HY_JAVA,
							    .name = buf_text(&name),
							    .file = buf_text(&file),
							    .lines = lines.rows.items,
							    .line_count = lines.rows.count });
}
