/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Libraries that are loaded on first use, since linking them would slow every command's start. */
#pragma once

/*
 * Fills `functions`, a struct of as many pointers, unless it is filled already. The names end with
 * NULL. Returns 0 or -ELIBACC.
 */
int library_load(const char *file, const char *const *names, void *functions);
