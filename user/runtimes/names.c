// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/names.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/cursor.h"
#include "base/u64map.h"

struct generation {
	struct buf entries;
	struct u64map offsets; /* by id, plus one */
	uint64_t start;	       /* how many bytes of entries came before */
};

struct names {
	pthread_mutex_t lock;
	atomic_uint holders;
	struct generation older, newest;
};

struct names *names_new(void)
{
	struct names *names = malloc(sizeof(*names));

	if (names)
		*names = (struct names){ .lock = PTHREAD_MUTEX_INITIALIZER, .holders = 1 };
	return names;
}

struct names *names_hold(struct names *names)
{
	if (names)
		names->holders++;
	return names;
}

static void generation_deinit(struct generation *generation)
{
	buf_deinit(&generation->entries);
	u64map_deinit(&generation->offsets);
}

void names_free(struct names *names)
{
	if (!names || --names->holders)
		return;
	generation_deinit(&names->older);
	generation_deinit(&names->newest);
	free(names);
}

static const struct name_entry *find_in(const struct generation *generation, uint64_t id)
{
	uintptr_t offset = (uintptr_t)u64map_get(&generation->offsets, id);

	return offset ? (const void *)(generation->entries.data + offset - 1) : NULL;
}

static int index_entry(struct generation *generation, uint64_t id, size_t offset)
{
	return u64map_put(&generation->offsets, id, (void *)(offset + 1));
}

bool names_has(struct names *names, uint64_t id)
{
	bool has;

	pthread_mutex_lock(&names->lock);
	has = find_in(&names->newest, id);
	pthread_mutex_unlock(&names->lock);
	return has;
}

/* `entry` starts with a struct name_entry that lacks its size. */
static int add(struct names *names, struct buf *entry)
{
	struct buf *entries = &names->newest.entries;
	struct name_entry *head;
	int ret;

	buf_add_zeros(entry, -entry->size % 8);
	if (entry->failed)
		return -ENOMEM;
	head = (void *)entry->data;
	head->size = entry->size;
	pthread_mutex_lock(&names->lock);
	buf_add(entries, entry->data, entry->size);
	ret = entries->failed ? -ENOMEM
			      : index_entry(&names->newest, head->id, entries->size - entry->size);
	pthread_mutex_unlock(&names->lock);
	return ret;
}

int names_add_function(struct names *names, uint64_t id, const struct name_function *function)
{
	struct name_entry head = { .id = id,
				   .kind = NAME_FUNCTION,
				   .language = function->language,
				   .count = function->line_count };
	AUTO_BUF entry = { 0 };

	buf_add(&entry, &head, sizeof(head));
	if (function->line_count)
		buf_add(&entry, function->lines, function->line_count * sizeof(*function->lines));
	buf_add(&entry, function->name, strlen(function->name) + 1);
	buf_add(&entry, function->file, strlen(function->file) + 1);
	return add(names, &entry);
}

int names_add_place(struct names *names, uint64_t id, enum hy_language language,
		    const struct name_call *calls, size_t count)
{
	struct name_entry head = {
		.id = id, .kind = NAME_PLACE, .language = language, .count = count
	};
	AUTO_BUF entry = { 0 };

	buf_add(&entry, &head, sizeof(head));
	buf_add(&entry, calls, count * sizeof(*calls));
	return add(names, &entry);
}

bool names_age(struct names *names)
{
	bool is_full;

	pthread_mutex_lock(&names->lock);
	is_full = names->newest.entries.size >= NAMES_GENERATION_SIZE;
	if (is_full) {
		generation_deinit(&names->older);
		names->older = names->newest;
		names->newest = (struct generation){ .start = names->older.start +
							      names->older.entries.size };
	}
	pthread_mutex_unlock(&names->lock);
	return is_full;
}

static void copy_from(const struct generation *generation, uint64_t *position, struct buf *out)
{
	uint64_t offset = MAX(*position, generation->start) - generation->start;

	if (offset >= generation->entries.size)
		return;
	buf_add(out, generation->entries.data + offset, generation->entries.size - offset);
	*position = generation->start + generation->entries.size;
}

void names_copy_since(struct names *names, uint64_t *position, struct buf *out)
{
	pthread_mutex_lock(&names->lock);
	copy_from(&names->older, position, out);
	copy_from(&names->newest, position, out);
	pthread_mutex_unlock(&names->lock);
}

int names_load(struct names *names, struct buf *content)
{
	struct generation *all = &names->newest;
	struct cursor in = cursor_over(content->data, content->size);

	all->entries = *content;
	*content = (struct buf){ 0 };
	while (cursor_left(&in)) {
		size_t offset = in.at;
		const struct name_entry *entry = cursor_bytes(&in, sizeof(*entry));

		if (!entry || entry->size < sizeof(*entry) || entry->size % 8 ||
		    !cursor_bytes(&in, entry->size - sizeof(*entry)))
			return -EBADMSG;
		if (index_entry(all, entry->id, offset))
			return -ENOMEM;
	}
	return 0;
}

/* What follows the head of the entry with that id and kind. It has failed if there is none. */
static struct cursor open_entry(const struct names *names, uint64_t id, enum name_kind kind,
				struct name_entry *head)
{
	const struct name_entry *entry = find_in(&names->newest, id) ?: find_in(&names->older, id);

	if (!entry || entry->kind != kind || entry->language >= HY_LANGUAGES)
		return (struct cursor){ .failed = true };
	*head = *entry;
	return cursor_over(entry + 1, entry->size - sizeof(*entry));
}

static uint32_t line_at(const struct name_function *function, uint64_t position)
{
	size_t low =
		PARTITION_POINT(function->line_count, i, function->lines[i].position <= position);

	return low ? function->lines[low - 1].line : 0;
}

static int take_call(const struct names *names, struct name_call call,
		     int (*take)(void *context, const struct name_function *function,
				 uint32_t line),
		     void *context)
{
	struct name_entry head = { 0 };
	struct cursor in = open_entry(names, call.function, NAME_FUNCTION, &head);
	struct name_function function = { .language = head.language, .line_count = head.count };

	function.lines = cursor_array(&in, head.count, sizeof(*function.lines));
	function.name = cursor_text(&in);
	function.file = cursor_text(&in);
	return in.failed ? take(context, NULL, 0)
			 : take(context, &function, line_at(&function, call.position));
}

int names_look_up(struct names *names, uint64_t id, uint32_t position,
		  int (*take)(void *context, const struct name_function *function, uint32_t line),
		  void *context)
{
	struct name_entry head = { 0 };
	const struct name_call *calls;
	struct cursor in;
	int ret = 0;

	pthread_mutex_lock(&names->lock);
	in = open_entry(names, id, NAME_PLACE, &head);
	calls = cursor_array(&in, head.count, sizeof(*calls));
	if (!calls || !head.count || head.count > NAMES_MAX_DEPTH)
		ret = take_call(names, (struct name_call){ id, position }, take, context);
	else
		for (size_t i = 0; !ret && i < head.count; i++)
			ret = take_call(names, calls[i], take, context);
	pthread_mutex_unlock(&names->lock);
	return ret;
}
