// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/reading.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/io.h"
#include "cli/flag_value.h"
#include "cli/linkage.h"

void reading_settings_deinit(struct reading_settings *settings)
{
	selection_deinit(&settings->selection);
}

static struct selection *selection_of(void *settings)
{
	return &((struct reading_settings *)settings)->selection;
}

static int apply_pid(void *settings, const char *value, struct error *err)
{
	return selection_add_pids(selection_of(settings), value, err);
}

static int apply_tid(void *settings, const char *value, struct error *err)
{
	return selection_add_tids(selection_of(settings), value, err);
}

static int apply_comm(void *settings, const char *value, struct error *err)
{
	return selection_add_comms(selection_of(settings), value, err);
}

static int apply_cmdline(void *settings, const char *value, struct error *err)
{
	return selection_add_cmdline(selection_of(settings), value, err);
}

static int apply_event(void *settings, const char *value, struct error *err)
{
	return selection_add_events(selection_of(settings), value, err);
}

static int apply_time(void *settings, const char *value, struct error *err)
{
	return selection_set_time(selection_of(settings), value, err);
}

const struct flag reading_selection_flags[] = {
	{ "input", 'i', "RECORDING", READING_INPUT_HELP,
	  FLAG_TEXT(struct reading_settings, input) },
	{ "pid", 0, "PID[,PID]", "only these processes", .apply = apply_pid },
	{ "tid", 0, "TID[,TID]", "only these threads", .apply = apply_tid },
	{ "comm", 0, "COMM[,COMM]",
	  "only threads while they have these names; a name may be a glob", .apply = apply_comm },
	{ "comms", 'c', "COMM[,COMM]", NULL, .apply = apply_comm },
	{ "cmdline", 0, "PATTERN",
	  "only programs whose command line or title has this text, or a\npart that matches it as a glob; repeat it for any of several",
	  .apply = apply_cmdline },
	{ "event", 'e', "EVENT[,EVENT]", "only these events; a name may be a glob",
	  .apply = apply_event },
	{ "time", 0, "START,END",
	  "only this time; each is empty, seconds as script prints\nthem, +1.5s after the first sample, or 25%",
	  .apply = apply_time },
	{ 0 },
};

static int apply_symfs(void *settings, const char *value, struct error *err)
{
	struct stat status;

	if (stat(value, &status) || !S_ISDIR(status.st_mode))
		return error_set(err, -ENOTDIR, "expected a directory");
	((struct reading_settings *)settings)->symbols.symfs = value;
	return 0;
}

static int take_file(const char **setting, const char *value, struct error *err)
{
	AUTO_CLOSE int fd = io_open_regular(AT_FDCWD, value);

	if (fd < 0)
		return error_set(err, fd, "expected a readable file");
	*setting = value;
	return 0;
}

static int apply_vmlinux(void *settings, const char *value, struct error *err)
{
	return take_file(&((struct reading_settings *)settings)->symbols.vmlinux, value, err);
}

static int apply_kallsyms(void *settings, const char *value, struct error *err)
{
	return take_file(&((struct reading_settings *)settings)->symbols.kallsyms, value, err);
}

static int apply_debuginfod(void *settings, UNUSED const char *value, struct error *err)
{
	if (linkage_is_static()) {
		int ret = error_set(err, -ENOTSUP, "a static build cannot load libdebuginfod");

		error_hint(err, "read the recording with an ordinary build, or give --symfs");
		return ret;
	}
	((struct reading_settings *)settings)->symbols.debuginfod = true;
	return 0;
}

static int apply_inline(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	((struct reading_settings *)settings)->resolve.inlines = INLINE_ALWAYS;
	return 0;
}

static int apply_no_inline(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	((struct reading_settings *)settings)->resolve.inlines = INLINE_NEVER;
	return 0;
}

/* clang-format off */
#define SOURCE_FLAGS \
	{ "symfs", 0, "DIR", "also look for binaries and debug files under DIR", .apply = apply_symfs }, \
	{ "kallsyms", 0, "FILE", "take kernel names from this copy of /proc/kallsyms", \
	  .apply = apply_kallsyms }, \
	{ "vmlinux", 'k', "FILE", "take the kernel's lines and inlined functions from this file", \
	  .apply = apply_vmlinux }, \
	{ "debuginfod", 0, NULL, "fetch what is missing from $DEBUGINFOD_URLS", .apply = apply_debuginfod }
/* clang-format on */

const struct flag reading_source_flags[] = { SOURCE_FLAGS, { 0 } };

const struct flag reading_name_flags[] = {
	SOURCE_FLAGS,
	{ "inline", 0, NULL, "show inlined functions (default with --call-graph dwarf)",
	  .apply = apply_inline },
	{ "no-inline", 0, NULL, "never show inlined functions", .apply = apply_no_inline },
	{ "interpreter-frames", 0, NULL, "also show the native frames that run Python and Java",
	  FLAG_SETS(struct reading_settings, resolve.shows_interpreter) },
	{ 0 },
};

int reading_parse_sort_keys(const char *value, struct sort_keys *keys, struct error *err)
{
	AUTO_FREE char *copy = strdup(value);

	keys->count = 0;
	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, ",");
		/* perf takes this short form too. */
		int key =
			strcmp(name, "sym") ? flag_choice(name, sort_key_names, err) : SORT_SYMBOL;

		if (key < 0)
			return key;
		if (!sort_keys_has(keys, key))
			keys->keys[keys->count++] = key;
	}
	return copy ? 0 : error_no_memory(err);
}

int reading_take_path(const struct command *command, char **operands, const char **path)
{
	if (!*path)
		*path = *operands ? *operands++ : recording_input_default();
	if (*operands)
		return command_usage_error(command, "unexpected argument '%s'", *operands);
	return COMMAND_CONTINUE;
}

int reading_open(const struct command *command, struct reading_settings *settings, char **operands,
		 struct analysis **out)
{
	int status = reading_take_path(command, operands, &settings->input);
	struct error err;

	if (status != COMMAND_CONTINUE)
		return status;
	signal(SIGPIPE, SIG_IGN);
	settings->symbols.wants_inlines = settings->resolve.inlines == INLINE_ALWAYS;
	settings->symbols.wants_lines = settings->resolve.source_lines;
	if (analysis_open(settings->input, &settings->symbols, &settings->selection, out, &err))
		return command_fail(&err);
	return COMMAND_CONTINUE;
}

int reading_open_before(const struct reading_settings *settings, const char *path,
			struct reading_pair *pair)
{
	struct error err;

	if (selection_copy(&settings->selection, &pair->before_selection))
		return error_no_memory(&err), command_fail(&err);
	return analysis_open(path, &settings->symbols, &pair->before_selection, &pair->before, &err)
		       ? command_fail(&err)
		       : COMMAND_CONTINUE;
}

void reading_pair_deinit(struct reading_pair *pair)
{
	analysis_free(pair->before);
	analysis_free(pair->after);
	selection_deinit(&pair->before_selection);
}

int reading_finish(struct writer *out, const char *name, int ret, struct error *err)
{
	if (writer_flush(out) == -EPIPE)
		return EXIT_SUCCESS;
	if (out->error)
		ret = error_sys(err, out->error, "cannot write to %s", name);
	return ret ? command_fail(err) : EXIT_SUCCESS;
}
