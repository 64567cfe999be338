// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/kernel_names.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/code/this_machine.h"
#include "base/io.h"
#include "base/pages.h"
#include "base/units.h"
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

/* Returns 0 or a negative errno: -ENODATA for a list without addresses. */
static int read_list(struct kernel_names *kernel, int dir_fd, const char *path)
{
	AUTO_CLOSE int fd = io_open_regular(dir_fd, path);
	struct buf *text = &kernel->text;
	int ret;

	if (fd < 0)
		return fd;
	*text = room_for(fd);
	ret = io_read_fd(fd, KERNEL_SYMBOLS_MAX_SIZE, text)
		      ?: kernel_symbols_parse(text->data, text->size, &kernel->symbols);
	if (!ret && kernel->symbols.lines.count)
		return 0;
	kernel_symbols_deinit(&kernel->symbols);
	buf_deinit(text);
	return ret ?: -ENODATA;
}

static void blame_list(struct kernel_names *kernel, const char *list, int code)
{
	size_t size = sizeof(kernel->problem);

	if (code == -EFBIG)
		snprintf(kernel->problem, size, "%s is larger than %s", list,
			 units_size(KERNEL_SYMBOLS_MAX_SIZE).text);
	else if (code == -ENODATA)
		snprintf(kernel->problem, size, "%s lists no addresses", list);
	else if (code == -EINVAL)
		snprintf(kernel->problem, size, "%s is not a regular file", list);
	else
		snprintf(kernel->problem, size, "%s cannot be read (%s)", list, strerror(-code));
}

/* For a kernel whose list was not kept. Returns why this machine has none either, or NULL. */
static const char *find_local_list(struct kernel_names *kernel)
{
	const struct recording *recording = kernel->recording;
	const char *unproven = "the recording does not say which kernel it ran on";
	char cached[PATH_MAX];

	if (recording && !kernel->recorded_text_at)
		return unproven;
	if (kernel->id.size &&
	    locate_in_home_cache(&kernel->id, "kallsyms", cached, sizeof(cached)) &&
	    !read_list(kernel, AT_FDCWD, cached))
		return NULL;
	if (recording && !this_machine_ran(recording, &kernel->id))
		return kernel->id.size ? "the running kernel is not the recorded one" : unproven;
	if (read_list(kernel, AT_FDCWD, "/proc/kallsyms"))
		return "/proc/kallsyms hides its addresses from this user";
	if (!recording || kernel->id.size ||
	    this_machine_has_text(buf_text(&kernel->text), kernel->recorded_text_at,
				  kernel->recorded_end))
		return NULL;
	kernel_names_deinit(kernel);
	return unproven;
}

static void find_list(struct kernel_names *kernel)
{
	const struct recording *recording = kernel->recording;
	const char *problem;
	int ret = -ENOENT;

	if (kernel->kallsyms) {
		ret = read_list(kernel, AT_FDCWD, kernel->kallsyms);
		if (ret)
			blame_list(kernel, "the file of --kallsyms", ret);
		return;
	}
	if (recording && recording->dir_fd >= 0)
		ret = read_list(kernel, recording->dir_fd,
				RECORDING_KCORE_DIR "/" RECORDING_KALLSYMS);
	kernel->is_exact = !recording || !ret;
	problem = ret ? find_local_list(kernel) : NULL;
	if (problem && ret != -ENOENT)
		blame_list(kernel, "the recording's kallsyms", ret);
	else if (problem)
		snprintf(kernel->problem, sizeof(kernel->problem), "%s", problem);
}

static void load(struct kernel_names *kernel)
{
	uint64_t listed;

	kernel->is_loaded = true;
	find_list(kernel);
	listed = kernel->recorded_stext ? kernel->symbols.stext_at : kernel->symbols.text_at;
	/* Each boot puts the kernel somewhere else. */
	if (listed && kernel->recorded_text_at)
		kernel->shift = listed - kernel->recorded_text_at;
	if (kernel->excerpt && kernel->symbols.text_at)
		kernel->excerpt->text_at = kernel->symbols.text_at - kernel->shift;
	if (kernel->excerpt && kernel->symbols.stext_at)
		kernel->excerpt->stext_at = kernel->symbols.stext_at - kernel->shift;
}

bool kernel_names_has_list(struct kernel_names *kernel)
{
	if (!kernel->is_loaded)
		load(kernel);
	return kernel->symbols.lines.count;
}

bool kernel_names_find(struct kernel_names *kernel, const char *object, uint64_t address,
		       struct kernel_function *out)
{
	if (!kernel_names_has_list(kernel) ||
	    !kernel_symbols_find(&kernel->symbols, address + kernel->shift, out))
		return false;
	out->start -= kernel->shift;
	/* Modules move apart from the kernel, so a list from another time must agree on them. */
	if (out->module && (kernel->shift || (!kernel->is_exact && strcmp(out->module, object))))
		return false;
	if (kernel->excerpt)
		kernel_excerpt_add(kernel->excerpt, address, out);
	return true;
}
