// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/libarchive.h"

#include "base/library.h"

#define LIBRARY "libarchive.so.13"

__attribute__((weak)) struct libarchive libarchive;

int libarchive_load(struct error *err)
{
#define NAME(name) "archive_" #name,
	static const char *const names[] = { LIBARCHIVE_FUNCTIONS(NAME) NULL };
	int ret = library_load(LIBRARY, names, &libarchive);

	if (!ret)
		return 0;
	ret = error_set(err, ret, "cannot read or write a pack: " LIBRARY " is missing");
	error_hint(err, "install it; Debian's package is libarchive13");
	return ret;
}
