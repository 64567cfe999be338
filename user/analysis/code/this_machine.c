// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/this_machine.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "symbols/kernel_symbols.h"

static bool is_text(const char *recorded, const char *own)
{
	return recorded && !strcmp(recorded, own);
}

static bool is_newer_than_boot(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_mtim.tv_sec >= 0 &&
	       clock_timespec_ns(status.st_mtim) + clock_read_ns(CLOCK_BOOTTIME) >=
		       clock_read_ns(CLOCK_REALTIME);
}

bool this_machine_ran(const struct recording *recording, const struct build_id *kernel_id)
{
	const struct header_info *header = &recording->header;
	struct build_id running;
	struct utsname own;

	if (kernel_id->size) {
		build_id_of_kernel(&running);
		return build_id_equal(kernel_id, &running);
	}
	return !uname(&own) && is_text(header->hostname, own.nodename) &&
	       is_text(header->os_release, own.release) && is_text(header->arch, own.machine) &&
	       is_newer_than_boot(recording->files.items[0].fd);
}

static bool is_at(const char *kallsyms, const char *name, uint64_t address)
{
	uint64_t listed = 0;

	return kernel_symbols_named(kallsyms, name, &listed) && listed == address;
}

/* Which symbols bound the map depends on the architecture, and on the version of perf. */
bool this_machine_has_text(const char *kallsyms, uint64_t start, uint64_t end)
{
	return (is_at(kallsyms, "_text", start) || is_at(kallsyms, "_stext", start)) &&
	       (is_at(kallsyms, "_etext", end) || is_at(kallsyms, "_edata", end));
}
