// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

typedef void *begin_fn(void);
typedef void end_fn(void *client);
typedef int find_fn(void *client, const unsigned char *id, int size, char **path);

/* It stays loaded: its HTTP library cannot be unloaded safely. */
static void *lookup(const char *name)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE), *symbol;

	if (!library)
		return NULL;
	symbol = dlsym(library, name);
	dlclose(library);
	return symbol;
}

int debuginfod_check(struct error *err)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	int ret = 0;

	if (!urls || !*urls) {
		ret = error_set(err, -EINVAL, "cannot use debuginfod: no server is named");
		error_hint(err, "set DEBUGINFOD_URLS to the address of one");
	} else if (!lookup("debuginfod_begin")) {
		ret = error_set(err, -ENOENT, "cannot use debuginfod: " LIBRARY " is missing");
		error_hint(err, "install it; Debian's package is libdebuginfod1");
	}
	return ret;
}

int debuginfod_fetch(const struct build_id *id, enum debuginfod_kind kind, char **path)
{
	find_fn *find = lookup(kind == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
							     : "debuginfod_find_debuginfo");
	begin_fn *begin = lookup("debuginfod_begin");
	end_fn *end = lookup("debuginfod_end");
	void *client = find && begin && end ? begin() : NULL;
	int fd;

	if (!client)
		return -ENOSYS;
	fd = find(client, id->bytes, id->size, path);
	end(client);
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}
