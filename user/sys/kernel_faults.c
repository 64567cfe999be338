// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/kernel_faults.h"

#include "base/io.h"

int kernel_faults_count(long *out, struct error *err)
{
	long warnings, oopses;
	int ret = io_read_long(AT_FDCWD, "/sys/kernel/warn_count", &warnings)
			  ?: io_read_long(AT_FDCWD, "/sys/kernel/oops_count", &oopses);

	if (!ret) {
		*out = warnings + oopses;
		return 0;
	}
	ret = error_sys(err, ret, "cannot read warn_count and oops_count in /sys/kernel");
	error_hint(err, "kernels from before 2023 lack them; use --snapshot-on kprobe:add_taint");
	return ret;
}
