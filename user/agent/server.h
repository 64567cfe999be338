/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serves profiles on request, metrics and a health check, over HTTP. */
#pragma once

#include "agent/metrics.h"

/* All of it is borrowed. */
struct server_opts {
	const char *address;
	const char *token_file; /* may be NULL */
	bool is_open;		/* other machines need no token */
	bool has_waits;
	const struct metric_sources *sources;
};

struct server;

/* It binds the address at once, and answers only after server_start(). */
int server_new(const struct server_opts *opts, struct server **out, struct error *err);
int server_start(struct server *server, struct error *err);
/* Finish the collector first, or this waits for the profiles that are under way. */
void server_free(struct server *server);
