// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/bundle.h"

#include <fcntl.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "base/u64map.h"
#include "record/assets/binary_cache.h"
#include "record/assets/user_cache.h"
#include "record/disk/output_dir.h"
#include "sys/privilege.h"
#include "sys/untrusted_path.h"

#define TOTAL_LIMIT (8 * GIB)
/*
 * A binary that is overwritten in place is gone before anyone could react. So small ones outside
 * the system's directories are copied in case, and the copy is dropped at the end if it was not
 * needed.
 */
#define PRECAUTION_SIZE (16 * MIB)
#define PRECAUTION_TOTAL (128 * MIB)
#define NEW_FOR_SECONDS (7L * 24 * 3600)
#define RECORDS_LIMIT (256 * KIB)
#define MAX_BINARIES 100000
/* When nothing is kept, they only save reading a build id again. */
#define MAX_UNKEPT_BINARIES 4096
/* A file that has stayed in place is looked at less and less often. */
#define LONGEST_PAUSE_NS (60 * NS_PER_SEC)

enum binary_state {
	BINARY_MISSING,	 /* out of reach so far */
	BINARY_IN_PLACE, /* at its path in hytrace's root, when last looked at */
	BINARY_KEPT,
};

struct binary {
	enum binary_state state;
	struct mapped_file file; /* fd is open while it is queued or watched */
	struct build_id id;	 /* the file's own, or that of its content */
	uint64_t held_ns, next_look_ns;
	bool is_queued, is_watched;
	bool is_remembered; /* for after the recording */
	struct buf records; /* of a file in place that has no id of its own */
	TAILQ_ENTRY(binary) list;
	char path[];
};

/* One for each build id in the cache. */
struct copy {
	struct build_id id;
	bool is_needed;
};

struct bundle {
	struct bundle_opts opts;
	struct u64map binaries, copies;
	TAILQ_HEAD(, binary) queued, watched;
	unsigned int open_files;
	uint64_t size;
	bool has_complained; /* of the cache's size */
};

int bundle_new(const struct bundle_opts *opts, struct bundle **out)
{
	struct bundle *bundle = calloc(1, sizeof(*bundle));

	if (!bundle)
		return -ENOMEM;
	bundle->opts = *opts;
	TAILQ_INIT(&bundle->queued);
	TAILQ_INIT(&bundle->watched);
	*out = bundle;
	return 0;
}

static void forget_binaries(struct bundle *bundle)
{
	u64map_for_each(entry, &bundle->binaries) {
		struct binary *binary = entry->value;

		close_at(&binary->file.fd);
		buf_deinit(&binary->records);
	}
	u64map_deinit_values(&bundle->binaries);
}

void bundle_free(struct bundle *bundle)
{
	if (!bundle)
		return;
	forget_binaries(bundle);
	u64map_deinit_values(&bundle->copies);
	free(bundle);
}

static uint64_t key_of_id(const struct build_id *id)
{
	return hash_bytes(id, sizeof(*id));
}

static bool has_room(const struct bundle *bundle, uint64_t size, uint64_t limit)
{
	return bundle->size + size <= limit && output_can_spare(bundle->opts.dir_fd, size);
}

static int copy_binary(struct bundle *bundle, const struct binary *binary)
{
	struct copy *copy = u64map_get(&bundle->copies, key_of_id(&binary->id));
	bool is_needed = binary->state == BINARY_KEPT;
	uint64_t size = binary_useful_size(&binary->file);
	int ret;

	if (copy) {
		copy->is_needed |= is_needed;
		return 0;
	}
	if (size > BINARY_SIZE_LIMIT)
		return -EFBIG;
	if (!has_room(bundle, size, is_needed ? TOTAL_LIMIT : PRECAUTION_TOTAL))
		return -ENOSPC;
	copy = malloc(sizeof(*copy));
	ret = copy ? binary_cache_add(bundle->opts.dir_fd, &binary->file, &binary->id,
				      bundle->opts.progress, bundle->opts.context)
		   : -ENOMEM;
	ret = ret ?: u64map_put(&bundle->copies, key_of_id(&binary->id), copy);
	if (ret) {
		free(copy);
		return ret;
	}
	*copy = (struct copy){ binary->id, is_needed };
	bundle->size += size;
	return 0;
}

static void let_go(struct bundle *bundle, struct binary *binary)
{
	if (binary->is_queued)
		TAILQ_REMOVE(&bundle->queued, binary, list);
	else if (binary->is_watched)
		TAILQ_REMOVE(&bundle->watched, binary, list);
	binary->is_queued = binary->is_watched = false;
	bundle->open_files -= binary->file.fd >= 0;
	close_at(&binary->file.fd);
}

static void note_failure(struct bundle *bundle, const struct binary *binary, int cause)
{
	char reason[64];

	notes_add(bundle->opts.notes, "cannot keep a copy of %s, so its code may have no names: %s",
		  binary->path,
		  cause == -ESTALE ? "it was overwritten"
				   : strerror_r(-cause, reason, sizeof(reason)));
}

static void watch(struct bundle *bundle, struct binary *binary)
{
	binary->is_watched = true;
	TAILQ_INSERT_TAIL(&bundle->watched, binary, list);
}

bool bundle_copy_next(struct bundle *bundle)
{
	struct binary *binary = TAILQ_FIRST(&bundle->queued);
	int ret;

	if (!binary)
		return false;
	ret = binary->id.size ? 0 : binary_content_id(&binary->file, &binary->id);
	ret = ret ?: copy_binary(bundle, binary);
	if (ret && binary->state == BINARY_IN_PLACE) {
		TAILQ_REMOVE(&bundle->queued, binary, list);
		binary->is_queued = false;
		watch(bundle, binary);
		return true;
	}
	if (ret)
		note_failure(bundle, binary, ret);
	let_go(bundle, binary);
	return true;
}

/* A package's files are older than its installation, so a new one is from `make install`. */
static bool may_be_rebuilt(const struct binary *binary)
{
	static const char *const system_dirs[] = { "/usr/bin/",	  "/usr/sbin/",	 "/usr/lib",
						   "/usr/share/", "/lib",	 "/bin/",
						   "/sbin/",	  "/nix/store/", "/snap/" };

	for (size_t i = 0; i < ARRAY_SIZE(system_dirs); i++)
		if (text_starts_with(binary->path, system_dirs[i]))
			return binary->file.status.st_mtime > time(NULL) - NEW_FOR_SECONDS;
	return true;
}

static bool is_worth_precaution(const struct binary *binary)
{
	return may_be_rebuilt(binary) && (uint64_t)binary->file.status.st_size <= PRECAUTION_SIZE;
}

/* Takes the file. An open descriptor is what lets a deleted or replaced binary be copied later. */
static void hold(struct bundle *bundle, struct binary *binary, const struct mapped_file *file,
		 bool is_here)
{
	let_go(bundle, binary);
	binary->records.size = 0;
	binary->is_remembered = false;
	binary->held_ns = binary->next_look_ns = clock_now_ns();
	binary->file = *file;
	binary->id = file->id;
	binary->state = is_here && bundle->opts.mode != BUNDLE_ALL ? BINARY_IN_PLACE : BINARY_KEPT;
	bundle->open_files++;
	if (bundle->opts.mode == BUNDLE_NONE || !file->is_elf) {
		binary->state = BINARY_KEPT;
		let_go(bundle, binary);
		return;
	}
	if (binary->state == BINARY_KEPT && !binary->id.size)
		binary_content_id(file, &binary->id);
	if (binary->state == BINARY_KEPT || is_worth_precaution(binary)) {
		binary->is_queued = true;
		TAILQ_INSERT_TAIL(&bundle->queued, binary, list);
	} else {
		watch(bundle, binary);
	}
	while (bundle->open_files > bundle->opts.open_files)
		if (!bundle_copy_next(bundle))
			let_go(bundle, TAILQ_FIRST(&bundle->watched));
}

static struct binary *binary_of(struct bundle *bundle, const struct perf_record_mmap2 *record)
{
	size_t length = strlen(record->path);
	uint64_t key = mapped_file_key(record);
	struct binary *binary = u64map_get(&bundle->binaries, key);

	if (binary || bundle->binaries.count >= MAX_BINARIES)
		return binary;
	binary = calloc(1, sizeof(*binary) + length + 1);
	if (!binary || u64map_put(&bundle->binaries, key, binary)) {
		free(binary);
		return NULL;
	}
	binary->file.fd = -1;
	memcpy(binary->path, record->path, length);
	return binary;
}

bool bundle_take(struct bundle *bundle, struct perf_record_mmap2 *record, pid_t parent)
{
	bool has_id = mapped_file_id(record).size, is_here;
	struct mapped_file file;
	struct binary *binary;

	if (has_id && bundle->opts.mode == BUNDLE_NONE)
		return false;
	binary = binary_of(bundle, record);
	if (!binary || (has_id && binary->state != BINARY_MISSING))
		return false;
	/* An inode can get new content, so without an id the file is looked at every time. */
	is_here = !mapped_file_open_here(record, &file);
	if (is_here || !mapped_file_open_there(record, parent, bundle->opts.roots, &file)) {
		if (binary->state == BINARY_MISSING ||
		    !mapped_file_is_unchanged(&binary->file, &file.status))
			hold(bundle, binary, &file, is_here);
		else
			close(file.fd);
	}
	if (binary->state == BINARY_IN_PLACE && !binary->file.id.size) {
		/* With an id that the file lacks, perf would refuse the file at its path. */
		if (binary->records.size < RECORDS_LIMIT)
			buf_add(&binary->records, record, record->header.size);
		return false;
	}
	if (!has_id && binary->id.size)
		mapped_file_set_id(record, &binary->id);
	return !has_id && binary->id.size;
}

static int keep_displaced(struct bundle *bundle, struct binary *binary)
{
	struct copy *copy =
		binary->id.size ? u64map_get(&bundle->copies, key_of_id(&binary->id)) : NULL;
	struct stat status;

	if (copy) {
		copy->is_needed = true;
		return 0;
	}
	if (binary->file.fd < 0)
		return -ENOENT;
	if (binary->file.id.size)
		return copy_binary(bundle, binary);
	if (fstat(binary->file.fd, &status) || !mapped_file_is_unchanged(&binary->file, &status))
		return -ESTALE;
	return binary_content_id(&binary->file, &binary->id) ?: copy_binary(bundle, binary);
}

static int add_to_cache(struct user_cache *cache, const struct binary *binary)
{
	AUTO_CLOSE int root_fd = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int fd = untrusted_open(root_fd, binary->path);
	struct mapped_file file = binary->file;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !mapped_file_is_unchanged(&file, &status))
		return -ESTALE;
	file.fd = fd;
	return user_cache_add(cache, binary->path, &file);
}

/* Sees to it that a file which is still in place can be told from its next build, and outlives it.
 */
static void remember(struct bundle *bundle, struct binary *binary, struct user_cache *cache)
{
	struct copy *copy = u64map_get(&bundle->copies, key_of_id(&binary->id));
	int ret;

	binary->is_remembered = true;
	if (!binary->file.id.size)
		binary_cache_add_stamp(bundle->opts.dir_fd, binary->path, &binary->file);
	if (!cache->limit || !may_be_rebuilt(binary))
		return;
	ret = add_to_cache(cache, binary);
	if (ret)
		log_debug("%s is not in the cache: %s", binary->path, strerrordesc_np(-ret));
	/* For a user without a home, the recording has to hold what is small. */
	if (ret && copy && binary->file.id.size)
		copy->is_needed = true;
}

static void remember_all(struct bundle *bundle)
{
	CLEANUP(user_cache_deinit) struct user_cache cache;

	if (user_cache_init(&cache, bundle->opts.progress, bundle->opts.context) &&
	    !bundle->has_complained) {
		notes_add(bundle->opts.notes, "$" USER_CACHE_SIZE_VARIABLE
					      " was ignored: expected a size such as 500M, or 0");
		bundle->has_complained = true;
	}
	u64map_for_each(entry, &bundle->binaries) {
		struct binary *binary = entry->value;

		if (binary->state == BINARY_IN_PLACE && !binary->is_remembered)
			remember(bundle, binary, &cache);
	}
}

void bundle_review(struct bundle *bundle, bool is_thorough, struct buf *renamed)
{
	uint64_t now_ns = clock_now_ns();

	if (bundle->opts.mode == BUNDLE_NONE) {
		if (bundle->binaries.count > MAX_UNKEPT_BINARIES)
			forget_binaries(bundle);
		return;
	}
	while (bundle_copy_next(bundle))
		;
	u64map_for_each(entry, &bundle->binaries) {
		struct binary *binary = entry->value;
		struct stat status;
		int ret;

		if (binary->state != BINARY_IN_PLACE ||
		    (!is_thorough && now_ns < binary->next_look_ns))
			continue;
		binary->next_look_ns =
			now_ns + MIN((now_ns - MIN(now_ns, binary->held_ns)) / 8, LONGEST_PAUSE_NS);
		if (!stat(binary->path, &status) &&
		    mapped_file_is_unchanged(&binary->file, &status))
			continue;
		binary->state = BINARY_KEPT;
		ret = keep_displaced(bundle, binary);
		if (ret)
			note_failure(bundle, binary, ret);
		for (size_t at = 0; !ret && at < binary->records.size;) {
			struct perf_record_mmap2 *record = (void *)(binary->records.data + at);

			mapped_file_set_id(record, &binary->id);
			buf_add(renamed, record, record->header.size);
			at += record->header.size;
		}
		buf_deinit(&binary->records);
		let_go(bundle, binary);
	}
	remember_all(bundle);
}

void bundle_finish(struct bundle *bundle)
{
	const struct binary *example = NULL;
	size_t missing = 0;

	u64map_for_each(entry, &bundle->copies) {
		struct copy *copy = entry->value;

		if (!copy->is_needed)
			binary_cache_remove(bundle->opts.dir_fd, &copy->id);
	}
	u64map_for_each(entry, &bundle->binaries) {
		const struct binary *binary = entry->value;

		if (binary->state == BINARY_MISSING &&
		    !text_starts_with(binary->path, "/memfd:doublemapper") &&
		    !text_starts_with(binary->path, "/dev/zero") &&
		    !text_starts_with(binary->path, "/SYSV")) {
			example = binary;
			missing++;
		}
	}
	if (example && bundle->opts.mode != BUNDLE_NONE)
		notes_add(
			bundle->opts.notes,
			"%s%s was out of reach before it could be kept, so its code will have no names%s",
			example->path, missing > 1 ? ", among others," : "",
			privilege_has(CAP_SYS_PTRACE)
				? ""
				: "; reaching into another process's root takes CAP_SYS_PTRACE");
}
