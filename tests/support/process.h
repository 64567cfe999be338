/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between test.c and process.c. */
#pragma once

/* Kills the process groups that the test started, and forgets them. */
void process_end_all(void);
