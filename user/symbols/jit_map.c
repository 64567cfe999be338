// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_map.h"

#include <inttypes.h>

#include "base/u64map.h"
#include "symbols/text_lines.h"

#define BIRTH_MARK "#process "
#define END_MARK "#end "
#define TIME_MARK "#time "
#define MOVE_MARK "#move "

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && is_blank(*at))
		at++;
	return at;
}

/* Takes a number and the blanks after it, of which there must be one. */
static bool take_number(const char **at, const char *end, uint64_t *out)
{
	const char *first = *at, *next;

	if (end - first > 2 && first[0] == '0' && (first[1] | 0x20) == 'x')
		first += 2;
	*out = 0;
	for (next = first; next < end && !is_blank(*next); next++) {
		unsigned int digit = *next - '0', letter = (*next | 0x20) - 'a';

		if ((digit > 9 && letter > 5) || *out >> 60)
			return false;
		*out = *out << 4 | (digit <= 9 ? digit : letter + 10);
	}
	*at = skip_blanks(next, end);
	return next > first && next < end;
}

bool jit_map_parse_line(const char *line, size_t length, struct jit_entry *out)
{
	const char *end = line + length, *at = skip_blanks(line, end);

	while (end > at && (is_blank(end[-1]) || end[-1] == '\r'))
		end--;
	if (!take_number(&at, end, &out->start) || !take_number(&at, end, &out->size))
		return false;
	out->name = at;
	out->name_length = end - at;
	return !memchr(at, '\0', end - at);
}

void jit_map_add_entry(struct buf *map, const struct jit_entry *entry)
{
	buf_printf(map, "%" PRIx64 " %" PRIx64 " %.*s\n", entry->start, entry->size,
		   (int)entry->name_length, entry->name);
}

void jit_map_add_move(struct buf *map, uint64_t from, uint64_t to, uint64_t size)
{
	buf_printf(map, MOVE_MARK "%" PRIx64 " %" PRIx64 " %" PRIx64 "\n", from, to, size);
}

void jit_map_add_time(struct buf *map, struct jit_window window)
{
	buf_printf(map, TIME_MARK "%" PRIx64 " %" PRIx64 "\n", window.after_ns, window.by_ns);
}

void jit_map_add_birth(struct buf *map, uint64_t time_ns)
{
	buf_printf(map, BIRTH_MARK "%" PRIx64 "\n", time_ns);
}

void jit_map_add_end(struct buf *map, uint64_t time_ns)
{
	buf_printf(map, END_MARK "%" PRIx64 "\n", time_ns);
}

struct parser {
	struct jit_map *map;
	struct jit_window window;
	struct u64map names; /* by start; only if the map has moves */
	bool has_moves;
};

static void parser_deinit(struct parser *parser)
{
	u64map_deinit(&parser->names);
}

/* Without a name, it only hides what was there. */
static int add_symbol(struct parser *parser, uint64_t start, uint64_t size, const char *name)
{
	struct jit_map *map = parser->map;
	struct symbol symbol = {
		.start = start, .end = start + size, .name = name, .tag = map->arrivals.count
	};

	if (!name)
		u64map_remove(&parser->names, start);
	else if (parser->has_moves && u64map_put(&parser->names, start, (void *)name))
		return -ENOMEM;
	return vec_push(&map->arrivals,
			(struct jit_arrival){ parser->window, map->lives.count - 1 })
		       ?: symtab_add(&map->symbols, symbol);
}

static bool is_mark(struct cursor line, const char *mark, uint64_t *numbers, size_t count)
{
	const char *word = cursor_bytes(&line, strlen(mark));

	if (!word || memcmp(word, mark, strlen(mark)))
		return false;
	for (size_t i = 0; i < count; i++)
		numbers[i] = text_lines_hex(&line);
	return !line.failed;
}

static int take_mark(struct parser *parser, struct cursor line)
{
	struct jit_map *map = parser->map;
	uint64_t numbers[3];

	if (is_mark(line, TIME_MARK, numbers, 2)) {
		parser->window = (struct jit_window){ MIN(numbers[0], numbers[1]), numbers[1] };
	} else if (is_mark(line, MOVE_MARK, numbers, 3)) {
		const char *name = u64map_get(&parser->names, numbers[0]);

		return add_symbol(parser, numbers[0], numbers[2], NULL)
			       ?: add_symbol(parser, numbers[1], numbers[2], name);
	} else if (is_mark(line, END_MARK, numbers, 1)) {
		map->lives.items[map->lives.count - 1].last_ns = numbers[0];
	} else if (is_mark(line, BIRTH_MARK, numbers, 1)) {
		u64map_deinit(&parser->names);
		return vec_push(&map->lives, (struct jit_life){ numbers[0], UINT64_MAX });
	}
	return 0;
}

int jit_map_parse(const char *text, size_t size, bool has_marks, struct jit_map *out)
{
	CLEANUP(parser_deinit) struct parser parser = { .map = out };
	struct cursor in = cursor_over(text, size), line;
	int ret = vec_push(&out->lives, (struct jit_life){ 0, UINT64_MAX });

	parser.has_moves = has_marks && size && memmem(text, size, MOVE_MARK, strlen(MOVE_MARK));
	while (!ret && text_lines_next(&in, &line)) {
		struct jit_entry entry;

		if (jit_map_parse_line(line.data, line.size, &entry)) {
			const char *name =
				arena_copy(&out->symbols.names, entry.name, entry.name_length);

			ret = name ? add_symbol(&parser, entry.start, entry.size, name) : -ENOMEM;
		} else if (has_marks) {
			ret = take_mark(&parser, line);
		}
	}
	symtab_sort(&out->symbols);
	return ret;
}

void jit_map_deinit(struct jit_map *map)
{
	symtab_deinit(&map->symbols);
	vec_deinit(&map->arrivals);
	vec_deinit(&map->lives);
}

/* Names that an address may have had. */
struct choice {
	const struct symbol *symbol;
	bool is_split; /* they differ */
};

static void choice_add(struct choice *choice, const struct symbol *symbol)
{
	if (!choice->symbol)
		choice->symbol = symbol;
	else if (!symbol->name || !choice->symbol->name ||
		 strcmp(symbol->name, choice->symbol->name))
		choice->is_split = true;
}

/* Whether the time has reached `edge_ns`. The answer then holds only on that side of it. */
static bool has_reached(struct jit_answer *answer, uint64_t time_ns, uint64_t edge_ns)
{
	if (time_ns >= edge_ns)
		answer->first_ns = MAX(answer->first_ns, edge_ns);
	else
		answer->last_ns = MIN(answer->last_ns, edge_ns - 1);
	return time_ns >= edge_ns;
}

static bool is_alive(struct jit_answer *answer, uint64_t time_ns, const struct jit_life *life)
{
	return has_reached(answer, time_ns, life->first_ns) &&
	       (life->last_ns == UINT64_MAX || !has_reached(answer, time_ns, life->last_ns + 1));
}

struct jit_answer jit_map_find(const struct jit_map *map, struct jit_question question)
{
	struct symtab_walk walk = symtab_walk_at(&map->symbols, question.address);
	struct jit_answer answer = { .last_ns = UINT64_MAX };
	/* The last that had surely come, those that may have, and the first that had not. */
	const struct symbol *past = NULL, *symbol;
	struct choice present = { 0 }, future = { 0 };
	uint64_t past_ns = 0, future_ns = UINT64_MAX;

	while ((symbol = symtab_walk_next(&walk))) {
		const struct jit_arrival *arrival = &map->arrivals.items[symbol->tag];
		uint64_t by_ns = arrival->window.by_ns;

		if (!is_alive(&answer, question.time_ns, &map->lives.items[arrival->life]))
			continue;
		if (has_reached(&answer, question.time_ns, by_ns)) {
			if (!past ||
			    (COMPARE(by_ns, past_ns) ?: COMPARE(symbol->tag, past->tag)) > 0) {
				past = symbol;
				past_ns = by_ns;
			}
		} else if (has_reached(&answer, question.time_ns, arrival->window.after_ns)) {
			choice_add(&present, symbol);
		} else if (by_ns < future_ns) {
			future = (struct choice){ .symbol = symbol };
			future_ns = by_ns;
		} else if (by_ns == future_ns) {
			choice_add(&future, symbol);
		}
	}
	if (past)
		choice_add(&present, past);
	if (!present.symbol && !question.is_past_only && !walk.is_cut)
		present = future;
	if (present.symbol && present.symbol->name && !present.is_split)
		answer.symbol = present.symbol;
	return answer;
}
