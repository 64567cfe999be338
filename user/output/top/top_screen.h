/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The terminal of `top`, on stdin and stdout. While it is open, what goes to a terminal on stderr
 * is held back, and shown when it closes. There is one at most, used by one thread.
 */
#pragma once

#include "output/top/top_view.h"

struct top_screen;

/* Whether both are a terminal that can be drawn on, with this process in its foreground. */
bool top_screen_is_possible(void);

/* Call it before any thread starts, so that resizes and suspensions reach only the caller. */
void top_screen_reserve_signals(void);

/* Returns 0 or a negative errno. */
int top_screen_new(struct top_screen **out);
/* Gives the terminal back as it was. */
void top_screen_free(struct top_screen *screen);
DEFINE_AUTO(top_screen)

/* Applies the keys that wait, and draws if they, or has_news, call for it. Returns 0 or -ENOMEM. */
int top_screen_update(struct top_screen *screen, struct top_view *view, const char *target,
		      uint64_t lost, bool has_news);
