// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/kernel_names.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/pages.h"
#include "perfdata/layout.h"
#include "symbols/locate.h"

/* What io_read_fd() may ask for beyond the end of a file. */
#define READ_AHEAD (MIB + 1)

void kernel_names_deinit(struct kernel_names *kernel)
{
	kernel_symbols_deinit(&kernel->symbols);
	buf_deinit(&kernel->text);
}

/* An empty buffer with room for a file that knows its size; those in /proc do not. */
static struct buf room_for(int fd)
{
	struct stat status;
	struct buf room = { 0 };

	if (!fstat(fd, &status) && (uint64_t)status.st_size <= KERNEL_SYMBOLS_MAX_SIZE)
		room.data = pages_alloc(status.st_size + READ_AHEAD);
	if (room.data)
		room.capacity = status.st_size + READ_AHEAD;
	return room;
}

static bool read_list(struct kernel_names *kernel, int dir_fd, const char *path)
{
	AUTO_CLOSE int fd = io_open_regular(dir_fd, path);
	struct buf *text = &kernel->text;

	if (fd < 0)
		return false;
	*text = room_for(fd);
	if (!io_read_fd(fd, KERNEL_SYMBOLS_MAX_SIZE, text) &&
	    !kernel_symbols_parse(text->data, text->size, &kernel->symbols) &&
	    kernel->symbols.lines.count)
		return true;
	kernel_symbols_deinit(&kernel->symbols);
	buf_deinit(text);
	return false;
}

static bool is_running_kernel(const struct build_id *recorded)
{
	struct build_id running;

	build_id_of_kernel(&running);
	return build_id_equal(recorded, &running);
}

/* Returns why there are none, or NULL. */
static const char *find_list(struct kernel_names *kernel)
{
	const struct recording *recording = kernel->recording;
	char cached[PATH_MAX];

	if (kernel->kallsyms)
		return read_list(kernel, AT_FDCWD, kernel->kallsyms)
			       ? NULL
			       : "the file of --kallsyms lists no addresses";
	kernel->is_exact = !recording || (recording->dir_fd >= 0 &&
					  read_list(kernel, recording->dir_fd,
						    RECORDING_KCORE_DIR "/" RECORDING_KALLSYMS));
	if (recording && kernel->is_exact)
		return NULL;
	if (recording && (!kernel->id.size || !kernel->recorded_text_at))
		return "the recording does not say which kernel it ran on";
	if (recording && locate_in_home_cache(&kernel->id, "kallsyms", cached, sizeof(cached)) &&
	    read_list(kernel, AT_FDCWD, cached))
		return NULL;
	if (recording && !is_running_kernel(&kernel->id))
		return "the running kernel is not the recorded one";
	return read_list(kernel, AT_FDCWD, "/proc/kallsyms")
		       ? NULL
		       : "/proc/kallsyms hides its addresses from this user";
}

static void load(struct kernel_names *kernel)
{
	uint64_t listed;

	kernel->is_loaded = true;
	kernel->problem = find_list(kernel);
	listed = kernel->recorded_stext ? kernel->symbols.stext_at : kernel->symbols.text_at;
	/* Each boot puts the kernel somewhere else. */
	if (listed && kernel->recorded_text_at)
		kernel->shift = listed - kernel->recorded_text_at;
}

bool kernel_names_find(struct kernel_names *kernel, const char *object, uint64_t address,
		       struct kernel_function *out)
{
	if (!kernel->is_loaded)
		load(kernel);
	if (!kernel_symbols_find(&kernel->symbols, address + kernel->shift, out))
		return false;
	out->start -= kernel->shift;
	/* Modules move apart from the kernel, so a list from another time must agree on them. */
	return !out->module ||
	       (!kernel->shift && (kernel->is_exact || !strcmp(out->module, object)));
}
