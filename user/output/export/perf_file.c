// SPDX-License-Identifier: GPL-2.0-or-later
/* One perf.data file: the recording's own header, and its records as they are, in time order. */
#include "output/export/export.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/stream/merge.h"
#include "analysis/stream/wait_clip.h"
#include "base/io.h"
#include "base/log.h"
#include "base/units.h"
#include "perfdata/header_copy.h"
#include "perfdata/layout.h"
#include "perfdata/synth.h"

/* A reader holds the records of two rounds in order to sort them. */
#define ROUND_SIZE (1 * MIB)

struct pass {
	struct analysis *analysis;
	struct writer *out; /* NULL only measures */
	uint64_t size, round_start;
	uint64_t samples, lost, first_ns, last_ns;
	bool gave_up_order;
};

static void add_record(struct pass *pass, const struct perf_event_header *header)
{
	if (pass->out)
		writer_add(pass->out, header, header->size);
	pass->size += header->size;
}

static void end_round(struct pass *pass)
{
	static const struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, 0,
							sizeof(round) };

	add_record(pass, &round);
	pass->round_start = pass->size;
}

/* Maps and names are kept whoever made them: a selected process may have inherited them. */
static bool is_selected(const struct selection *selection, struct resolver *resolver,
			const struct decoded_record *record)
{
	struct trace_event event;

	switch (record->header->type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!selection_is_narrowed(selection))
			return true;
		resolver_describe(resolver, record, &event);
		return selection_matches(selection, &event);
	default:
		return record->time <= selection->to_ns;
	}
}

/* The thread table knows of losses for which the recorder could write no record. */
static int add_unrecorded_loss(struct pass *pass)
{
	const struct analysis *analysis = pass->analysis;
	const struct perf_event_attr *attr =
		&analysis->recording->header.events.entries.items[0]->attr;
	struct synth_trailer trailer = { .pid = -1, .tid = -1 };
	AUTO_BUF record = { 0 };

	if (pass->lost >= analysis->index->totals.lost || !attr->sample_id_all ||
	    !analysis->recording->is_hytrace || selection_is_narrowed(analysis->selection))
		return 0;
	synth_lost_samples(&record, analysis->index->totals.lost - pass->lost, &trailer);
	if (record.failed)
		return -ENOMEM;
	add_record(pass, (const void *)record.data);
	return 0;
}

static int run_pass(struct pass *pass, struct error *err)
{
	struct analysis *analysis = pass->analysis;
	struct merge_opts opts = { 0, wait_clip_horizon(analysis),
				   pass->out ? "merging" : "measuring" };
	AUTO(resolver) *resolver = NULL;
	AUTO(merge) *merge = NULL;
	CLEANUP(wait_clip_deinit) struct wait_clip clip = { 0 };
	struct decoded_record record;
	int ret;

	if (resolver_new(analysis->machine, &(struct resolver_opts){ 0 }, &resolver) ||
	    merge_new(analysis->index, &opts, &merge))
		return error_no_memory(err);
	while ((ret = merge_next(merge, &record, err)) > 0) {
		const struct decoded_record *clipped = wait_clip_apply(&clip, analysis, &record);

		if (!clipped)
			return error_no_memory(err);
		record = *clipped;
		if (!is_selected(analysis->selection, resolver, &record))
			continue;
		add_record(pass, record.header);
		if (pass->out && pass->out->error)
			return pass->out->error;
		if (record.header->type != PERF_RECORD_LOST ||
		    record.header->misc != LOST_MISC_TRACK)
			pass->lost += record.lost;
		if (record.header->type == PERF_RECORD_SAMPLE) {
			pass->samples++;
			pass->first_ns = pass->first_ns ?: record.time;
			pass->last_ns = MIN(record.time, analysis->index->totals.last_ns);
		}
		if (pass->size - pass->round_start >= ROUND_SIZE && !merge_gave_up_order(merge))
			end_round(pass);
	}
	if (ret)
		return ret;
	pass->gave_up_order = merge_gave_up_order(merge);
	if (add_unrecorded_loss(pass))
		return error_no_memory(err);
	/* Also for an empty selection: perf takes a file without records for a broken one. */
	end_round(pass);
	return 0;
}

/* Where the output starts in its file, or -1 if it cannot be gone back to. */
static off_t rewritable_start(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || fcntl(fd, F_GETFL) & O_APPEND)
		return -1;
	return lseek(fd, 0, SEEK_CUR);
}

static bool has_entry(const struct recording *recording, const char *name)
{
	return recording->dir_fd >= 0 && !faccessat(recording->dir_fd, name, F_OK, 0);
}

static void tell_of_symbols(const struct recording *recording)
{
	AUTO_BUF command = { 0 };

	if (recording->input->unpacked) {
		log_info("symbols stay in the pack; `tar -xf` unpacks them for perf");
		return;
	}
	if (!has_entry(recording, RECORDING_KCORE_DIR "/" RECORDING_KALLSYMS))
		return;
	if (has_entry(recording, RECORDING_BUILDID_DIR "/.build-id"))
		buf_printf(&command, " --buildid-dir %s/" RECORDING_BUILDID_DIR, recording->path);
	log_info(
		"symbols stay in the recording; to use them: perf%s report --kallsyms %s/%s -i FILE",
		buf_text(&command), recording->path, RECORDING_KCORE_DIR "/" RECORDING_KALLSYMS);
}

/* The header gives the size of the records, so for a pipe they are gone through twice. */
static int write_perf_file(const struct export_job *job, struct error *err)
{
	struct analysis *analysis = job->analysis;
	struct pass measure = { .analysis = analysis },
		    pass = { .analysis = analysis, .out = job->out };
	CLEANUP(header_copy_deinit) struct header_copy header;
	off_t start = rewritable_start(job->out->fd);
	AUTO_BUF bytes = { 0 };
	int ret = header_copy_init(&header, analysis->recording, err);

	if (!ret && start < 0)
		ret = run_pass(&measure, err);
	if (ret)
		return ret;
	header_copy_head(&header, measure.size, &bytes);
	if (bytes.failed)
		return error_no_memory(err);
	writer_add(job->out, bytes.data, bytes.size);
	ret = run_pass(&pass, err);
	if (ret)
		return ret;
	bytes.size = 0;
	header_copy_set_times(&header, pass.first_ns, pass.last_ns);
	header_copy_tail(&header, pass.size, &bytes);
	if (bytes.failed)
		return error_no_memory(err);
	writer_add(job->out, bytes.data, bytes.size);
	if (start >= 0 && !writer_flush(job->out)) {
		bytes.size = 0;
		header_copy_head(&header, pass.size, &bytes);
		job->out->error = io_pwrite_all(job->out->fd, bytes.data, bytes.size, start);
	}
	analysis->selected_samples = pass.samples;
	if (pass.gave_up_order)
		warnings_add(&analysis->warnings,
			     "more than %s of records overlap in time, so some are out of order",
			     units_size(MERGE_MAX_BYTES).text);
	if (pass.samples && !writer_flush(job->out))
		tell_of_symbols(analysis->recording);
	return 0;
}

const struct export_format perf_file_format = {
	.name = "perf",
	.is_binary = true,
	.is_private = true,
	.has_no_shares = true,
	.write = write_perf_file,
};
