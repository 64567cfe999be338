// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/table_shelf.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/vec.h"
#include "sys/preemption.h"

/* A table that is wanted again is built again, and copies fill the gap. */
#define UNUSED_NS (60 * NS_PER_SEC)
#define UNUSED_WHEN_FULL_NS (5 * NS_PER_SEC)
/* By then, no program is still reading a table that was dropped. */
#define READERS_GONE_NS NS_PER_SEC
#define DROPPED_KEY (HY_VDSO_KEY + 1)
#define TABLE_ALIGNMENT 64
/* BPF reads no closer to a slab's end than this. */
#define SLAB_ROOM (HY_SLAB_SIZE - TABLE_ALIGNMENT)

struct item {
	struct hy_file *file;
	size_t start, size; /* as if the slabs lay in a row */
	uint64_t time_ns;   /* when it was last seen to be used, or was dropped */
};

struct table_shelf {
	int slabs_fd, identify_fd;
	struct hy_directory *directory;
	char *slabs[HY_MAX_SLABS];
	VEC(struct item) items; /* by start */
	unsigned int runtime_count;
};

DEFINE_AUTO(table_shelf)

int table_slab_create(size_t size)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "hytrace_tables", sizeof(uint32_t), size, 1,
			      &opts);
}

int table_shelf_new(const struct table_maps *maps, struct table_shelf **out)
{
	AUTO(table_shelf) *shelf = calloc(1, sizeof(*shelf));

	if (!shelf)
		return -ENOMEM;
	shelf->slabs_fd = fcntl(maps->slabs_fd, F_DUPFD_CLOEXEC, 0);
	shelf->identify_fd = fcntl(maps->identify_fd, F_DUPFD_CLOEXEC, 0);
	if (shelf->slabs_fd < 0 || shelf->identify_fd < 0)
		return -EMFILE;
	shelf->directory = io_map_shared(maps->directory_fd, sizeof(*shelf->directory));
	shelf->slabs[0] = io_map_shared(maps->first_slab_fd, HY_SLAB_SIZE);
	if (!shelf->directory || !shelf->slabs[0])
		return -ENOMEM;
	*out = TAKE(shelf);
	return 0;
}

void table_shelf_free(struct table_shelf *shelf)
{
	if (!shelf)
		return;
	for (size_t i = 0; i < HY_MAX_SLABS; i++)
		if (shelf->slabs[i])
			munmap(shelf->slabs[i], HY_SLAB_SIZE);
	if (shelf->directory)
		munmap(shelf->directory, sizeof(*shelf->directory));
	close_at(&shelf->slabs_fd);
	close_at(&shelf->identify_fd);
	vec_deinit(&shelf->items);
	free(shelf);
}

struct hy_directory *table_shelf_directory(const struct table_shelf *shelf)
{
	return shelf->directory;
}

/* The mapping is never touched, so the file may be cut short meanwhile. */
uint64_t table_shelf_identify(struct table_shelf *shelf, int fd)
{
	void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	uint64_t address = (uintptr_t)mapping, key = 0;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));

	if (mapping == MAP_FAILED)
		return 0;
	if (!bpf_prog_test_run_opts(shelf->identify_fd, &run) && run.retval)
		key = shelf->directory->identified;
	munmap(mapping, 1);
	return key;
}

static struct hy_file *find_entry(const struct table_shelf *shelf, uint64_t key, uint64_t wanted)
{
	for (uint64_t way = 0; way < HY_DIRECTORY_WAYS; way++) {
		struct hy_file *file = &shelf->directory->files[(key + way) % HY_DIRECTORY_SIZE];

		if (file->key == wanted)
			return file;
	}
	return NULL;
}

const struct hy_file *table_shelf_find(const struct table_shelf *shelf, uint64_t key)
{
	return find_entry(shelf, key, key);
}

/* A dropped entry keeps a key that no file has, until nobody can be reading it. */
static void sweep(struct table_shelf *shelf, uint64_t unused_ns)
{
	uint64_t now_ns = clock_now_ns();
	size_t kept = 0;

	vec_for_each(item, &shelf->items) {
		struct hy_file *file = item->file;

		if (file->key == DROPPED_KEY) {
			if (now_ns > item->time_ns + READERS_GONE_NS) {
				file->key = 0;
				continue;
			}
		} else if (__atomic_exchange_n(&file->was_used, 0, __ATOMIC_RELAXED) &&
			   file->state < HY_FILE_REFUSED) {
			item->time_ns = now_ns;
		} else if (now_ns > item->time_ns + unused_ns && file->key != HY_VDSO_KEY) {
			__atomic_store_n(&file->key, DROPPED_KEY, __ATOMIC_RELEASE);
			item->time_ns = now_ns;
		}
		shelf->items.items[kept++] = *item;
	}
	shelf->items.count = kept;
}

void table_shelf_sweep(struct table_shelf *shelf)
{
	sweep(shelf, UNUSED_NS);
}

static int add_slab(struct table_shelf *shelf, uint32_t number)
{
	AUTO_CLOSE int fd = table_slab_create(HY_SLAB_SIZE);
	struct scheduling usual;
	int ret;

	if (fd < 0)
		return fd;
	/* As for a ring: see programs.c. */
	preemption_suspend(&usual);
	ret = bpf_map_update_elem(shelf->slabs_fd, &number, &fd, BPF_ANY);
	preemption_resume(&usual);
	if (!ret)
		shelf->slabs[number] = io_map_shared(fd, HY_SLAB_SIZE);
	return shelf->slabs[number] ? 0 : -ENOMEM;
}

/* Finds the first gap that is large enough. Returns the index of the item after it, or -ENOSPC. */
static long find_gap(struct table_shelf *shelf, struct item *item)
{
	size_t index, slab;

	item->start = 0;
	for (index = 0;; index++) {
		const struct item *next = &shelf->items.items[index];

		if (item->start % HY_SLAB_SIZE + item->size > SLAB_ROOM)
			item->start = ALIGN_UP(item->start, (size_t)HY_SLAB_SIZE);
		if (index == shelf->items.count || item->start + item->size <= next->start)
			break;
		item->start = MAX(item->start, next->start + next->size);
	}
	slab = item->start / HY_SLAB_SIZE;
	if (item->size > SLAB_ROOM || slab >= HY_MAX_SLABS ||
	    (!shelf->slabs[slab] && add_slab(shelf, slab)))
		return -ENOSPC;
	return index;
}

int table_shelf_add(struct table_shelf *shelf, uint64_t key, enum hy_file_state state,
		    unsigned int runtime, const struct buf *table)
{
	struct hy_file *pending = find_entry(shelf, key, key);
	struct item item = { .file = find_entry(shelf, key, 0),
			     .size = ALIGN_UP(table->size, TABLE_ALIGNMENT),
			     .time_ns = clock_now_ns() };
	long index = item.file && !vec_reserve(&shelf->items, shelf->items.count + 1)
			     ? find_gap(shelf, &item)
			     : -ENOSPC;

	if (index < 0) {
		sweep(shelf, UNUSED_WHEN_FULL_NS);
		if (table->size)
			table_shelf_add(shelf, key, HY_FILE_REFUSED, runtime, &(struct buf){ 0 });
		return -ENOSPC;
	}
	memmove(&shelf->items.items[index + 1], &shelf->items.items[index],
		(shelf->items.count++ - index) * sizeof(item));
	shelf->items.items[index] = item;
	*item.file = (struct hy_file){ .at = item.start % HY_SLAB_SIZE,
				       .slab = item.start / HY_SLAB_SIZE,
				       .state = state,
				       .runtime = runtime };
	if (table->size)
		memcpy(shelf->slabs[item.file->slab] + item.file->at, table->data, table->size);
	/* Release: whoever sees the key sees the table. */
	__atomic_store_n(&item.file->key, key, __ATOMIC_RELEASE);
	if (pending)
		__atomic_store_n(&pending->key, DROPPED_KEY, __ATOMIC_RELEASE);
	return 0;
}

unsigned int table_shelf_add_runtime(struct table_shelf *shelf, const struct hy_runtime *runtime)
{
	struct hy_runtime *all = shelf->directory->runtimes.all;

	for (unsigned int i = 0; i < shelf->runtime_count; i++)
		if (!memcmp((const void *)&all[i], (const void *)runtime, sizeof(*runtime)))
			return i + 1;
	if (shelf->runtime_count == HY_MAX_RUNTIMES)
		return 0;
	memcpy(&all[shelf->runtime_count], runtime, sizeof(*runtime));
	return ++shelf->runtime_count;
}
