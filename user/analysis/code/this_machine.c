// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/this_machine.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/io.h"
#include "perfdata/layout.h"
#include "symbols/elf_file.h"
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
	return !recording->input->unpacked && !uname(&own) &&
	       is_text(header->hostname, own.nodename) &&
	       is_text(header->os_release, own.release) && is_text(header->arch, own.machine) &&
	       is_newer_than_boot(recording->files.items[0].fd);
}

struct build_id this_machine_vdso(const struct recording *recording,
				  const struct build_id *kernel_id)
{
	AUTO(elf_file) *vdso = NULL;
	struct build_id id = { 0 };
	AUTO_BUF bytes = { 0 };

	if (recording && recording->input->unpacked &&
	    !io_read_file(recording->dir_fd, RECORDING_BUILDID_DIR "/" RECORDING_VDSO_ID,
			  sizeof(id.bytes), &bytes)) {
		id.size = bytes.size;
		memcpy(id.bytes, buf_text(&bytes), bytes.size);
	} else if ((!recording || this_machine_ran(recording, kernel_id)) &&
		   !elf_file_open_own_vdso(&vdso)) {
		id = vdso->id;
	}
	return id;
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
