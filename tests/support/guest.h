/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For tests that change the whole machine, and so run only inside tests/vm/run. */
#pragma once

#include "support/puppet.h"

/* As TEST, but fails on any other machine, and afterwards undoes guest_set. */
#define GUEST_TEST(function) cmocka_unit_test_setup_teardown(function, guest_setup, guest_teardown)
int guest_setup(void **state);
int guest_teardown(void **state);

/* Writes a number to a file in /proc/sys or /sys. */
void guest_set(const char *path, long value);

/* Keeps a thread, and those that it starts, on one CPU. */
void guest_pin(pid_t tid, int cpu);

/* Burns in several turns, since an emulated CPU can miss all the ticks of one. */
void guest_burn(const struct puppet *puppet);

/* The folded stacks of the recording in the default place. */
char *guest_folded(const char *flags);
/* The total weight of the folded stacks that contain text. */
long guest_weight(const char *folded, const char *text);
