// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/summary.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "perfdata/recount.h"

/* What the files lack joins the manifest's notes. */
static int recount_table(int fd, struct summary *summary, struct error *err)
{
	CLEANUP(warnings_deinit) struct warnings lacks = { 0 };
	CLEANUP(recount_deinit) struct recount recount = { 0 };
	int ret = recount_read(fd, summary->path, RECOUNT_READABLE, &recount, err);

	if (ret)
		return ret;
	shortfall_explain(&recount.shortfall, fd, &summary->manifest, &lacks);
	/* The table also knows of losses for which no record could be written. */
	if (summary->manifest.finished && !lacks.count)
		return thread_table_read(fd, summary->path, &summary->table, err);
	summary->table = recount.table;
	recount.table = (struct thread_table){ 0 };
	vec_for_each(lack, &lacks)
		if (manifest_add_note(&summary->manifest, *lack))
			return error_no_memory(err);
	return 0;
}

/*
 * A live thread's row has the counts of when it was written, and files may have been cut since the
 * end. Then the data files have to tell.
 */
static bool table_holds(int fd, const struct manifest *manifest)
{
	struct manifest_sizes sizes = shortfall_measure(fd);

	return manifest->finished && sizes.track_bytes &&
	       !memcmp(&sizes, &manifest->sizes, sizeof(sizes));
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
	ret = table_holds(fd, &out->manifest) ? thread_table_read(fd, path, &out->table, err)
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
