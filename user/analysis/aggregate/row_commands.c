// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/row_commands.h"

#include "perfdata/decode.h"
#include "perfdata/layout.h"
#include "perfdata/record_walk.h"

/* Each is made anew, since a replay trusts its records. */
static void add_record(struct buf *out, const struct decoded_record *record)
{
	struct synth_trailer trailer = { record->pid, record->tid, record->time, .id = 1 };
	const struct perf_record_task *task = (const void *)record->header;
	const struct perf_event_header *header = record->header;
	enum argv_origin origin;
	struct argv argv;

	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		synth_task(out, header->type, header->misc, task->ppid, task->ptid, &trailer);
	else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
		synth_comm(out, "", header->misc, &trailer);
	else if (argv_from_record(header, &argv, &origin))
		argv_add_record(out, origin, argv.words, argv.size, argv.is_cut, &trailer);
}

int row_commands_read(struct row_commands *commands, const struct recording_input *input)
{
	CLEANUP(warnings_deinit) struct warnings unshown = { 0 };
	AUTO(recording) *recording = NULL;
	AUTO(record_walk) *walk = NULL;
	struct decoded_record record;
	struct walked_record walked;
	struct error err;

	if (recording_open_input(input, &unshown, &recording, &err))
		return 0;
	if (record_walk_new(&walk))
		return -ENOMEM;
	vec_for_each(file, &recording->files) {
		if (strcmp(basename(file->path), RECORDING_TRACK) ||
		    record_walk_start(walk, file, &err))
			continue;
		/* The recorder never compresses it, and what is could fill the memory. */
		while (record_walk_next(walk, &walked, &err) > 0 && !walked.was_compressed)
			if (!decode_record(&recording->header.events, walked.header, &record))
				add_record(&commands->records, &record);
	}
	return replay_init(&commands->replay, &commands->records, 0);
}

void row_commands_deinit(struct row_commands *commands)
{
	replay_deinit(&commands->replay);
	buf_deinit(&commands->records);
}
