// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/top/top_view.h"

#include <curses.h>

#include "output/top/top_text.h"

#define KEY_ESCAPE 27
#define KEY_RUBOUT 127
#define CONTROL(letter) ((letter)&31)

static void drop_slices(struct top_view *view, size_t count)
{
	for (size_t i = 0; i < count; i++)
		top_slice_free(view->slices[i]);
	view->slice_count -= count;
	memmove(view->slices, view->slices + count, view->slice_count * sizeof(*view->slices));
}

void top_view_deinit(struct top_view *view)
{
	drop_slices(view, view->slice_count);
	top_table_deinit(&view->table);
}

size_t top_view_rows(const struct top_view *view, enum top_pane_id pane)
{
	return pane == TOP_FUNCTIONS ? view->table.functions.count : view->table.threads.count;
}

const char *top_view_filter(const struct top_view *view, enum top_pane_id pane)
{
	return pane == TOP_FUNCTIONS ? view->query.function_filter : view->query.thread_filter;
}

static int rebuild(struct top_view *view)
{
	int ret = top_table_build(view->slices, view->slice_count, &view->query, &view->table);

	for (size_t i = 0; i < view->table.threads.count; i++) {
		const struct top_thread *thread = &view->table.threads.items[i]->thread;

		if (thread->id == view->followed)
			view->panes[TOP_THREADS].cursor = i;
		if (thread->id == view->query.thread)
			view->picked = *thread;
	}
	for (enum top_pane_id pane = 0; pane < TOP_PANES; pane++)
		view->panes[pane].cursor =
			MIN(view->panes[pane].cursor, MAX(top_view_rows(view, pane), 1) - 1);
	return ret;
}

int top_view_add(struct top_view *view, struct top_slice *slice)
{
	if (view->is_paused) {
		view->has_gap = true;
		top_slice_free(slice);
		return 0;
	}
	drop_slices(view, view->has_gap ? view->slice_count : view->slice_count == TOP_WINDOW);
	view->has_gap = false;
	view->slices[view->slice_count++] = slice;
	return rebuild(view);
}

static void move_cursor(struct top_view *view, long steps)
{
	struct top_pane *pane = &view->panes[view->focus];
	long rows = top_view_rows(view, view->focus);

	if (!rows)
		return;
	pane->cursor = MAX(MIN((long)pane->cursor + steps, rows - 1), 0);
	if (view->focus == TOP_THREADS)
		view->followed = view->table.threads.items[pane->cursor]->thread.id;
}

static void rewind_pane(struct top_view *view, enum top_pane_id pane)
{
	view->panes[pane].cursor = 0;
	if (pane == TOP_THREADS)
		view->followed = 0;
}

static void type_key(struct top_view *view, int key)
{
	char *filter = (char *)top_view_filter(view, view->focus);
	size_t length = strlen(filter);

	view->is_typing = key != '\n' && key != KEY_ENTER && key != KEY_ESCAPE;
	if (key == KEY_ESCAPE || key == CONTROL('u')) {
		length = 0;
	} else if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == '\b') {
		while (length && (filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < TOP_FILTER_SIZE) {
		filter[length++] = key;
	}
	filter[length] = '\0';
	rewind_pane(view, view->focus);
}

/* From the functions, the first press only goes to the threads. */
static void pick_thread(struct top_view *view)
{
	bool was_there = view->focus == TOP_THREADS;

	view->focus = TOP_THREADS;
	move_cursor(view, 0);
	if (!was_there || !view->table.threads.count)
		return;
	view->query.thread = view->query.thread == view->followed ? 0 : view->followed;
	rewind_pane(view, TOP_FUNCTIONS);
}

static void next_order(struct top_view *view)
{
	if (view->focus == TOP_FUNCTIONS)
		view->query.function_order = (view->query.function_order + 1) % TOP_FUNCTION_ORDERS;
	else
		view->query.thread_order = (view->query.thread_order + 1) % TOP_THREAD_ORDERS;
	rewind_pane(view, view->focus);
}

static void next_event(struct top_view *view)
{
	size_t count = view->events->entries.count;

	for (size_t i = 0; i < count; i++) {
		view->query.event = (view->query.event + 1) % count;
		if (top_shows_event(view->events->entries.items[view->query.event]))
			break;
	}
}

/* Returns whether it was a key that moves the cursor. */
static bool move_by_key(struct top_view *view, int key)
{
	long page = MAX(view->panes[view->focus].height, 1), all = top_view_rows(view, view->focus);
	const struct {
		int key, letter;
		long steps;
	} moves[] = {
		{ KEY_UP, 'k', -1 },
		{ KEY_DOWN, 'j', 1 },
		{ KEY_PPAGE, CONTROL('b'), -page },
		{ KEY_NPAGE, CONTROL('f'), page },
		{ KEY_HOME, 'g', -all },
		{ KEY_END, 'G', all },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (key == moves[i].key || key == moves[i].letter) {
			move_cursor(view, moves[i].steps);
			return true;
		}
	}
	return false;
}

static void obey(struct top_view *view, int key)
{
	switch (key) {
	case 'q':
		view->wants_to_quit = true;
		break;
	case '\t':
	case KEY_BTAB:
		view->focus = !view->focus;
		break;
	case '\n':
	case KEY_ENTER:
		pick_thread(view);
		break;
	case KEY_ESCAPE:
		view->query.thread = 0;
		view->query.function_filter[0] = view->query.thread_filter[0] = '\0';
		break;
	case 's':
		next_order(view);
		break;
	case '/':
		view->is_typing = true;
		break;
	case 'e':
		next_event(view);
		break;
	case 'p':
	case ' ':
		view->is_paused = !view->is_paused;
		break;
	default:
		view->shows_help = key == '?' || key == 'h';
	}
}

int top_view_press(struct top_view *view, int key)
{
	if (view->shows_help)
		view->shows_help = false;
	else if (view->is_typing)
		type_key(view, key);
	else if (move_by_key(view, key))
		return 0;
	else
		obey(view, key);
	return rebuild(view);
}
