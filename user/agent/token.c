// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/token.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"

#define LONGEST_FILE (16 * KIB)
#define BLANKS " \t\r\n"

int token_read(const char *path, struct buf *out, struct error *err)
{
	AUTO_BUF file = { 0 };
	int ret = io_read_file(AT_FDCWD, path, LONGEST_FILE, &file);
	const char *text = buf_text(&file);
	size_t length = 0;

	if (ret) {
		ret = error_sys(err, ret, "cannot read a token from %s", path);
		error_hint(err, "give a regular file that holds the token alone");
		return ret;
	}
	if (strlen(text) != file.size)
		return error_set(err, -EINVAL,
				 "%s is UTF-16 or binary; save the token as plain text", path);
	text = text_after_mark(text);
	text += strspn(text, BLANKS);
	text += strncasecmp(text, "Bearer ", strlen("Bearer ")) ? 0 : strlen("Bearer ");
	text += strspn(text, BLANKS);
	while (text[length] > ' ' && text[length] <= '~')
		length++;
	if (!*text)
		return error_set(err, -EINVAL, "%s is empty, and should hold a token", path);
	if (text[length + strspn(text + length, BLANKS)])
		return error_set(
			err, -EINVAL,
			"%s should hold one token, but has several words or a character that is not ASCII",
			path);
	if (length > 1 && strchr("\"'", *text) && text[length - 1] == *text)
		return error_set(err, -EINVAL, "the token in %s is in quotes; take them out", path);
	buf_add(out, text, length);
	return out->failed ? error_no_memory(err) : 0;
}
