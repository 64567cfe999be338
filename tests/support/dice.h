/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Random choices for property tests. The seed is printed, and $SEED repeats a run's choices. */
#pragma once

#include "support/test.h"

/* As TEST, and starts the dice afresh, so that one test can be repeated alone. */
#define SEEDED_TEST(function) cmocka_unit_test_setup_teardown(function, dice_setup, test_teardown)
int dice_setup(void **state);

/* From 0 to sides - 1. */
uint64_t dice(uint64_t sides);
/* From 1 to about most, with each order of magnitude as likely as another. */
uint64_t dice_size(uint64_t most);
#define DICE_PICK(array) ((array)[dice(ARRAY_SIZE(array))])
