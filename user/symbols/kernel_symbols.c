// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel_symbols.h"

#include "symbols/symtab.h"
#include "symbols/text_lines.h"

/* kallsyms gives no sizes. A function ends at the next symbol, if that is no further than this. */
#define MAX_FUNCTION_SIZE (256 * KIB)
#define PAGE_MASK_4K 4095ULL
#define MAX_ALIASES 256

/* A line is "ADDRESS T name", and then "\t[module]" if it has one. */
struct kernel_line {
	uint64_t start;
	uint32_t offset, size; /* of the text from the name on */
};

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	vec_deinit(&symbols->lines);
	buf_deinit(&symbols->name);
	buf_deinit(&symbols->rival);
	buf_deinit(&symbols->module);
	*symbols = (struct kernel_symbols){ 0 };
}

static int compare_lines(const void *left, const void *right)
{
	const struct kernel_line *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->offset, b->offset);
}

/* The kernel's own symbols come first and in order, so only the rest is sorted, and merged in. */
static int sort_lines(struct kernel_line *lines, size_t count)
{
	AUTO_FREE struct kernel_line *rest = NULL;
	size_t ordered = 1, left;

	while (ordered < count && lines[ordered - 1].start <= lines[ordered].start)
		ordered++;
	if (ordered >= count)
		return 0;
	left = count - ordered;
	rest = malloc(left * sizeof(*rest));
	if (!rest)
		return -ENOMEM;
	qsort(memcpy(rest, lines + ordered, left * sizeof(*rest)), left, sizeof(*rest),
	      compare_lines);
	while (left)
		lines[--count] = ordered && lines[ordered - 1].start > rest[left - 1].start
					 ? lines[--ordered]
					 : rest[--left];
	return 0;
}

static inline bool is_just(const char *text, size_t size, const char *name)
{
	return size == strlen(name) && !memcmp(text, name, strlen(name));
}

int kernel_symbols_parse(const char *text, size_t size, struct kernel_symbols *out)
{
	struct cursor in = cursor_over(text, size), line;

	out->text = text;
	while (text_lines_next(&in, &line)) {
		uint64_t start = text_lines_hex(&line);
		const char *name;

		cursor_bytes(&line, 2);
		name = line.data + line.at;
		size = cursor_left(&line);
		if (!size || !start || start == UINT64_MAX)
			continue;
		if (is_just(name, size, "_text"))
			out->text_at = start;
		if (is_just(name, size, "_stext"))
			out->stext_at = start;
		if (vec_push(&out->lines, (struct kernel_line){ start, name - text, size }))
			return -ENOMEM;
	}
	return sort_lines(out->lines.items, out->lines.count);
}

/* How many lines have an address of at most this. */
static size_t count_up_to(const struct kernel_symbols *symbols, uint64_t address)
{
	return PARTITION_POINT(symbols->lines.count, i, symbols->lines.items[i].start <= address);
}

/* What follows the name: nothing, or a tab and the module. */
static struct cursor suffix_of(const struct kernel_symbols *symbols, const struct kernel_line *line)
{
	const char *name = symbols->text + line->offset, *end = name + line->size;
	const char *tab = memchr(name, '\t', line->size) ?: end;

	return cursor_over(tab, end - tab);
}

static const char *copy_text(struct buf *room, const char *text, size_t size)
{
	room->size = 0;
	buf_add(room, text, size);
	return room->failed ? NULL : room->data;
}

/* Data and end markers have no name: they only end the function before them. */
static struct symbol symbol_of(const struct kernel_symbols *symbols, const struct kernel_line *line,
			       struct buf *room)
{
	const char *text = symbols->text + line->offset, type = text[-2];
	const char *name = copy_text(room, text, line->size - suffix_of(symbols, line).size);
	bool is_code = name && type && strchr("tTwW", type) && strcmp(name, "_etext") &&
		       strcmp(name, "_einittext");

	return (struct symbol){
		.name = is_code ? name : NULL,
		.binding = type == 'T'	 ? SYMBOL_GLOBAL
			   : type == 't' ? SYMBOL_LOCAL
					 : SYMBOL_WEAK,
	};
}

static const struct kernel_line *best_alias(struct kernel_symbols *symbols, size_t first,
					    size_t end)
{
	const struct kernel_line *lines = symbols->lines.items, *best = &lines[first];

	for (size_t i = first + 1; i < MIN(end, first + MAX_ALIASES); i++) {
		struct symbol held = symbol_of(symbols, best, &symbols->name);
		struct symbol rival = symbol_of(symbols, &lines[i], &symbols->rival);

		if (symbol_has_better_name(&rival, &held))
			best = &lines[i];
	}
	return best;
}

/* What follows the last function of a module may be code that was loaded later. */
static bool reaches(const struct kernel_symbols *symbols, const struct kernel_line *line,
		    const struct kernel_line *next)
{
	struct cursor own = suffix_of(symbols, line), other = suffix_of(symbols, next);

	return next->start - line->start <= MAX_FUNCTION_SIZE && own.size == other.size &&
	       !memcmp(own.data, other.data, own.size);
}

bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_function *out)
{
	const struct kernel_line *lines = symbols->lines.items, *line;
	size_t end = count_up_to(symbols, address);
	struct cursor suffix;

	if (!end)
		return false;
	line = best_alias(symbols, count_up_to(symbols, lines[end - 1].start - 1), end);
	if (address > (line->start | PAGE_MASK_4K) &&
	    (end == symbols->lines.count || !reaches(symbols, line, &lines[end])))
		return false;
	suffix = suffix_of(symbols, line);
	*out = (struct kernel_function){
		.start = line->start,
		.name = symbol_of(symbols, line, &symbols->name).name,
		.module = suffix.size
				  ? copy_text(&symbols->module, suffix.data + 1, suffix.size - 1)
				  : NULL,
	};
	return out->name && (out->module || !suffix.size);
}

static bool is_variable(const struct kernel_symbols *symbols, const struct kernel_line *line)
{
	char type = symbols->text[line->offset - 2];

	return type && strchr("bBdD", type);
}

/* Whether the linker has made it up, to mark where a section starts or ends. */
static bool is_marker(const char *name)
{
	return *name == '_' &&
	       (strstr(name, "start") || strstr(name, "stop") || strstr(name, "begin") ||
		strstr(name, "end") || strstr(name, "data"));
}

bool kernel_symbols_find_variable(struct kernel_symbols *symbols, uint64_t address,
				  struct kernel_function *out)
{
	const struct kernel_line *lines = symbols->lines.items;
	size_t end = count_up_to(symbols, address);

	for (size_t i = end; i-- && lines[i].start == lines[end - 1].start;) {
		const struct kernel_line *line = &lines[i];

		if (!is_variable(symbols, line) ||
		    (address != line->start &&
		     (end == symbols->lines.count || !is_variable(symbols, &lines[end]) ||
		      !reaches(symbols, line, &lines[end]))))
			continue;
		*out = (struct kernel_function){
			.start = line->start,
			.name = copy_text(&symbols->name, symbols->text + line->offset,
					  line->size - suffix_of(symbols, line).size),
		};
		if (out->name && !is_marker(out->name))
			return true;
	}
	return false;
}

size_t kernel_symbols_named(const char *text, const char *name, uint64_t *address)
{
	size_t length = strlen(name), count = 0;

	for (const char *at = text; length && (at = strstr(at, name)); at += length) {
		const char *line = at;

		if (at == text || at[-1] != ' ' || (at[length] != '\n' && at[length] != '\t'))
			continue;
		while (line > text && line[-1] != '\n')
			line--;
		*address = strtoull(line, NULL, 16);
		count++;
	}
	return count;
}
