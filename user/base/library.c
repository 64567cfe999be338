// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int library_load(const char *file, const char *const *names, void *functions)
{
	void *library, *first;

	memcpy(&first, functions, sizeof(first));
	if (first)
		return 0;
	library = dlopen(file, RTLD_NOW);
	for (const char *const *name = names; *name; name++)
		if (!library || !dlsym(library, *name))
			return -ELIBACC;
	for (size_t i = 0; names[i]; i++) {
		void *function = dlsym(library, names[i]);

		memcpy((char *)functions + i * sizeof(function), &function, sizeof(function));
	}
	return 0;
}
