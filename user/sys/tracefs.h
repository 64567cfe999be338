/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's catalogue of tracepoints. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/*
 * Returns an fd of tracefs's root. Where it is not mounted, this is a private mount that is
 * attached nowhere and ends with the fd.
 */
int tracefs_open(struct error *err);

struct tracefs_names {
	VEC(char *) names; /* "system:event", sorted */
};

/* The tracepoints that match two globs. */
int tracefs_list(int tracefs_fd, const char *system_glob, const char *event_glob,
		 struct tracefs_names *out);
void tracefs_names_deinit(struct tracefs_names *names);
