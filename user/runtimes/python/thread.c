// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The name of a threading.Thread, from its attributes. The process runs meanwhile, so a name counts
 * only if the same object has the thread's own id.
 */
#include "runtimes/python/objects.h"
#include "runtimes/python/python.h"

#define WORD sizeof(uint64_t)
#define MOST_ATTRIBUTES 256
#define NAME_LIMIT 1024

/* Offsets. */
#define TYPE_DICTIONARY_OFFSET 288
#define DICTIONARY_KEYS 32
#define DICTIONARY_VALUES 40
#define INTEGER_DIGITS 24

struct process {
	uint32_t pid;
	const struct hy_python *layout;
};

/* Without `values`, each key has its value after it. */
struct attributes {
	uint64_t keys, values;
};

/* The keys of a dictionary. */
struct key_list {
	uint64_t first, step, count;
};

/* 0 if it cannot be read. */
static uint64_t word_at(const struct process *process, uint64_t address)
{
	uint64_t word;

	return runtime_peek(process->pid, address, &word, sizeof(word)) ? word : 0;
}

/* From 3.11 on, an object has no dictionary until one is asked for, and its type has the keys. */
static struct attributes attributes_of(const struct process *process, uint64_t object)
{
	uint64_t minor = process->layout->minor_version, values;
	uint64_t type = word_at(process, object + HY_PYTHON_TYPE_AT);
	uint64_t dictionary = word_at(
		process, object + (minor < 11 ? word_at(process, type + TYPE_DICTIONARY_OFFSET)
					      : -3 * WORD));
	uint64_t keys = minor < 11 ? 0 : word_at(process, type + (minor == 11 ? 872 : 880));

	if (minor == 11 && !dictionary)
		return (struct attributes){ keys, word_at(process, object - 4 * WORD) };
	if (minor == 12 && dictionary & 1)
		return (struct attributes){ keys, dictionary + 1 };
	if (minor >= 13 && !dictionary)
		return (struct attributes){ keys, object + 3 * WORD };
	values = word_at(process, dictionary + DICTIONARY_VALUES);
	return (struct attributes){ word_at(process, dictionary + DICTIONARY_KEYS),
				    values + (values && minor >= 13 ? WORD : 0) };
}

/* Entries follow the hash table's index. Some start with a hash. */
static struct key_list list_keys(const struct process *process, uint64_t keys)
{
	uint64_t sizes = word_at(process, keys + WORD);
	bool has_hashes = !(sizes >> 16 & 0xff);

	if (process->layout->minor_version < 11)
		return (struct key_list){ .first =
						  keys + 40 + sizes * (sizes > 0xff ? 2 : 1) + WORD,
					  .step = 3 * WORD,
					  .count = word_at(process, keys + 32) };
	return (struct key_list){ .first = keys + 32 + (1ULL << (sizes >> 8 & 63)) +
					   has_hashes * WORD,
				  .step = (2 + has_hashes) * WORD,
				  .count = word_at(process, keys + 24) };
}

void python_name_thread(const struct runtime_request *request,
			const struct hy_thread_question *question, struct buf *out)
{
	struct process process = { request->message->pid, &request->description->python };
	struct attributes attributes = attributes_of(&process, question->object);
	struct key_list keys = list_keys(&process, attributes.keys);
	uint64_t name = 0, id = 0;
	AUTO_BUF text = { 0 };
	unsigned int width;

	for (uint64_t i = 0; i < MIN(keys.count, MOST_ATTRIBUTES) && !(name && id); i++) {
		uint64_t key = keys.first + i * keys.step;
		uint64_t value = attributes.values ? attributes.values + i * WORD : key + WORD;

		text.size = 0;
		if (python_read_object(process.pid, process.layout, word_at(&process, key), true,
				       NAME_LIMIT, &text) != 1)
			continue;
		buf_add_zeros(&text, 1);
		if (!strcmp(buf_text(&text), "_name"))
			name = word_at(&process, value);
		else if (!strcmp(buf_text(&text), "_native_id"))
			id = word_at(&process, value);
	}
	text.size = 0;
	width = python_read_object(process.pid, process.layout, name, true, NAME_LIMIT, &text);
	if ((uint32_t)word_at(&process, id + INTEGER_DIGITS) == question->inner_tid)
		python_add_text(out, text.data, text.size, width);
}
