// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/source_text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

#define LARGEST_SOURCE (64 * MIB)

void source_text_deinit(struct source_text *text)
{
	buf_deinit(&text->path);
	buf_deinit(&text->content);
	vec_deinit(&text->starts);
}

/* A file of /proc or /sys has no size, and is nobody's source. */
static bool try_path(const char *dir, const char *path, struct source_text *out)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	out->path.size = out->content.size = 0;
	buf_printf(&out->path, "%s%s%s", dir, *dir && *path != '/' ? "/" : "", path);
	fd = io_open_regular(AT_FDCWD, buf_text(&out->path));
	if (fd < 0 || fstat(fd, &status) || !status.st_size ||
	    io_read_fd(fd, LARGEST_SOURCE, &out->content))
		return false;
	out->changed_ns = clock_timespec_ns(status.st_mtim);
	return true;
}

static bool look_for(const struct source_search *search, const char *path, struct source_text *out)
{
	for (const char *rest = path; *rest; rest = strchrnul(rest + 1, '/'))
		vec_for_each(dir, &search->dirs)
			if (try_path(*dir, rest, out))
				return true;
	return (search->symfs && try_path(search->symfs, path, out)) ||
	       (!search->is_foreign && try_path("", path, out));
}

int source_text_find(const struct source_search *search, const char *path, struct source_text *out)
{
	const char *data;

	*out = (struct source_text){ 0 };
	if (!look_for(search, path, out))
		return -ENOENT;
	data = buf_text(&out->content);
	for (size_t at = text_after_mark(data) - data; at < out->content.size;) {
		const char *end = memchr(data + at, '\n', out->content.size - at);

		if (vec_push(&out->starts, at))
			return -ENOMEM;
		at = end ? (size_t)(end + 1 - data) : out->content.size;
	}
	return 0;
}

const char *source_text_line(const struct source_text *text, uint32_t line, size_t *size)
{
	const char *start;

	if (!line || line > text->starts.count)
		return NULL;
	start = text->content.data + text->starts.items[line - 1];
	*size = (line < text->starts.count ? text->starts.items[line] : text->content.size) -
		text->starts.items[line - 1];
	while (*size && (start[*size - 1] == '\n' || start[*size - 1] == '\r'))
		--*size;
	return start;
}
