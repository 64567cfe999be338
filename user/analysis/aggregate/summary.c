// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/summary.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "perfdata/recount.h"

/* A live thread's row has the counts of when it was written, so the data files have to tell. */
static int recount_table(int fd, struct summary *summary, struct error *err)
{
	CLEANUP(recount_deinit) struct recount recount = { 0 };
	int ret = recount_read(fd, summary->path, RECOUNT_READABLE, &recount, err);

	summary->table = recount.table;
	recount.table = (struct thread_table){ 0 };
	return ret;
}

int summary_read(const char *path, struct summary *out, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ret;

	*out = (struct summary){ .path = path };
	if (fd < 0 && errno != ENOTDIR) {
		ret = error_sys(err, -errno, "cannot open %s", path);
		if (ret == -ENOENT)
			error_hint(err, HINT_FOR_NO_RECORDING);
		return ret;
	}
	ret = fd < 0 ? -ENOENT : manifest_read(fd, path, &out->manifest, err);
	if (ret == -ENOENT) {
		ret = error_set(err, ret, "%s is not a hytrace recording", path);
		error_hint(
			err,
			"perf's own recordings have no thread table; `hytrace report` and `script` read them");
	}
	if (ret)
		return ret;
	ret = out->manifest.finished ? thread_table_read(fd, path, &out->table, err)
				     : recount_table(fd, out, err);
	out->lost = out->manifest.lost_unplaced;
	vec_for_each(row, &out->table.rows) {
		out->samples += row->samples;
		out->bridged += row->bridged;
		out->lost += row->lost;
		out->cpu_ns += row->cpu_ns;
	}
	return ret;
}

void summary_deinit(struct summary *summary)
{
	manifest_deinit(&summary->manifest);
	thread_table_deinit(&summary->table);
}
