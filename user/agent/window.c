// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/window.h"

#define MOST_BYTES (24 * MIB)
/* As deep as Pyroscope goes. */
#define MOST_FRAMES 1000
#define LONGEST_NAME 1024
#define ENTRY_OVERHEAD 40

static const struct code_object nowhere = { "", "", "", CODE_UNKNOWN, 0 };
static const struct function overflow = { .name = "[too many stacks]",
					  .object = &nowhere,
					  .whole = { .function = &overflow } };

struct window *window_new(uint64_t from_ns, uint64_t to_ns, unsigned int details)
{
	struct window *window = malloc(sizeof(*window));

	/* An interned key follows its value, which makes the two a struct window_stack. */
	if (window)
		*window =
			(struct window){ from_ns, to_ns, details,
					 .stacks.value_size = offsetof(struct window_stack, key) };
	return window;
}

void window_free(struct window *window)
{
	if (!window)
		return;
	intern_deinit(&window->stacks);
	intern_deinit(&window->texts);
	intern_deinit(&window->objects);
	intern_deinit(&window->functions);
	intern_deinit(&window->frames);
	buf_deinit(&window->key);
	free(window);
}

/* Running out of memory fails the key. */
static struct intern_entry *add(struct window *window, struct intern *table, const void *data,
				size_t size)
{
	size_t before = table->entries.count;
	struct intern_entry *entry = intern_add(table, data, size);

	window->key.failed |= !entry;
	window->size += (table->entries.count - before) * (size + ENTRY_OVERHEAD);
	return entry;
}

static const void *keep(struct window *window, struct intern *table, const void *data, size_t size)
{
	struct intern_entry *entry = add(window, table, data, size);

	return entry ? intern_key(table, entry) : NULL;
}

static const char *keep_text(struct window *window, const char *text)
{
	return text ? keep(window, &window->texts, text, strnlen(text, LONGEST_NAME)) : NULL;
}

/* Equal copies have equal bytes, padding and all. Places in a named function are not told apart. */
static const struct frame *keep_frame(struct window *window, const struct frame *from)
{
	const struct code_object *source = from->function->object;
	struct code_object object;
	struct function function;
	struct frame frame;

	memset(&object, 0, sizeof(object));
	memset(&function, 0, sizeof(function));
	memset(&frame, 0, sizeof(frame));
	object.path = keep_text(window, source->path);
	object.name = keep_text(window, source->name);
	object.build_id = keep_text(window, source->build_id);
	object.kind = source->kind;
	object.code_offset = source->code_offset;
	function.object = keep(window, &window->objects, &object, sizeof(object));
	function.name = keep_text(window, from->function->name);
	frame.function = keep(window, &window->functions, &function, sizeof(function));
	frame.file = keep_text(window, from->file);
	frame.line = from->line;
	frame.offset = from->offset - MIN(from->offset, from->symbol_offset);
	return keep(window, &window->frames, &frame, sizeof(frame));
}

static void add_frame(struct window *window, const struct frame *frame)
{
	buf_add(&window->key, &frame, sizeof(const void *));
}

static void make_key(struct window *window, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct window_key key = { record->cgroup_id, record->event->is_off_cpu, .depth = 1 };
	bool is_cut = ending_is_cut(event->ending) || event->depth >= MOST_FRAMES;
	size_t depth = MIN(event->depth, MOST_FRAMES - 1);

	window->key.size = 0;
	if (window->size >= MOST_BYTES) {
		window->folded++;
		buf_add(&window->key, &key, sizeof(key));
		add_frame(window, &overflow.whole);
		return;
	}
	key.depth = depth + is_cut;
	key.pid = window->details & WINDOW_PID ? record->pid : 0;
	key.tid = window->details & WINDOW_TID ? record->tid : 0;
	if (window->details & WINDOW_COMM)
		memcpy(key.comm, event->comm, sizeof(key.comm) - 1);
	buf_add(&window->key, &key, sizeof(key));
	for (size_t i = 0; i < depth; i++)
		add_frame(window, keep_frame(window, event->stack[i].frame));
	if (is_cut)
		add_frame(window, &cut_mark.whole);
}

int window_add(struct window *window, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	uint64_t end_ns = record->time, time_ns = record->period;
	struct intern_entry *entry;
	struct window_stack *stack;

	if (record->event->is_off_cpu) {
		uint64_t start_ns = MAX(end_ns - MIN(end_ns, time_ns), window->from_ns);

		end_ns = MIN(end_ns, window->to_ns);
		if (start_ns >= end_ns)
			return 0;
		time_ns = end_ns - start_ns;
	} else if (end_ns < window->from_ns || end_ns >= window->to_ns) {
		return 0;
	}
	make_key(window, event);
	entry = window->key.failed
			? NULL
			: add(window, &window->stacks, window->key.data, window->key.size);
	if (!entry)
		return -ENOMEM;
	stack = (struct window_stack *)entry->value;
	stack->samples++;
	stack->time_ns += time_ns;
	return 0;
}
