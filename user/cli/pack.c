// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <string.h>

#include "analysis/stream/packing.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/export_file.h"
#include "cli/reading.h"
#include "record/disk/output_dir.h"

struct settings {
	struct reading_settings reading;
	const char *output;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
}

static const struct flag flags[] = {
	{ "input", 'i', "RECORDING", READING_INPUT_HELP,
	  FLAG_TEXT(struct settings, reading.input) },
	{ "output", 'o', "FILE", "write the pack to FILE; - is standard output",
	  FLAG_TEXT(struct settings, output) },
	{ 0 },
};

static int write_pack(struct packing *packing, struct analysis *analysis, const char *path,
		      struct error *err)
{
	CLEANUP(export_file_deinit) struct export_file file = EXPORT_FILE_INIT;
	int ret;

	if (!strcmp(path, "-"))
		return packing_write(packing, analysis, STDOUT_FILENO, "standard output", err);
	ret = export_file_open_apart(&file, path, 0600, analysis->recording, err);
	ret = ret ?: packing_write(packing, analysis, file.fd, path, err);
	if (ret)
		return ret;
	if (file.temporary)
		output_hand_over(file.fd, "");
	ret = export_file_commit(&file);
	return ret ? error_sys(err, ret, "cannot write to %s", path) : 0;
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	CLEANUP(packing_deinit) struct packing packing = { 0 };
	AUTO(analysis) *analysis = NULL;
	struct error err;
	char **operands;
	int status = command_parse(&pack_command, argc, argv, &settings, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	if (!settings.output)
		return command_usage_error(&pack_command, "pack needs a file to write: -o FILE");
	if (!strcmp(settings.output, "-") && isatty(STDOUT_FILENO))
		return command_usage_error(&pack_command, "a pack is not written to a terminal");
	if (packing_init(&packing, &settings.reading.symbols) && error_no_memory(&err))
		return command_fail(&err);
	status = reading_open(&pack_command, &settings.reading, operands, &analysis);
	if (status != COMMAND_CONTINUE)
		return status;
	/* Past `ulimit -f`, a write then fails as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	if (write_pack(&packing, analysis, settings.output, &err))
		return command_fail(&err);
	/* What has no name here will have none there. */
	analysis_explain(analysis);
	warnings_flush(&analysis->warnings);
	log_info("packed %s sample%s and %s file%s of code into %s",
		 units_count(analysis->index->totals.samples).text,
		 units_plural(analysis->index->totals.samples), units_count(packing.binaries).text,
		 units_plural(packing.binaries), units_size(pack_writer_size(packing.writer)).text);
	return EXIT_SUCCESS;
}

static const struct flag_group groups[] = {
	{ "Input and output", flags, 0 },
	{ "Names", reading_source_flags, offsetof(struct settings, reading) },
	{ 0 },
};

const struct command pack_command = {
	.name = "pack",
	.summary = "Make one compressed file of a recording, with the names of its sampled code",
	.usage = "-o FILE [FLAG...] [RECORDING]",
	.groups = groups,
	.examples = "hytrace pack -o run.tar.zst\n"
		    "hytrace report run.tar.zst",
	.run = run,
};
