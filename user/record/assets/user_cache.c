// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/user_cache.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/fsuid.h>

#include "base/caller.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/units.h"
#include "base/vec.h"
#include "record/assets/binary_cache.h"
#include "record/disk/output_dir.h"
#include "record/disk/output_path.h"
#include "symbols/elf_image.h"
#include "symbols/kept_name.h"
#include "sys/untrusted_path.h"

#define DIGEST_LENGTH 40

/* Whose rights this thread has in the file system. */
struct rights {
	uid_t uid;
	bool are_borrowed, are_refused;
};

static struct rights take_callers_rights(void)
{
	struct rights rights = { .uid = geteuid() };
	gid_t gid;

	rights.are_borrowed = caller_used_sudo(&rights.uid, &gid);
	if (!rights.are_borrowed)
		return rights;
	setfsgid(gid);
	setfsuid(rights.uid);
	/* It tells of a failure only by what it returns the next time. */
	rights.are_refused = (uid_t)setfsuid(rights.uid) != rights.uid;
	return rights;
}

static void give_back(struct rights *rights)
{
	if (!rights->are_borrowed)
		return;
	setfsuid(geteuid());
	setfsgid(getegid());
}

#define AS_CALLER(name)           \
	UNUSED CLEANUP(give_back) \
	struct rights name = take_callers_rights()

static int open_cache(void)
{
	AS_CALLER(rights);
	AUTO_CLOSE int home_fd = -1;
	AUTO_CLOSE int caches_fd = -1;
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];
	struct stat status;

	if (rights.are_refused || !caller_cache_dir(path))
		return -ENOENT;
	home_fd = output_path_open_parent(path);
	if (home_fd < 0)
		return home_fd;
	mkdirat(home_fd, basename(path), 0700);
	caches_fd = output_path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
	if (caches_fd < 0)
		return caches_fd;
	if (fstat(caches_fd, &status) || status.st_uid != rights.uid)
		return -EPERM;
	mkdirat(caches_fd, KEPT_CACHE_DIR, 0700);
	fd = output_path_open(caches_fd, KEPT_CACHE_DIR, O_RDONLY | O_DIRECTORY, 0);
	if (fd >= 0 && (fstat(fd, &status) || !kept_cache_is_private(&status, rights.uid)))
		return -EPERM;
	return take_fd(&fd);
}

int user_cache_init(struct user_cache *cache, void (*progress)(void *), void *context)
{
	const char *size = getenv(USER_CACHE_SIZE_VARIABLE);
	uint64_t limit;

	*cache = (struct user_cache){
		.progress = progress, .context = context, .limit = USER_CACHE_DEFAULT_SIZE, .fd = -1
	};
	if (!size || !*size)
		return 0;
	if (units_parse_size(size, &limit))
		return -EINVAL;
	cache->limit = limit;
	return 0;
}

static int copy_in(struct user_cache *cache, const char *name, const struct mapped_file *file)
{
	char partial[KEPT_NAME_SIZE + 16];
	AUTO_CLOSE int fd = -1;
	struct stat status;
	int ret;

	snprintf(partial, sizeof(partial), "%s.%d", name, gettid());
	unlinkat(cache->fd, partial, 0);
	fd = openat(cache->fd, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	cache->has_grown = true;
	ret = binary_copy(file, fd, cache->progress, cache->context);
	if (!ret && (fstat(file->fd, &status) || !mapped_file_is_unchanged(file, &status)))
		ret = -ESTALE;
	if (!ret && (close(take_fd(&fd)) || renameat(cache->fd, partial, cache->fd, name)))
		ret = -errno;
	if (ret)
		unlinkat(cache->fd, partial, 0);
	return ret;
}

static int add_file(struct user_cache *cache, const char *name, const struct mapped_file *file)
{
	uint64_t size = binary_useful_size(file);
	AS_CALLER(rights);
	struct stat status;

	if (cache->size + size > cache->limit / 2 || cache->files >= USER_CACHE_MAX_FILES / 2)
		return -EFBIG;
	cache->size += size;
	cache->files++;
	/* A smaller one was cut by a crash, or is the same build after `strip`. */
	if (!fstatat(cache->fd, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size >= size)
		return utimensat(cache->fd, name, NULL, AT_SYMLINK_NOFOLLOW) ? -errno : 0;
	return output_can_spare(cache->fd, size) ? copy_in(cache, name, file) : -ENOSPC;
}

static bool open_debug_file(const char *path, const char *below, const char *link,
			    const struct build_id *id, struct mapped_file *out)
{
	AUTO_CLOSE int root_fd = open("/", O_PATH | O_CLOEXEC);
	char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "%.*s%s%s", (int)(basename(path) - path), path, below, link);
	out->fd = strcmp(whole, path) ? untrusted_open(root_fd, whole) : -ENOENT;
	if (out->fd >= 0 && (fstat(out->fd, &out->status) || build_id_read_fd(out->fd, &out->id) ||
			     !build_id_equal(&out->id, id)))
		close_at(&out->fd);
	return out->fd >= 0;
}

/* A build that strips its program has the names in this file, and replaces it too. */
static void add_debug_file(struct user_cache *cache, const char *path,
			   const struct mapped_file *file)
{
	struct mapped_file debug = { .fd = -1 };
	const char *link;
	GElf_Word crc;
	Elf *elf;

	if (!file->id.size || elf_image_begin(file->fd, &elf))
		return;
	link = dwelf_elf_gnu_debuglink(elf, &crc);
	if (link && !strchr(link, '/') &&
	    (open_debug_file(path, "", link, &file->id, &debug) ||
	     open_debug_file(path, ".debug/", link, &file->id, &debug)))
		add_file(cache, kept_in_cache(path, kept_stamp(&file->id, NULL).text, "debug").text,
			 &debug);
	close_at(&debug.fd);
	elf_end(elf);
}

int user_cache_add(struct user_cache *cache, const char *path, const struct mapped_file *file)
{
	int ret;

	if (!cache->is_opened)
		cache->fd = open_cache();
	cache->is_opened = true;
	if (cache->fd < 0)
		return cache->fd;
	ret = add_file(cache,
		       kept_in_cache(path, kept_stamp(&file->id, &file->status).text, "elf").text,
		       file);
	if (!ret)
		add_debug_file(cache, path, file);
	return ret;
}

struct entry {
	uint64_t used_ns, size;
	char name[KEPT_NAME_SIZE];
};

static int compare_newest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(b->used_ns, a->used_ns);
}

/* It leaves alone whatever is not named as its own files are. */
static void trim(const struct user_cache *cache)
{
	AS_CALLER(rights);
	AUTO_CLOSEDIR DIR *dir = io_open_dir(cache->fd, ".");
	VEC(struct entry) entries = { 0 };
	uint64_t size = 0, files = 0;

	for (struct dirent *found; dir && (found = io_next_entry(dir));) {
		struct entry entry;
		struct stat status;

		if (strspn(found->d_name, "0123456789abcdef") != DIGEST_LENGTH ||
		    snprintf(entry.name, sizeof(entry.name), "%s", found->d_name) >=
			    (int)sizeof(entry.name) ||
		    fstatat(cache->fd, entry.name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		entry.used_ns = clock_timespec_ns(status.st_mtim);
		entry.size = status.st_size;
		if (vec_push(&entries, entry))
			break;
	}
	vec_sort(&entries, compare_newest_first);
	vec_for_each(entry, &entries) {
		size += entry->size;
		if (size > cache->limit || ++files > USER_CACHE_MAX_FILES)
			unlinkat(cache->fd, entry->name, 0);
	}
	vec_deinit(&entries);
}

void user_cache_deinit(struct user_cache *cache)
{
	if (cache->has_grown)
		trim(cache);
	close_at(&cache->fd);
}
