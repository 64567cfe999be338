/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the screen of `top` shows, and how keys change that. One thread at a time. */
#pragma once

#include "analysis/aggregate/top_table.h"

/* The screen adds up this many of the latest slices. */
#define TOP_WINDOW 5

enum top_pane_id {
	TOP_FUNCTIONS,
	TOP_THREADS,
	TOP_PANES
};

struct top_pane {
	size_t cursor, first; /* rows of its table */
	size_t height;	      /* set by whoever draws it */
};

/* Zero-initialized but for events, it is empty. */
struct top_view {
	const struct attr_table *events;
	struct top_slice *slices[TOP_WINDOW]; /* oldest first */
	size_t slice_count;
	struct top_query query;
	struct top_table table;
	struct top_thread picked; /* if query.thread is set */
	struct top_pane panes[TOP_PANES];
	enum top_pane_id focus;
	uint64_t followed; /* the thread that the cursor stays on; 0 if it stays on the first row */
	bool is_paused, has_gap, is_typing, shows_help, wants_to_quit;
};

void top_view_deinit(struct top_view *view);

/* Takes the slice. Both return 0 or -ENOMEM. */
int top_view_add(struct top_view *view, struct top_slice *slice);
/* key is as getch() gives it. */
int top_view_press(struct top_view *view, int key);

size_t top_view_rows(const struct top_view *view, enum top_pane_id pane);
const char *top_view_filter(const struct top_view *view, enum top_pane_id pane);
