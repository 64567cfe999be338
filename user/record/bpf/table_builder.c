// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/table_builder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/units.h"
#include "runtimes/runtime.h"
#include "symbols/unwind_table.h"
#include "sys/untrusted_path.h"

/* Until a table is there, each sample that needs it costs the target a copy. */
#define BUILDER_NICE (-10)
#define SWEEP_EVERY_NS (5 * NS_PER_SEC)
#define MOST_OFFERS (TABLE_BUILDER_FDS - 4)
/* A wish that cannot be met is made again at every sample. */
#define WISH_PAUSE_NS (20 * NS_PER_MS)

struct table_builder {
	struct table_shelf *shelf; /* the thread's own, but for the directory's wishes */
	struct hy_directory *directory;
	struct notes notes; /* a relay */
	pthread_t handle;

	pthread_mutex_t lock;
	pthread_cond_t asked, rests;
	int offers[MOST_OFFERS];
	size_t offer_count;
	bool has_wishes, is_busy, stop_asked, is_abandoned;
};

static void shelve(struct table_builder *builder, uint64_t key, unsigned int runtime, int outcome,
		   struct buf *table)
{
	enum hy_file_state state = HY_FILE_HAS_TABLE;

	if (outcome) {
		state = outcome == -ENOEXEC ? HY_FILE_NOT_ELF : HY_FILE_REFUSED;
		table->size = 0;
	}
	if (table_shelf_add(builder->shelf, key, state, runtime, table) || outcome == -EFBIG)
		notes_add(
			&builder->notes,
			"some stacks are finished from copies, which makes their samples large: unwind tables may take %d MiB each, and %d MiB in all",
			HY_SLAB_SIZE >> 20, HY_MAX_SLABS * (HY_SLAB_SIZE >> 20));
}

/* Returns the number of the runtime that the file holds, or 0. */
static unsigned int recognise(struct table_builder *builder, int fd)
{
	struct runtime_finding finding;
	unsigned int number;

	runtime_recognise(fd, &finding);
	if (finding.note[0])
		notes_add(&builder->notes, "%s", finding.note);
	if (!finding.is_supported)
		return 0;
	number = table_shelf_add_runtime(builder->shelf, &finding.description);
	if (!number)
		notes_add(
			&builder->notes,
			"the target runs more than %d builds of Python and Java, so the stacks of the rest are native only",
			HY_MAX_RUNTIMES);
	return number;
}

/* A runtime's own frames need not wait for its table. Returns its number, or 0. */
static unsigned int announce(struct table_builder *builder, int fd, uint64_t key)
{
	const struct hy_file *pending = table_shelf_find(builder->shelf, key);
	unsigned int runtime = pending ? pending->runtime : recognise(builder, fd);

	if (runtime && !pending &&
	    !table_shelf_add(builder->shelf, key, HY_FILE_PENDING, runtime, &(struct buf){ 0 }))
		log_debug("a file holds runtime %u", runtime);
	return runtime;
}

static bool is_built(const struct table_builder *builder, uint64_t key)
{
	const struct hy_file *file = table_shelf_find(builder->shelf, key);

	return file && file->state != HY_FILE_PENDING;
}

/* The key is that of the very file that was read, however it was reached, and as it was read. */
static void build(struct table_builder *builder, int fd)
{
	uint64_t key = table_shelf_identify(builder->shelf, fd), start_ns = clock_now_ns();
	AUTO_BUF table = { 0 };
	unsigned int runtime;
	int ret;

	if (!key || is_built(builder, key))
		return;
	runtime = announce(builder, fd, key);
	ret = unwind_table_compile(fd, HY_SLAB_SIZE, &table);
	log_debug("an unwind table of %s took %s", units_size(table.size).text,
		  units_duration(clock_now_ns() - start_ns).text);
	if (table_shelf_identify(builder->shelf, fd) == key)
		shelve(builder, key, runtime, ret, &table);
}

static void build_vdso(struct table_builder *builder)
{
	AUTO_BUF table = { 0 };
	int ret = unwind_table_compile_vdso(HY_SLAB_SIZE, &table);

	shelve(builder, HY_VDSO_KEY, 0, ret ? -EIO : 0, &table);
}

/* Following the link takes CAP_SYS_ADMIN, and reading it only the right to trace. */
static int open_wished(const struct hy_wish *wish)
{
	AUTO_CLOSE int root_fd = -1;
	char link[96], path[PATH_MAX];
	ssize_t length;
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", wish->tid, wish->start,
		 wish->end);
	fd = untrusted_open_link(link);
	length = fd < 0 ? readlink(link, path, sizeof(path) - 1) : -1;
	if (length < 0)
		return fd;
	path[length] = '\0';
	root_fd = untrusted_open_root(wish->tid);
	return root_fd < 0 ? root_fd : untrusted_open(root_fd, path);
}

/* Returns whether all were met. */
static bool meet_wishes(struct table_builder *builder)
{
	bool has_met_all = true;

	/* A brief process may not outlast the tables that are ahead of its runtime's. */
	for (size_t i = 0; i < HY_WISHES; i++) {
		struct hy_wish wish = builder->directory->wishes[i];
		AUTO_CLOSE int fd =
			wish.key && !is_built(builder, wish.key) ? open_wished(&wish) : -1;

		if (fd >= 0 && table_shelf_identify(builder->shelf, fd) == wish.key)
			announce(builder, fd, wish.key);
	}
	for (size_t i = 0; i < HY_WISHES; i++) {
		struct hy_wish wish = builder->directory->wishes[i];
		AUTO_CLOSE int fd = -1;

		if (!wish.key)
			continue;
		fd = is_built(builder, wish.key) ? -1 : open_wished(&wish);
		if (fd >= 0)
			build(builder, fd);
		has_met_all &= is_built(builder, wish.key);
		builder->directory->wishes[i].key = 0;
	}
	return has_met_all;
}

static void destroy(struct table_builder *builder)
{
	while (builder->offer_count)
		close(builder->offers[--builder->offer_count]);
	table_shelf_free(builder->shelf);
	free(builder);
}

/* With the lock held, which it lets go of meanwhile. Returns whether there was work. */
static bool work(struct table_builder *builder, uint64_t *wishes_ns)
{
	bool meets_wishes = builder->has_wishes && clock_now_ns() >= *wishes_ns;
	int fd = -1;

	if (meets_wishes) {
		builder->has_wishes = false;
	} else if (builder->offer_count) {
		fd = builder->offers[0];
		memmove(builder->offers, builder->offers + 1, --builder->offer_count * sizeof(fd));
	} else {
		return false;
	}
	builder->is_busy = true;
	pthread_mutex_unlock(&builder->lock);
	if (meets_wishes) {
		__atomic_store_n(&builder->directory->has_wishes, 0, __ATOMIC_SEQ_CST);
		if (!meet_wishes(builder))
			*wishes_ns = clock_now_ns() + WISH_PAUSE_NS;
	} else {
		build(builder, fd);
		close(fd); /* which can block too */
	}
	pthread_mutex_lock(&builder->lock);
	builder->is_busy = false;
	return true;
}

static void *run(void *argument)
{
	struct table_builder *builder = argument;
	uint64_t sweep_ns = 0, wishes_ns = 0;
	bool is_abandoned;

	pthread_setname_np(pthread_self(), "hytrace-tables");
	setpriority(PRIO_PROCESS, gettid(), BUILDER_NICE);
	build_vdso(builder);
	pthread_mutex_lock(&builder->lock);
	while (!builder->stop_asked) {
		struct timespec deadline;

		if (clock_now_ns() >= sweep_ns) {
			table_shelf_sweep(builder->shelf);
			sweep_ns = clock_now_ns() + SWEEP_EVERY_NS;
		}
		if (work(builder, &wishes_ns))
			continue;
		pthread_cond_signal(&builder->rests);
		deadline = clock_deadline(builder->has_wishes ? wishes_ns : sweep_ns);
		pthread_cond_clockwait(&builder->asked, &builder->lock, CLOCK_MONOTONIC, &deadline);
	}
	is_abandoned = builder->is_abandoned;
	pthread_mutex_unlock(&builder->lock);
	if (is_abandoned)
		destroy(builder);
	return NULL;
}

bool table_builder_offer(void *context, int fd)
{
	struct table_builder *builder = context;
	bool has_room;

	pthread_mutex_lock(&builder->lock);
	has_room = builder->offer_count < MOST_OFFERS;
	if (has_room)
		builder->offers[builder->offer_count++] = fd;
	pthread_cond_signal(&builder->asked);
	pthread_mutex_unlock(&builder->lock);
	return has_room;
}

static void offer_path(struct table_builder *builder, const char *path)
{
	int fd = io_open_regular(AT_FDCWD, path);

	if (fd >= 0 && !table_builder_offer(builder, fd))
		close(fd);
}

/* A launched command most likely has the same loader and C library. */
static int offer_own_library(struct dl_phdr_info *library, UNUSED size_t size, void *builder)
{
	if (strstr(library->dlpi_name, "/ld-") || strstr(library->dlpi_name, "/libc."))
		offer_path(builder, library->dlpi_name);
	return 0;
}

int table_builder_new(const struct table_maps *maps, const char *program, struct notes *notes,
		      struct table_builder **out)
{
	struct table_builder *builder = malloc(sizeof(*builder));
	int ret;

	if (!builder)
		return -ENOMEM;
	*builder = (struct table_builder){ .lock = PTHREAD_MUTEX_INITIALIZER,
					   .asked = PTHREAD_COND_INITIALIZER,
					   .rests = PTHREAD_COND_INITIALIZER };
	notes_init_relay(&builder->notes, notes);
	if (program) {
		dl_iterate_phdr(offer_own_library, builder);
		offer_path(builder, program);
	}
	ret = table_shelf_new(maps, &builder->shelf);
	if (!ret) {
		builder->directory = table_shelf_directory(builder->shelf);
		ret = -pthread_create(&builder->handle, NULL, run, builder);
	}
	if (ret)
		destroy(builder);
	else
		*out = builder;
	return ret;
}

void table_builder_free(struct table_builder *builder)
{
	bool is_busy;

	if (!builder)
		return;
	pthread_mutex_lock(&builder->lock);
	builder->stop_asked = true;
	builder->is_abandoned = is_busy = builder->is_busy || builder->offer_count;
	if (is_busy) {
		notes_cut_relay(&builder->notes);
		pthread_detach(builder->handle);
	}
	pthread_cond_signal(&builder->asked);
	pthread_mutex_unlock(&builder->lock);
	if (is_busy)
		return;
	pthread_join(builder->handle, NULL);
	destroy(builder);
}

void table_builder_await(struct table_builder *builder, uint64_t at_most_ns)
{
	struct timespec deadline = clock_deadline(clock_now_ns() + at_most_ns);

	pthread_mutex_lock(&builder->lock);
	while ((builder->is_busy || builder->offer_count) &&
	       !pthread_cond_clockwait(&builder->rests, &builder->lock, CLOCK_MONOTONIC, &deadline))
		;
	pthread_mutex_unlock(&builder->lock);
}

bool table_builder_poll(struct table_builder *builder)
{
	bool is_news;

	if (!__atomic_load_n(&builder->directory->has_wishes, __ATOMIC_ACQUIRE))
		return false;
	pthread_mutex_lock(&builder->lock);
	is_news = !builder->has_wishes;
	builder->has_wishes = true;
	pthread_cond_signal(&builder->asked);
	pthread_mutex_unlock(&builder->lock);
	return is_news;
}
