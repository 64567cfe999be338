// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/top/top_draw.h"

#include <curses.h>
#include <langinfo.h>
#include <stdarg.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "output/encode/colour.h"
#include "output/top/top_text.h"

#define LEAST_COLUMNS 40
#define LEAST_LINES 9
#define LEAST_THREAD_ROWS 4
/* Narrower screens do without the bars, and then without objects and pids. */
#define COLUMNS_FOR_BARS 76
#define COLUMNS_FOR_DETAIL 60
#define BAR_WIDTH 10
#define PERCENT_WIDTH 7
#define LOAD_WIDTH 11
#define ID_WIDTH 8
#define REST (-1)

enum hue {
	HUE_RED = 1,
	HUE_GREEN,
	HUE_YELLOW,
	HUE_CYAN,
	HUE_MAGENTA,
};

/* Where the next cell of a line goes. A line that is one solid bar overrides its cells' styles. */
struct pen {
	int y, x;
	attr_t bar;
};

void top_draw_init(void)
{
	static const short colours[] = { [HUE_RED] = COLOR_RED,
					 [HUE_GREEN] = COLOR_GREEN,
					 [HUE_YELLOW] = COLOR_YELLOW,
					 [HUE_CYAN] = COLOR_CYAN,
					 [HUE_MAGENTA] = COLOR_MAGENTA };

	if (!colour_suits(STDOUT_FILENO) || start_color() == ERR || use_default_colors() == ERR)
		return;
	for (size_t hue = HUE_RED; hue < ARRAY_SIZE(colours); hue++)
		init_pair(hue, colours[hue], -1);
}

static attr_t hue(enum hue hue)
{
	return COLOR_PAIRS > 0 ? COLOR_PAIR(hue) : A_NORMAL;
}

static bool speaks_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/*
 * Spells the character at text harmlessly. Returns its length there, and its width on the screen.
 */
static size_t spell(const char *text, bool is_first, char out[8], int *width)
{
	size_t length = text_printable_length(text);
	wchar_t wide;

	*width = length == 1;
	if (length > 1 && speaks_utf8() &&
	    mbrtowc(&wide, text, length, &(mbstate_t){ 0 }) == length)
		*width = wcwidth(wide);
	else if (length != 1)
		*width = -1;
	/* A mark with nothing to combine with would join the cell before. */
	if (*width < 0 || (!*width && is_first)) {
		*width = snprintf(out, 8, "\\x%02x", (unsigned char)*text);
		return 1;
	}
	snprintf(out, 8, "%.*s", (int)length, text);
	return length;
}

static int width_of(const char *text)
{
	char spelled[8];
	int all = 0, width;

	for (const char *at = text; *at; all += width)
		at += spell(at, at == text, spelled, &width);
	return all;
}

static struct pen start_line(int y, attr_t bar)
{
	mvhline(y, 0, ' ' | bar, COLS);
	return (struct pen){ y, 1, bar };
}

/*
 * Untrusted text in a cell of this width, or of the REST of the line. What is cut ends in a tilde.
 */
static void put(struct pen *pen, int width, attr_t style, const char *text)
{
	int room = COLS - 1 - pen->x, used = 0, step;
	bool is_cut;

	width = width == REST ? room : MIN(width, room);
	if (width <= 0)
		return;
	is_cut = width_of(text) > width;
	attrset(pen->bar ? pen->bar | (style & (A_BOLD | A_UNDERLINE)) : style);
	move(pen->y, pen->x);
	for (const char *at = text; *at; used += step) {
		char spelled[8];

		at += spell(at, at == text, spelled, &step);
		if (used + step > width - is_cut)
			break;
		addstr(spelled);
	}
	if (is_cut)
		addch('~');
	attrset(A_NORMAL);
	pen->x += width;
}

static void put_words(struct pen *pen, attr_t style, const char *text)
{
	put(pen, width_of(text), style, text);
}

PRINTF_LIKE(4)
static void put_right(struct pen *pen, int width, attr_t style, const char *format, ...)
{
	va_list args;
	char text[64];

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen->x += MAX(width - (int)strlen(text), 0);
	put(pen, MIN(width, (int)strlen(text)), style, text);
}

static void put_percent(struct pen *pen, double percent)
{
	put_right(pen, PERCENT_WIDTH,
		  percent >= 20	   ? A_BOLD
		  : percent < 0.05 ? A_DIM
				   : A_NORMAL,
		  "%.1f%%", percent);
}

static void put_bar(struct pen *pen, double percent)
{
	static const char *const eighths[] = { "",	 "\u258f", "\u258e", "\u258d", "\u258c",
					       "\u258b", "\u258a", "\u2589", "\u2588" };
	char bar[4 * BAR_WIDTH] = "", *end = bar;

	if (COLS < COLUMNS_FOR_BARS)
		return;
	for (int left = MIN(percent, 100) * BAR_WIDTH * 8 / 100; left > 0; left -= 8)
		if (speaks_utf8())
			end = stpcpy(end, eighths[MIN(left, 8)]);
		else if (left >= 4)
			end = stpcpy(end, "#");
	pen->x++;
	put(pen, BAR_WIDTH, hue(percent >= 20 ? HUE_RED : HUE_YELLOW), bar);
}

static const struct attr_entry *event_of(const struct top_view *view)
{
	return view->events->entries.items[view->query.event];
}

static int object_width(void)
{
	return COLS < COLUMNS_FOR_DETAIL ? 0 : MIN(COLS / 4 - 2, 28);
}

static attr_t sorted_if(bool is_the_order)
{
	return is_the_order ? A_BOLD | A_UNDERLINE : A_NORMAL;
}

static void draw_function_titles(const struct top_view *view, struct pen *pen)
{
	enum top_function_order order = view->query.function_order;

	put_right(pen, PERCENT_WIDTH, sorted_if(order == TOP_BY_SELF), "SELF");
	put_bar(pen, 0);
	put_right(pen, PERCENT_WIDTH, sorted_if(order == TOP_BY_TOTAL), "TOTAL");
	pen->x += 2;
	put(pen, object_width(), sorted_if(order == TOP_BY_OBJECT), "OBJECT");
	pen->x += !!object_width();
	put(pen, REST, sorted_if(order == TOP_BY_FUNCTION), "FUNCTION");
}

static void draw_function(const struct top_view *view, size_t index, struct pen *pen)
{
	const struct top_function_row *row = view->table.functions.items[index];
	double self = units_percent(row->self, view->table.function_weight);
	attr_t style = row->kind == CODE_KERNEL		 ? hue(HUE_CYAN)
		       : row->kind == CODE_JIT		 ? hue(HUE_GREEN)
		       : code_kind_is_runtime(row->kind) ? hue(HUE_MAGENTA)
							 : A_NORMAL;

	put_percent(pen, self);
	put_bar(pen, self);
	put_percent(pen, units_percent(row->total, view->table.function_weight));
	pen->x += 2;
	put(pen, object_width(), A_DIM, row->object);
	pen->x += !!object_width();
	put(pen, REST, style, row->name);
}

static void draw_thread_titles(const struct top_view *view, struct pen *pen)
{
	enum top_thread_order order = view->query.thread_order;

	put_right(pen, PERCENT_WIDTH, sorted_if(order == TOP_BY_SHARE), "SHARE");
	put_bar(pen, 0);
	if (COLS >= COLUMNS_FOR_DETAIL) {
		put_right(pen, LOAD_WIDTH, A_NORMAL, "%s", top_load_title(event_of(view)));
		put_right(pen, ID_WIDTH, A_NORMAL, "PID");
	}
	put_right(pen, ID_WIDTH, sorted_if(order == TOP_BY_TID), "TID");
	pen->x += 2;
	put(pen, strlen("ended "), sorted_if(order == TOP_BY_AGE), "STATE");
	put(pen, REST, sorted_if(order == TOP_BY_COMM), "THREAD");
}

static void draw_thread(const struct top_view *view, size_t index, struct pen *pen)
{
	const struct top_thread_row *row = view->table.threads.items[index];
	double share = units_percent(row->weight, view->table.weight);
	attr_t style = row->thread.id == view->query.thread ? A_BOLD
		       : row->thread.end_ns		    ? A_DIM
							    : A_NORMAL;

	if (row->thread.id == view->query.thread)
		mvaddch(pen->y, 0, '>' | A_BOLD | pen->bar);
	put_percent(pen, share);
	put_bar(pen, share);
	if (COLS >= COLUMNS_FOR_DETAIL) {
		put_right(pen, LOAD_WIDTH, style, "%s",
			  top_load(event_of(view), row->weight, view->table.span_ns).text);
		put_right(pen, ID_WIDTH, style, "%u", row->thread.pid);
	}
	put_right(pen, ID_WIDTH, style, "%u", row->thread.tid);
	pen->x += 2;
	put(pen, strlen("ended "), row->thread.end_ns ? A_DIM : hue(HUE_GREEN),
	    top_thread_state(row));
	put(pen, MAX(width_of(row->thread.comm), COMM_SIZE) + 1, style, row->thread.comm);
	put(pen, REST, A_DIM, row->thread.command);
}

static void draw_caption(const struct top_view *view, enum top_pane_id id, int y)
{
	static const char *const orders[][4] = { { "self", "total", "name", "object" },
						 { "share", "newest", "tid", "name" } };
	const char *filter = top_view_filter(view, id);
	struct pen pen = { y, 2, A_NORMAL };
	AUTO_BUF text = { 0 };

	mvhline(y, 0, ACS_HLINE | A_DIM, COLS);
	buf_printf(&text, " %s %s%s", units_count(top_view_rows(view, id)).text,
		   id == TOP_FUNCTIONS ? "function" : "thread",
		   units_plural(top_view_rows(view, id)));
	if (id == TOP_FUNCTIONS && view->query.thread)
		buf_printf(&text, " of %s (%u)", view->picked.comm, view->picked.tid);
	if (*filter)
		buf_printf(&text, " matching \"%s\"", filter);
	buf_printf(&text, ", by %s",
		   orders[id][id == TOP_FUNCTIONS ? (int)view->query.function_order
						  : (int)view->query.thread_order]);
	if (view->table.is_partial && (id == TOP_THREADS || view->query.thread))
		buf_add_text(&text, "; too many to count all");
	buf_add_text(&text, " ");
	put_words(&pen, view->focus == id ? A_BOLD : A_NORMAL, buf_text(&text));
}

static const char *why_empty(const struct top_view *view, enum top_pane_id id)
{
	if (!view->slice_count)
		return "waiting for the first interval";
	if (*top_view_filter(view, id))
		return "nothing matches; Esc clears the filter";
	return id == TOP_FUNCTIONS ? "no samples" : "no threads";
}

/* height counts the rows, which come after a caption and the titles. */
static void draw_pane(struct top_view *view, enum top_pane_id id, int y, size_t height)
{
	struct top_pane *pane = &view->panes[id];
	size_t rows = top_view_rows(view, id);
	struct pen pen = start_line(y + 1, A_NORMAL);

	pane->height = height;
	pane->first = MIN(MIN(pane->first, pane->cursor), rows - MIN(rows, height));
	if (pane->cursor >= pane->first + height)
		pane->first = pane->cursor + 1 - height;
	draw_caption(view, id, y);
	(id == TOP_FUNCTIONS ? draw_function_titles : draw_thread_titles)(view, &pen);
	for (size_t i = pane->first; i < MIN(rows, pane->first + height); i++) {
		pen = start_line(pen.y + 1,
				 view->focus == id && i == pane->cursor ? A_REVERSE : A_NORMAL);
		(id == TOP_FUNCTIONS ? draw_function : draw_thread)(view, i, &pen);
	}
	if (rows)
		return;
	pen = start_line(y + 2, A_NORMAL);
	pen.x += 2;
	put(&pen, REST, A_DIM, why_empty(view, id));
}

static void draw_heading(const struct top_view *view, const struct top_status *status)
{
	struct pen pen = start_line(0, A_REVERSE);
	AUTO_BUF right = { 0 };
	AUTO_BUF totals = { 0 };

	buf_printf(&right, "%s%s", view->is_paused ? "PAUSED  " : "", event_of(view)->name);
	if (view->slice_count)
		buf_printf(&right, ", last %.3g s", (double)view->table.span_ns / NS_PER_SEC);
	put_words(&pen, A_BOLD, "hytrace top  ");
	put(&pen, MAX(COLS - pen.x - width_of(buf_text(&right)) - 3, 0), A_NORMAL, status->target);
	pen.x = MAX(pen.x, COLS - 1 - width_of(buf_text(&right)));
	put(&pen, REST, view->is_paused ? A_BOLD : A_NORMAL, buf_text(&right));

	pen = start_line(1, A_NORMAL);
	if (status->lost) {
		put_words(&pen, hue(HUE_RED) | A_BOLD, units_count(status->lost).text);
		put_words(&pen, hue(HUE_RED) | A_BOLD, " lost so far; ");
	}
	top_describe_totals(&view->table, event_of(view), &totals);
	put(&pen, REST, A_NORMAL, buf_text(&totals));
}

static void draw_keys(const struct top_view *view)
{
	const char *const keys[][2] = {
		{ "q", "quit" },
		{ "?", "help" },
		{ "Tab", "pane" },
		{ "Enter", "pick thread" },
		{ "s", "sort" },
		{ "/", "filter" },
		{ "p", view->is_paused ? "resume" : "pause" },
		{ "Esc", "all" },
		{ "e", "event" },
	};
	struct pen pen = start_line(LINES - 1, A_NORMAL);

	if (view->is_typing) {
		put_words(&pen, A_BOLD,
			  view->focus == TOP_FUNCTIONS ? "filter functions: " : "filter threads: ");
		put_words(&pen, A_NORMAL, top_view_filter(view, view->focus));
		put_words(&pen, A_REVERSE, " ");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys) - (view->events->entries.count == 1); i++) {
		if (pen.x + (int)(strlen(keys[i][0]) + strlen(keys[i][1])) + 1 >= COLS)
			break;
		put_words(&pen, A_BOLD, keys[i][0]);
		pen.x++;
		put_words(&pen, A_NORMAL, keys[i][1]);
		pen.x += 2;
	}
}

static void draw_help(void)
{
	static const char *const lines[][2] = {
		{ "Tab", "go to the other pane" },
		{ "Up Down j k", "move; also PgUp, PgDn, Home and End" },
		{ "Enter", "show only this thread's functions, or all again" },
		{ "s", "sort this pane by its next column" },
		{ "/", "filter this pane; Enter keeps the filter" },
		{ "Esc", "clear the filters and the picked thread" },
		{ "e", "show the next event" },
		{ "p Space", "pause or resume; the other keys still work" },
		{ "q", "quit" },
		{ "", "" },
		{ "SELF", "sampled in the function itself" },
		{ "TOTAL", "anywhere on the stack" },
		{ "SHARE", "of all samples of the event" },
		{ "CPU", "100% is one CPU" },
		{ "", "" },
		{ "Any key", "go back" },
	};

	for (int i = 0; i < MIN((int)ARRAY_SIZE(lines), LINES - 3); i++) {
		struct pen pen = { i + 3, 2, A_NORMAL };

		put(&pen, 14, A_BOLD, lines[i][0]);
		put(&pen, REST, A_NORMAL, lines[i][1]);
	}
}

static void draw_body(struct top_view *view, const struct top_status *status)
{
	bool warns = *status->warning;
	/* The heading, and the caption and titles of each pane, take two lines each. */
	size_t rows = LINES - 7 - (warns && LINES > LEAST_LINES);
	/* It grows with the threads but does not shrink, which keeps the screen still. */
	size_t wanted = MAX(view->panes[TOP_THREADS].height,
			    MAX(top_view_rows(view, TOP_THREADS), LEAST_THREAD_ROWS));
	size_t thread_rows = MIN(wanted, MAX(rows * 2 / 5, 1));

	draw_pane(view, TOP_FUNCTIONS, 2, rows - thread_rows);
	draw_pane(view, TOP_THREADS, 4 + rows - thread_rows, thread_rows);
	if (warns && LINES > LEAST_LINES)
		put(&(struct pen){ LINES - 2, 1, A_NORMAL }, REST, hue(HUE_YELLOW),
		    status->warning);
	draw_keys(view);
}

void top_draw(struct top_view *view, const struct top_status *status)
{
	erase();
	if (COLS < LEAST_COLUMNS || LINES < LEAST_LINES) {
		put(&(struct pen){ 0 }, REST, A_NORMAL, "too small; q quits");
	} else {
		draw_heading(view, status);
		if (view->shows_help)
			draw_help();
		else
			draw_body(view, status);
	}
	refresh();
}
