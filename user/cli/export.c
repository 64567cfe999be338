// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "output/export.h"

static const struct export_format *const formats[] = {
	&folded_format,
};

struct settings {
	struct reading_settings reading;
	const struct export_format *format;
	const char *output;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
}

static int apply_format(void *context, const char *value, struct error *err)
{
	const char *names[ARRAY_SIZE(formats) + 1] = { 0 };
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i]->name;
	index = flag_choice(value, names, err);
	if (index < 0)
		return index;
	((struct settings *)context)->format = formats[index];
	return 0;
}

static int apply_output(void *context, const char *value, UNUSED struct error *err)
{
	((struct settings *)context)->output = strcmp(value, "-") ? value : NULL;
	return 0;
}

static const struct flag flags[] = {
	{ "format", 0, "FORMAT", "folded: a line for each distinct stack, for flame graphs",
	  apply_format },
	{ "output", 'o', "FILE", "write to FILE instead of standard output", apply_output },
	{ 0 },
};

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat status;

	return !stat(path, &status) && status.st_dev == other->st_dev &&
	       status.st_ino == other->st_ino;
}

static int open_output(const char *path, const struct recording *recording, struct error *err)
{
	struct stat status;
	int fd;

	if (!stat(path, &status))
		vec_for_each(file, &recording->files)
			if (is_same_file(file->path, &status))
				return error_set(
					err, -EEXIST,
					"cannot write to %s: it is the recording that is being read",
					path);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	return fd < 0 ? error_sys(err, -errno, "cannot write to %s", path) : fd;
}

static int write_export(const struct settings *settings, struct analysis *analysis)
{
	struct writer out;
	struct export_job job = { analysis, settings->reading.resolve, &out };
	struct error err;
	AUTO_CLOSE int fd =
		settings->output ? open_output(settings->output, analysis->recording, &err) : -1;
	int ret;

	if (settings->output && fd < 0)
		return command_fail(&err);
	writer_init(&out, settings->output ? fd : STDOUT_FILENO);
	warnings_flush(&analysis->warnings);
	ret = settings->format->write(&job, &err);
	if (!ret && !writer_flush(&out)) {
		analysis_explain(analysis);
		warnings_flush(&analysis->warnings);
		if (fd >= 0 && close(take_fd(&fd)))
			out.error = -errno;
	}
	return reading_finish(&out, settings->output ?: "standard output", ret, &err);
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	AUTO(analysis) *analysis = NULL;
	char **operands;
	int status = command_parse(&export_command, argc, argv, &settings, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	if (!settings.format)
		return command_usage_error(&export_command,
					   "export needs a --format, such as folded");
	status = reading_open(&export_command, &settings.reading, operands, &analysis);
	return status == COMMAND_CONTINUE ? write_export(&settings, analysis) : status;
}

static const struct flag_group groups[] = {
	{ "What to write", flags, 0 },
	READING_FLAG_GROUPS(struct settings, reading),
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.summary = "Write a recording in a format that other tools read",
	.usage = "--format FORMAT [-o FILE] [FLAG...] [DIR]",
	.groups = groups,
	.examples = "hytrace export --format folded | flamegraph.pl > profile.svg\n"
		    "hytrace export --format folded --comm worker -o worker.folded",
	.run = run,
};
