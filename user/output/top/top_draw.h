/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Draws `top` on a screen that curses has set up. */
#pragma once

#include "output/top/top_view.h"

/* What the view does not know. The texts are untrusted. */
struct top_status {
	const char *target;
	const char *warning; /* the latest; "" if there is none */
	uint64_t lost;
};

/* Call it once, after curses has started. */
void top_draw_init(void);
/* Also fits the view's panes to the screen. */
void top_draw(struct top_view *view, const struct top_status *status);
