// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debuginfod.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/library.h"

#define LIBRARY "libdebuginfod.so.1"

typedef int find_fn(void *client, const unsigned char *id, int size, char **path);

static struct {
	void *(*begin)(void);
	void (*end)(void *client);
	find_fn *find_executable, *find_debuginfo;
} library;

static int load(void)
{
	static const char *const names[] = { "debuginfod_begin", "debuginfod_end",
					     "debuginfod_find_executable",
					     "debuginfod_find_debuginfo", NULL };

	return library_load(LIBRARY, names, &library);
}

int debuginfod_check(struct error *err)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	int ret = 0;

	if (!urls || !*urls) {
		ret = error_set(err, -EINVAL, "cannot use debuginfod: no server is named");
		error_hint(err, "set DEBUGINFOD_URLS to the address of one");
	} else if (load()) {
		ret = error_set(err, -ENOENT, "cannot use debuginfod: " LIBRARY " is missing");
		error_hint(err, "install it; Debian's package is libdebuginfod1");
	}
	return ret;
}

int debuginfod_fetch(const struct build_id *id, enum debuginfod_kind kind, char **path)
{
	void *client = load() ? NULL : library.begin();
	int fd;

	if (!client)
		return -ENOSYS;
	fd = (kind == DEBUGINFOD_EXECUTABLE ? library.find_executable : library.find_debuginfo)(
		client, id->bytes, id->size, path);
	library.end(client);
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}
