// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/path_alias.h"

#include <limits.h>
#include <string.h>

#include "base/hash.h"
#include "perfdata/synth.h"
#include "record/assets/mapped_file.h"

void path_aliases_init(struct path_aliases *aliases)
{
	*aliases = (struct path_aliases){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void path_aliases_deinit(struct path_aliases *aliases)
{
	u64map_deinit(&aliases->counts);
	u64map_deinit(&aliases->numbers);
}

static size_t number_of(struct path_aliases *aliases, const char *path, const struct build_id *id)
{
	uint64_t path_key = hash_bytes(path, strlen(path)),
		 key = path_key * 31 + hash_bytes(id, sizeof(*id));
	size_t number;

	pthread_mutex_lock(&aliases->lock);
	number = (size_t)u64map_get(&aliases->numbers, key);
	if (!number) {
		number = (size_t)u64map_get(&aliases->counts, path_key) + 1;
		if (!u64map_put(&aliases->counts, path_key, (void *)number))
			u64map_put(&aliases->numbers, key, (void *)number);
	}
	pthread_mutex_unlock(&aliases->lock);
	return number;
}

void path_aliases_add_record(struct path_aliases *aliases, const struct perf_record_mmap2 *record,
			     struct buf *out)
{
	struct build_id id = mapped_file_id(record);
	size_t number =
		id.size && mapped_file_is_file(record) ? number_of(aliases, record->path, &id) : 1;
	AUTO_BUF path = { 0 };

	if (number == 1) {
		buf_add(out, record, record->header.size);
		return;
	}
	/* The number in binary, without its leading one. */
	for (; number > 1; number /= 2)
		buf_add_text(&path, number % 2 ? "/./" : "/.");
	buf_add_text(&path, record->path);
	synth_record(out, record, sizeof(*record), buf_text(&path),
		     synth_trailer_of(&record->header));
}
