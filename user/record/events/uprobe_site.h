/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where in a file a uprobe goes. The kernel writes a breakpoint wherever it is told to, in every
 * process that maps the file, so a wrong place breaks programs that are not even traced.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct uprobe_site {
	const char *path;   /* for messages */
	const char *symbol; /* or "0xFILE_OFFSET" */
	uint64_t offset;    /* from that */
	bool is_return;
	bool allows_unchecked;
};

/*
 * Gives the site's offset in the file at fd. Returns -EINVAL if a probe there would do harm, or if
 * that cannot be ruled out and the site does not allow it.
 */
int uprobe_site_locate(const struct uprobe_site *site, int fd, uint64_t *out, struct error *err);

/* Whether this CPU runs files of that EM_ machine. */
bool uprobe_site_runs_here(unsigned int machine);
