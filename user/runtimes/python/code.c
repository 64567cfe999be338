// SPDX-License-Identifier: GPL-2.0-or-later
/* From BPF's copy of a code object to an entry of the names. */
#include "runtimes/python/objects.h"
#include "runtimes/python/python.h"

/* For what BPF could not copy. */
#define TEXT_LIMIT (16 * KIB)
#define LINES_LIMIT (1 * MIB)

struct parts {
	struct buf of[HY_PYTHON_PARTS];
};

static void parts_deinit(struct parts *parts)
{
	for (size_t i = 0; i < HY_PYTHON_PARTS; i++)
		buf_deinit(&parts->of[i]);
}

static bool still_has_parts(const struct runtime_request *request,
			    const struct hy_python_code *code)
{
	const struct hy_python *layout = &request->description->python;
	uint64_t words[HY_PYTHON_CODE_SIZE / 8];

	if (!runtime_peek(request->message->tid, code->code, words, sizeof(words)) ||
	    words[HY_PYTHON_TYPE_AT / 8] != request->message->base + layout->code_type)
		return false;
	for (size_t i = 0; i < HY_PYTHON_PARTS; i++)
		if (words[layout->code_parts[i] / 8] != code->parts[i].object)
			return false;
	return true;
}

/* BPF cannot fault a page in, and those of the modules that are built into Python seldom are. */
static unsigned int fetch_part(const struct runtime_request *request,
			       const struct hy_python_code *code, size_t part, struct buf *out)
{
	bool is_text = part != HY_PYTHON_LINES;
	unsigned int width = python_read_object(
		request->message->tid, &request->description->python, code->parts[part].object,
		is_text, is_text ? TEXT_LIMIT : LINES_LIMIT, out);

	return still_has_parts(request, code) ? width : 0;
}

/* Makes text of a string, and name_lines of the table. Returns whether it could. */
static bool take_part(struct runtime_request *request, const struct hy_python_code *code,
		      size_t part, struct buf *out)
{
	size_t room = code->is_large ? HY_PYTHON_LARGE_ROOM(part) : HY_PYTHON_SMALL_ROOM(part);
	const void *bytes = cursor_bytes(&request->body, room);
	size_t size = code->parts[part].size;
	unsigned int width = code->parts[part].width;
	AUTO_BUF fetched = { 0 };

	if (!bytes || !width || size > room) {
		width = fetch_part(request, code, part, &fetched);
		bytes = fetched.data;
		size = fetched.size;
	}
	if (width && part == HY_PYTHON_LINES)
		python_decode_lines(cursor_over(bytes, size),
				    request->description->python.minor_version, code->first_line,
				    out);
	else
		python_add_text(out, bytes, size, width);
	return width && !out->failed;
}

void python_name_code(struct runtime_request *request)
{
	CLEANUP(parts_deinit) struct parts parts = { 0 };
	struct buf *lines = &parts.of[HY_PYTHON_LINES];
	struct hy_python_code code;

	cursor_copy(&request->body, &code, sizeof(code));
	if (request->body.failed ||
	    !take_part(request, &code, HY_PYTHON_NAME, &parts.of[HY_PYTHON_NAME]))
		return;
	take_part(request, &code, HY_PYTHON_FILE, &parts.of[HY_PYTHON_FILE]);
	take_part(request, &code, HY_PYTHON_LINES, lines);
	names_add_function(request->names, request->message->id,
			   &(struct name_function){
				   .language = HY_PYTHON,
				   .name = buf_text(&parts.of[HY_PYTHON_NAME]),
				   .file = buf_text(&parts.of[HY_PYTHON_FILE]),
				   .lines = (const void *)lines->data,
				   .line_count = lines->size / sizeof(struct name_line),
			   });
}
