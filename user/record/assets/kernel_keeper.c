// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/kernel_keeper.h"

#include <string.h>

#include "base/units.h"
#include "perfdata/layout.h"

static void save_symbols(const struct kernel_keeper *keeper, const struct buf *symbols)
{
	int dir_fd = keeper->dir->fd, ret = -ENOSPC;
	AUTO_CLOSE int fd = -1;

	if (output_can_spare(dir_fd, symbols->size)) {
		fd = output_make_dir(dir_fd, RECORDING_KCORE_DIR);
		ret = fd < 0 ? fd
			     : output_replace_file(fd, RECORDING_KALLSYMS, symbols->data,
						   symbols->size);
	}
	if (ret)
		notes_add(
			keeper->notes,
			"the kernel's symbols (%s) were not kept, so kernel frames may have no names: %s",
			units_size(symbols->size).text,
			ret == -ENOSPC ? "the disk has too little room" : strerrordesc_np(-ret));
}

/* Reading the kernel's symbols takes longer than all the rest of the start. */
static void *record_kernel_symbols(void *argument)
{
	struct kernel_keeper *keeper = argument;
	struct sink *sink = keeper->sink;
	AUTO_BUF symbols = { 0 };
	AUTO_BUF maps = { 0 };

	kernel_modules_read(&keeper->first_modules);
	kernel_code_read_symbols(keeper->notes, &symbols);
	kernel_code_add_maps(&symbols, &maps);
	kernel_code_add_modules(&keeper->first_modules, &maps);
	kernel_modules_pick_symbols(&symbols, &keeper->first_module_symbols);
	if (symbols.size && keeper->dir)
		save_symbols(keeper, &symbols);
	keeper->error = sink->ops->write_track(sink, &maps);
	return NULL;
}

/* No record announces a module, so those loaded meanwhile are looked for at the end. */
static int record_late_modules(struct kernel_keeper *keeper)
{
	CLEANUP(kernel_modules_deinit) struct kernel_modules added = { 0 };
	const struct output_dir *dir = keeper->dir;
	AUTO_BUF last = { 0 };
	AUTO_BUF merged = { 0 };
	AUTO_BUF maps = { 0 };

	kernel_modules_read_new(&keeper->first_modules, &added);
	if (!added.list.count || !dir)
		return 0;
	kernel_code_read_symbols(keeper->notes, &last);
	if (!last.size)
		return 0;
	kernel_modules_merge_symbols(&keeper->first_modules, &keeper->first_module_symbols, &added,
				     &last, &merged);
	kernel_code_add_modules(&added, &maps);
	if (merged.failed)
		return -ENOMEM;
	save_symbols(keeper, &merged);
	return keeper->sink->ops->write_track(keeper->sink, &maps);
}

int kernel_keeper_start(struct kernel_keeper *keeper)
{
	int ret = -pthread_create(&keeper->thread, NULL, record_kernel_symbols, keeper);

	keeper->has_started = keeper->is_running = !ret;
	return ret;
}

void kernel_keeper_sync(struct kernel_keeper *keeper)
{
	if (keeper->is_running)
		pthread_join(keeper->thread, NULL);
	keeper->is_running = false;
}

int kernel_keeper_finish(struct kernel_keeper *keeper)
{
	kernel_keeper_sync(keeper);
	if (keeper->error || !keeper->has_started)
		return keeper->error;
	return record_late_modules(keeper);
}

void kernel_keeper_deinit(struct kernel_keeper *keeper)
{
	kernel_keeper_sync(keeper);
	kernel_modules_deinit(&keeper->first_modules);
	buf_deinit(&keeper->first_module_symbols);
}
