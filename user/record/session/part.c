// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/session/part.h"

#include <string.h>

#include "base/clock.h"
#include "perfdata/layout.h"
#include "perfdata/recount.h"
#include "record/disk/headers.h"
#include "runtimes/names.h"

static int note_write_error(struct manifest *manifest, int error)
{
	char note[256];

	snprintf(note, sizeof(note),
		 "recording stopped early (%s); what could not be written is not counted as lost",
		 strerrordesc_np(-error));
	return manifest_add_note(manifest, note);
}

int part_write_headers(const struct part *part, struct session *session, uint64_t end_ns)
{
	struct headers_opts headers = { part->opts->events, part->opts->command_line,
					part->opts->files.compression };
	CLEANUP(manifest_deinit)
	struct manifest manifest = {
		.finished = end_ns,
		.start_ns = part->start_ns,
		.end_ns = end_ns,
		.window = part->window,
		.wall_start_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - part->start_ns),
		.target = strdup(part->opts->target),
	};
	int ret = session ? session_describe(session, &manifest) : 0;

	vec_for_each(pause, &part->opts->pauses->spans)
		if (!ret && pause->to_ns > part->start_ns)
			ret = pauses_add(&manifest.pauses, pause->from_ns, pause->to_ns);
	if (!ret && part->write_error)
		ret = note_write_error(&manifest, part->write_error);
	manifest.lost_unplaced -= part->losses_before.lost_unplaced;
	manifest.lost_track -= part->losses_before.lost_track;
	manifest.lost_notices -= part->losses_before.lost_notices;
	manifest.missed_threads -= part->losses_before.missed_threads;
	return ret ?: headers_write(part->dir, &headers, &manifest);
}

int part_init(struct part *part, const struct store_opts *opts, const char *path, struct error *err)
{
	int ret;

	*part = (struct part){ .opts = opts,
			       .start_ns = clock_now_ns(),
			       .names = RECORD_FILE_INIT };
	ret = output_dir_new(path, &part->dir, err)
		      ?: dir_sink_new(part->dir, &part->opts->files, &part->sink, err);
	if (ret)
		return ret;
	ret = part_write_headers(part, NULL, 0);
	if (!ret && !part->opts->budget)
		ret = spool_sink_new(part->opts->files.lanes, dir_sink_as_sink(part->sink),
				     &part->spool);
	return ret ? error_sys(err, ret, "cannot write to %s", part->dir->path) : 0;
}

void part_deinit(struct part *part)
{
	if (part->opts)
		record_file_close(&part->names);
	spool_sink_free(TAKE(part->spool));
	dir_sink_free(TAKE(part->sink));
	output_dir_free(TAKE(part->dir));
}

int part_save_names(struct part *part)
{
	uint64_t position = part->names_position;
	AUTO_BUF entries = { 0 };
	int ret = 0;

	names_copy_since(part->opts->names, &position, &entries);
	if (entries.failed)
		return -ENOMEM;
	/* Past the limit, readers tell of the frames that have no names. */
	if (!entries.size || part->names.size + entries.size > NAMES_FILE_LIMIT)
		return 0;
	if (part->names.fd < 0)
		ret = record_file_create(&part->names, part->dir->own_fd, RECORDING_NAMES);
	ret = ret ?: record_file_append(&part->names, entries.data, entries.size);
	if (!ret)
		part->names_position = position;
	return ret;
}

void part_count_losses_from_now(struct part *part, struct session *session)
{
	struct session_totals totals;

	session_get_totals(session, &totals);
	part->losses_before = (struct manifest){ .lost_unplaced = totals.lost_unplaced,
						 .lost_track = totals.lost_track,
						 .lost_notices = totals.lost_notices,
						 .missed_threads = totals.missed_threads };
}

int part_share_assets(const struct part *from, const struct part *to)
{
	int ret = output_link_tree(from->dir->fd, to->dir->fd, RECORDING_KCORE_DIR);

	ret = ret ?: output_link_tree(from->dir->fd, to->dir->fd, RECORDING_BUILDID_DIR);
	return ret ?: output_link_tree(from->dir->own_fd, to->dir->own_fd, RECORDING_JIT_DIR);
}

int part_recount(const struct part *part, struct session_totals *totals)
{
	CLEANUP(recount_deinit) struct recount recount = { 0 };
	uint64_t traced = totals->tally.samples;
	struct error ignored;
	int ret =
		recount_read(part->dir->fd, part->dir->path, RECOUNT_READABLE, &recount, &ignored);

	if (ret)
		return ret;
	totals->threads = recount.table.rows.count;
	totals->tally = (struct tally){ 0 };
	vec_for_each(row, &recount.table.rows)
		tally_add(&totals->tally, &(struct tally){ .samples = row->samples,
							   .bridged = row->bridged,
							   .lost = row->lost });
	if (traced > totals->tally.samples)
		totals->sampled_ns *= (double)totals->tally.samples / traced;
	ret = thread_table_write(&recount.table, part->dir->own_fd);
	if (!ret)
		output_hand_over(part->dir->own_fd, RECORDING_THREADS);
	return ret;
}
