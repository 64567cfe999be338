// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"

/* TIME-NUMBER-SERVICE.KIND.pb.gz, which sorts by age. */
#define OWN_NAMES "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9]*Z-[0-9]*-*cpu.pb.gz"

struct folder {
	struct courier courier;
	int fd;
	size_t most_files, serial;
	VEC(char *) names; /* the oldest first */
};

static void free_folder(struct courier *courier)
{
	struct folder *folder = container_of(courier, struct folder, courier);

	vec_for_each(name, &folder->names)
		free(*name);
	vec_deinit(&folder->names);
	close_at(&folder->fd);
	free(folder);
}

static int remember(struct folder *folder, const char *name)
{
	AUTO_FREE char *copy = strdup(name);

	if (!copy || vec_push(&folder->names, copy))
		return -ENOMEM;
	return !TAKE(copy);
}

static void remove_oldest(struct folder *folder)
{
	size_t excess = folder->names.count - MIN(folder->names.count, folder->most_files);

	if (!excess)
		return;
	for (size_t i = 0; i < excess; i++) {
		unlinkat(folder->fd, folder->names.items[i], 0);
		free(folder->names.items[i]);
	}
	folder->names.count -= excess;
	memmove(folder->names.items, folder->names.items + excess,
		folder->names.count * sizeof(char *));
}

static void make_name(struct folder *folder, const struct parcel *parcel, struct buf *out)
{
	time_t seconds = parcel->wall_ns / NS_PER_SEC;
	char when[32];
	struct tm parts;

	strftime(when, sizeof(when), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &parts));
	do {
		out->size = 0;
		buf_printf(out, "%s-%06zu-", when, ++folder->serial % 1000000);
		label_set_name_service(&parcel->labels, out);
		buf_add_text(out, parcel->is_wait ? ".off_cpu.pb.gz" : ".cpu.pb.gz");
	} while (!out->failed && !faccessat(folder->fd, out->data, F_OK, AT_SYMLINK_NOFOLLOW));
}

static enum delivery write_file(struct courier *courier, const struct parcel *parcel,
				struct attempt *attempt)
{
	struct folder *folder = container_of(courier, struct folder, courier);
	AUTO_BUF name = { 0 };
	int ret;

	make_name(folder, parcel, &name);
	ret = name.failed ? -ENOMEM
			  : io_replace_file(folder->fd, name.data, parcel->body.data,
					    parcel->body.size);
	if (ret) {
		error_describe(&attempt->reason, 0, "%s", strerrordesc_np(-ret));
		return DELIVERY_LATER;
	}
	remember(folder, name.data);
	remove_oldest(folder);
	return DELIVERY_DONE;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int list_own_files(struct folder *folder)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(folder->fd, ".");
	struct dirent *entry;

	while (dir && (entry = io_next_entry(dir)))
		if (!fnmatch(OWN_NAMES, entry->d_name, 0) && remember(folder, entry->d_name))
			return -ENOMEM;
	vec_sort(&folder->names, compare_names);
	return 0;
}

int folder_new(int fd, const char *path, size_t most_files, struct courier **out)
{
	struct folder *folder = malloc(sizeof(*folder));
	int ret;

	if (!folder) {
		close(fd);
		return -ENOMEM;
	}
	*folder =
		(struct folder){ { path, write_file, free_folder }, fd, .most_files = most_files };
	ret = faccessat(fd, ".", W_OK, AT_EACCESS) ? -errno : list_own_files(folder);
	if (ret)
		free_folder(&folder->courier);
	else
		*out = &folder->courier;
	return ret;
}
