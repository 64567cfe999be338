// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"

#define FILE_SIZE_LIMIT (256 * MIB)

int procfs_read(pid_t tid, const char *name, struct buf *out)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return io_read_file(AT_FDCWD, path, FILE_SIZE_LIMIT, out);
}

const char *procfs_status_value(const char *status, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = status; *line; line += !!*line) {
		if (!strncmp(line, key, length) && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " \t");
		line = strchrnul(line, '\n');
	}
	return NULL;
}

bool procfs_is_ours(void)
{
	AUTO_BUF status = { 0 };
	const char *ids;

	if (io_read_file(AT_FDCWD, "/proc/self/status", MIB, &status))
		return false;
	/* One id for each namespace from the mount's down to ours. */
	ids = procfs_status_value(buf_text(&status), "NSpid");
	return !ids || ids[strcspn(ids, "\t\n")] != '\t';
}

bool procfs_next_map(char **text, struct procfs_map *out)
{
	while (*text && **text) {
		char *line = strsep(text, "\n"), access[5] = { 0 };
		int path_at = 0;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &out->start, &out->end, access, &out->offset, &out->major, &out->minor,
			   &out->inode, &path_at) != 7 ||
		    !path_at || out->end <= out->start)
			continue;
		out->prot = (access[0] == 'r' ? PROT_READ : 0) |
			    (access[1] == 'w' ? PROT_WRITE : 0) |
			    (access[2] == 'x' ? PROT_EXEC : 0);
		out->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
		out->path = line + path_at;
		return true;
	}
	return false;
}
