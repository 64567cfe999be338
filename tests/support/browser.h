/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Headless Chromium, driven through its debugging pipe with real input events. Any failure, console
 * message, exception, dialog or request for another file fails the test.
 */
#pragma once

#include "support/test.h"

struct browser;

/* $CHROMIUM, or `chromium` on PATH. It ends with the test. */
struct browser *browser_start(void);
/* Opens a file of the test's directory, and waits until its root has the class "ready". */
void browser_open(struct browser *browser, const char *file);

/* The value of a JavaScript expression, as text, once the page has been drawn. */
char *browser_eval(struct browser *browser, const char *format, ...) PRINTF_LIKE(2);
char *browser_text(struct browser *browser, const char *selector);

struct point {
	double x, y;
};

/* The middle of the element that a JavaScript expression gives. */
struct point browser_find(struct browser *browser, const char *expression);

enum browser_modifier {
	BROWSER_CTRL = 2,
	BROWSER_SHIFT = 8
};

void browser_hover(struct browser *browser, struct point at);
void browser_click(struct browser *browser, struct point at, int modifiers);
void browser_double_click(struct browser *browser, struct point at);
void browser_drag(struct browser *browser, struct point from, struct point to);
void browser_click_on(struct browser *browser, const char *selector);
/* Clicks on a field, and types. */
void browser_type(struct browser *browser, const char *selector, const char *text);
/* Narrows the window, and asks for a dark theme. */
void browser_become_phone(struct browser *browser, int width);
/* By its name and its key code, as "Escape" and 27. */
void browser_press(struct browser *browser, const char *key, int code);
