/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The socket of --listen. */
#pragma once

#include <netdb.h>
#include <stdbool.h>

#include "base/error.h"

struct listener {
	int fd;
	bool is_loopback;
	char address[NI_MAXHOST + NI_MAXSERV + 4]; /* as in a URL, with the port that it got */
};

/*
 * For PORT, :PORT, HOST:PORT or [IPV6]:PORT; without a host it is on loopback. Unless it
 * may_be_open, any other address is refused.
 */
int listener_open(const char *text, bool may_be_open, struct listener *out, struct error *err);
