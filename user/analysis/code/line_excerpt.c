// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/line_excerpt.h"

#include <errno.h>
#include <string.h>

#define LACKS_INLINES 1

/* A text is given by its start among the texts, counted from 1; 0 stands for none. */
struct stored_place {
	uint32_t function, file, line;
};

void line_excerpt_draft_deinit(struct line_excerpt_draft *draft)
{
	intern_deinit(&draft->known);
	buf_deinit(&draft->texts);
	buf_deinit(&draft->answers);
}

static uint32_t add_text(struct line_excerpt_draft *draft, const char *text)
{
	struct intern_entry *entry;
	uint64_t *start;

	if (!text)
		return 0;
	draft->known.value_size = sizeof(*start);
	entry = intern_add(&draft->known, text, strlen(text));
	if (!entry) {
		draft->texts.failed = true;
		return 0;
	}
	start = (uint64_t *)entry->value;
	if (!*start) {
		*start = draft->texts.size + 1;
		buf_add(&draft->texts, text, strlen(text) + 1);
	}
	return *start;
}

void line_excerpt_add(struct line_excerpt_draft *draft, uint64_t offset,
		      const struct source_place *places, unsigned int count)
{
	buf_add_u64(&draft->answers, offset);
	buf_add_u32(&draft->answers, count);
	for (unsigned int i = 0; i < count; i++) {
		struct stored_place stored = { .line = places[i].line };

		stored.function = add_text(draft, places[i].function);
		stored.file = add_text(draft, places[i].file);
		buf_add(&draft->answers, &stored, sizeof(stored));
	}
}

void line_excerpt_write(const struct line_excerpt_draft *draft, struct buf *out)
{
	buf_add_u32(out, draft->lacks_inlines ? LACKS_INLINES : 0);
	buf_add_u32(out, draft->texts.size);
	buf_add(out, draft->texts.data, draft->texts.size);
	buf_add(out, draft->answers.data, draft->answers.size);
	out->failed |= draft->texts.failed || draft->answers.failed;
}

/* Texts that overlap could add up to far more than the file has. */
static bool starts_text(const struct line_excerpt *excerpt, uint32_t start)
{
	return start <= excerpt->texts.size && (start < 2 || !excerpt->texts.data[start - 2]);
}

static int index_answer(struct line_excerpt *excerpt, struct cursor *in)
{
	uint64_t offset = cursor_u64(in);
	const char *answer = in->data + in->at;
	uint32_t count = cursor_u32(in);
	struct stored_place stored;

	if (!count || count > SOURCE_MAX_DEPTH)
		return -EBADMSG;
	while (count--) {
		cursor_copy(in, &stored, sizeof(stored));
		if (in->failed || !starts_text(excerpt, stored.function) ||
		    !starts_text(excerpt, stored.file))
			return -EBADMSG;
	}
	return u64map_put(&excerpt->answers, offset, (void *)answer);
}

int line_excerpt_parse(struct line_excerpt *excerpt)
{
	struct cursor in = cursor_over(excerpt->bytes.data, excerpt->bytes.size);
	uint32_t flags = cursor_u32(&in), size = cursor_u32(&in);
	const char *texts = cursor_bytes(&in, size);
	int ret = in.failed || (size && texts[size - 1]) ? -EBADMSG : 0;

	excerpt->texts = cursor_over(texts, size);
	excerpt->lacks_inlines = flags & LACKS_INLINES;
	while (!ret && cursor_left(&in))
		ret = index_answer(excerpt, &in);
	if (ret)
		line_excerpt_deinit(excerpt);
	return ret;
}

void line_excerpt_deinit(struct line_excerpt *excerpt)
{
	buf_deinit(&excerpt->bytes);
	u64map_deinit(&excerpt->answers);
	*excerpt = (struct line_excerpt){ 0 };
}

static const char *text_at(const struct line_excerpt *excerpt, uint32_t start)
{
	return start ? excerpt->texts.data + start - 1 : NULL;
}

unsigned int line_excerpt_find(const struct line_excerpt *excerpt, uint64_t offset, bool with_lines,
			       struct source_place out[SOURCE_MAX_DEPTH])
{
	const char *answer = u64map_get(&excerpt->answers, offset);
	struct stored_place stored;
	uint32_t count;

	if (!answer)
		return 0;
	memcpy(&count, answer, sizeof(count));
	for (uint32_t i = 0; i < count; i++) {
		memcpy(&stored, answer + sizeof(count) + i * sizeof(stored), sizeof(stored));
		out[i] = (struct source_place){
			.function = text_at(excerpt, stored.function),
			.file = with_lines ? text_at(excerpt, stored.file) : NULL,
			.line = with_lines ? stored.line : 0,
		};
	}
	return count;
}
