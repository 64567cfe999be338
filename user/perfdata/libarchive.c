// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/libarchive.h"

#include <dlfcn.h>
#include <stdbool.h>

#define LIBRARY "libarchive.so.13"

__attribute__((weak)) struct libarchive libarchive;

int libarchive_load(struct error *err)
{
	struct libarchive found;
	bool is_whole = true;
	void *library;
	int ret;

	if (libarchive.read_new)
		return 0;
	library = dlopen(LIBRARY, RTLD_NOW);
#define FIND(name) is_whole &= !!(found.name = library ? dlsym(library, "archive_" #name) : NULL);
	LIBARCHIVE_FUNCTIONS(FIND)
	if (is_whole) {
		libarchive = found;
		return 0;
	}
	ret = error_set(err, -ELIBACC, "cannot read or write a pack: " LIBRARY " is missing");
	error_hint(err, "install it; Debian's package is libarchive13");
	return ret;
}
