// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/usdt.h"

#include <string.h>

#include "base/cursor.h"

#define NOTE_TYPE 3

static bool parse_note(const struct function_file *file, struct cursor in, struct usdt_note *out)
{
	bool is_wide = gelf_getclass(file->elf) == ELFCLASS64;
	uint64_t words[3], moved = 0;
	GElf_Shdr base;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = is_wide ? cursor_u64(&in) : cursor_u32(&in);
	/* A tool that moves a linked file leaves the notes as they were. */
	if (words[1] && function_file_section(file, ".stapsdt.base", &base))
		moved = base.sh_addr - words[1];
	out->address = words[0] + moved;
	out->semaphore = words[2] ? words[2] + moved : 0;
	out->provider = cursor_text(&in);
	out->name = cursor_text(&in);
	out->arguments = cursor_text(&in);
	return !in.failed;
}

int usdt_each(const struct function_file *file,
	      int (*visit)(const struct usdt_note *note, void *context), void *context)
{
	Elf_Data *data = elf_getdata(function_file_section(file, ".note.stapsdt", NULL), NULL);
	size_t name_at, body_at;
	struct usdt_note note;
	GElf_Nhdr header;
	int ret = 0;

	for (size_t at = 0;
	     !ret && data && (at = gelf_getnote(data, at, &header, &name_at, &body_at));)
		if (header.n_type == NOTE_TYPE &&
		    parse_note(file, cursor_over((char *)data->d_buf + body_at, header.n_descsz),
			       &note))
			ret = visit(&note, context);
	return ret;
}

static bool is_no_op(const struct function_file *file, uint64_t offset)
{
	const uint8_t *code = function_code(file, &(struct function){ .file_offset = offset }, 5);

	if (!code)
		return false;
	if (file->header.e_machine == EM_AARCH64)
		return !(offset % 4) && !memcmp(code, "\x1f\x20\x03\xd5", 4);
	return code[0] == 0x90 || !memcmp(code, "\x0f\x1f\x44\x00\x00", 5);
}

bool usdt_locate(const struct function_file *file, const struct usdt_note *note, uint64_t *offset,
		 uint64_t *semaphore_offset)
{
	GElf_Shdr semaphores;

	*semaphore_offset = 0;
	if (!function_file_offset(file, note->address, PF_X, offset) || !is_no_op(file, *offset))
		return false;
	return !note->semaphore ||
	       (function_file_section(file, ".probes", &semaphores) &&
		note->semaphore - semaphores.sh_addr < semaphores.sh_size &&
		function_file_offset(file, note->semaphore, PF_W, semaphore_offset) &&
		*semaphore_offset <= UINT32_MAX);
}
