/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files from the servers in $DEBUGINFOD_URLS. libdebuginfod is loaded on first use, since it brings
 * an HTTP stack that no other run should pay for or need. One thread at a time.
 */
#pragma once

#include "base/error.h"
#include "symbols/build_id.h"

enum debuginfod_kind {
	DEBUGINFOD_EXECUTABLE,
	DEBUGINFOD_DEBUG_FILE,
};

/* Fails if no server is named or the library is missing. */
int debuginfod_check(struct error *err);

/* *path, which the caller frees, is in libdebuginfod's cache. */
int debuginfod_fetch(const struct build_id *id, enum debuginfod_kind kind, char **path);
