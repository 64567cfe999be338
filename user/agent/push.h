/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Delivers profiles to Pyroscope's ingest API. */
#pragma once

#include "agent/outbox.h"

/* All of it is borrowed, and all but the URL may be NULL. */
struct push_opts {
	const char *url;
	const char *token_file, *user; /* with a user, the token is its password */
	const char *ca_file;
	struct text_list headers;
};

/* Whether the text can be sent as a header, and holds no secret. */
int push_check_header(const char *text, struct error *err);

int push_new(const struct push_opts *opts, struct courier **out, struct error *err);
