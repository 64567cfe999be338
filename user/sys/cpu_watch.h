/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hearing of CPUs that come online. A CPU's perf events do not outlast its going offline. */
#pragma once

/* Returns an fd that polls readable when there may be news, or a negative errno. */
int cpu_watch_open(void);

/* The next CPU that has come online, or -1. */
int cpu_watch_next(int fd);
