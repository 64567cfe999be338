// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/disk/headers.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "perfdata/compress.h"
#include "perfdata/header_write.h"
#include "perfdata/layout.h"
#include "perfdata/shortfall.h"
#include "symbols/build_id.h"

/*
 * perf refuses a header that belongs neither to its reader nor to root. So this one file stays
 * root's and is readable by all; the directory's mode keeps others out.
 */
static int write_perf_header(const struct output_dir *dir, const struct buf *content)
{
	int ret = io_replace_file(dir->fd, RECORDING_HEADER, content->data, content->size);
	AUTO_CLOSE int fd = ret ? -1
				: openat(dir->fd, RECORDING_HEADER,
					 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		fchmod(fd, 0644);
	return ret;
}

int headers_write(const struct output_dir *dir, const struct headers_opts *opts,
		  const struct manifest *manifest)
{
	const struct event_list *list = opts->events;
	AUTO_FREE struct header_event *events = calloc(list->events.count, sizeof(*events));
	AUTO_BUF content = { 0 };
	struct manifest measured = *manifest;
	struct build_id kernel;
	int ret;

	if (!events)
		return -ENOMEM;
	for (size_t i = 0; i < list->events.count; i++)
		events[i] = (struct header_event){ list->events.items[i].name,
						   event_recorded_attr(&list->events.items[i]) };
	build_id_of_kernel(&kernel);
	header_write(&(struct header_content){ .events = events,
					       .event_count = list->events.count,
					       .tracing_data = &list->tracing_data,
					       .command_line = opts->command_line,
					       .kernel_build_id = kernel.bytes,
					       .kernel_build_id_size = kernel.size,
					       .start_ns = manifest->start_ns,
					       .wall_start_ns = manifest->wall_start_ns,
					       .end_ns = manifest->end_ns,
					       .compression_level = opts->compression,
					       .compression_chunk = 2 * COMPRESS_CHUNK_SIZE },
		     &content);
	ret = content.failed ? -ENOMEM : write_perf_header(dir, &content);
	if (manifest->finished)
		measured.sizes = shortfall_measure(dir->fd);
	ret = ret ?: manifest_write(&measured, dir->own_fd);
	if (!ret)
		output_hand_over(dir->own_fd, RECORDING_MANIFEST);
	return ret;
}
