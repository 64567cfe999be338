// SPDX-License-Identifier: GPL-2.0-or-later
/* What a user types: flags (a word a line), events, filters, globs, units and control commands. */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "analysis/stream/analysis.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/record_flags.h"
#include "fuzz/fuzz.h"
#include "record/events/matcher.h"

#define MAX_WORDS 64

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define FORMAT(name, id, fields)                                                           \
	"name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2, \
						       0) "\n" fields "\nprint fmt: \"\"\n"

/* A small machine. The formats of the first two are what filters are compiled against. */
/* clang-format off */
static const char *const machine[][2] = {
	{ "tracing/events/sched/sched_all/format", FORMAT("sched_all", 1,
		FIELD("char name[16]", 8, 16, 0) FIELD("pid_t pid", 24, 4, 1)
		FIELD("__data_loc char[] path", 28, 4, 0) FIELD("const char * text", 32, 8, 0)
		FIELD("u8 bytes[4]", 40, 4, 0) FIELD("__rel_loc char[] near", 44, 4, 0)) },
	{ "tracing/events/syscalls/sys_enter_write/format", FORMAT("sys_enter_write", 2,
		FIELD("unsigned int fd", 16, 8, 0) FIELD("const char * buf", 24, 8, 0)
		FIELD("__data_loc char[] __buf_val", 32, 4, 0)) },
	{ "tracing/events/syscalls/sys_exit_write/format", FORMAT("sys_exit_write", 3,
		FIELD("long ret", 16, 8, 1)) },
	{ "tracing/events/header_page", "" },
	{ "tracing/events/header_event", "" },
	{ "pmus/cpu/type", "4\n" },
	{ "pmus/cpu/format/event", "config:0-7,32-35\n" },
	{ "pmus/cpu/format/inv", "config1:63\n" },
	{ "pmus/cpu/events/stalls", "event=0x3c,inv\n" },
	{ "pmus/kprobe/type", "6\n" },
	{ "pmus/kprobe/format/retprobe", "config:0\n" },
	{ "pmus/uprobe/type", "7\n" },
	{ "pmus/uprobe/format/retprobe", "config:0\n" },
	{ "app", "not ELF" },
};
/* clang-format on */

static struct tep_event *formats[2];
static struct tep_handle *tep;
static struct attr_table events;
static int pmus_fd;

WRAP(int, tracefs_open, UNUSED struct error *err)
{
	return open("tracing", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

WRAP(int, pmu_encode, UNUSED int sources_fd, const char *pmu, const char *terms,
     struct perf_event_attr *attr, struct error *err)
{
	return real_pmu_encode(pmus_fd, pmu, terms, attr, err);
}

WRAP(void, pmu_for_each_event, UNUSED int sources_fd,
     void (*visit)(const char *pmu, const char *event, void *context), void *context)
{
	real_pmu_for_each_event(pmus_fd, visit, context);
}

/* No FIFO outside the scratch directory is opened. */
WRAP(int, control_open, struct control *control, const char *spec, struct error *err)
{
	return real_control_open(control, strchr(spec, '/') ? "" : spec, err);
}

/* The reading commands get as far as their selection. */
WRAP(int, analysis_open, UNUSED const char *path, UNUSED const struct symbol_opts *symbols,
     struct selection *selection, UNUSED struct analysis **out, struct error *err)
{
	return selection_bind(selection, &events, 1000, INT64_MAX, err)
		       ?: error_set(err, -ENOENT, "no recording");
}

void target_prepare(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(machine); i++)
		fuzz_write(machine[i][0], machine[i][1], strlen(machine[i][1]));
	pmus_fd = open("pmus", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	tep = tep_alloc();
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		REQUIRE(!tep_parse_format(tep, &formats[i], machine[i][1], strlen(machine[i][1]),
					  i ? "syscalls" : "sched"));
	REQUIRE(!attr_table_add(&events, &(struct perf_event_attr){ 0 }, "sched:sched_all"));
}

/* BPF follows the jumps in a bounded loop, so each has to lead forward, to a test or a verdict. */
static void require_sound(const struct filter_code *code)
{
	for (size_t i = 0; i < code->tests.count; i++) {
		const struct hy_test *test = &code->tests.items[i];

		REQUIRE(test->if_true > i && test->if_false > i);
		REQUIRE(test->if_true < code->tests.count || test->if_true >= HY_FILTER_REJECT);
		REQUIRE(test->if_false < code->tests.count || test->if_false >= HY_FILTER_REJECT);
		if (test->source >= HY_TEST_COMM)
			REQUIRE(test->value - HY_MAX_AWAITED < code->matchers.count);
	}
}

static void compile_filter(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		CLEANUP(filter_code_deinit) struct filter_code code = { 0 };
		uint16_t first_test;
		struct error err = { 0 };

		if (filter_compile(&code, text, formats[i], &first_test, &err))
			REQUIRE(err.message[0]);
		else
			require_sound(&code);
	}
}

/* A pattern, and on the next line a text. libc is the second opinion where the syntaxes agree. */
static void match_glob(char *text)
{
	const char *pattern = strsep(&text, "\n");
	struct hy_matcher matcher;

	for (int is_glob = 0; text && is_glob < 2; is_glob++) {
		uint64_t state = HY_MATCHER_START;

		if (matcher_compile(pattern, is_glob, &matcher))
			continue;
		for (const char *at = text; *at; at++)
			state = hy_matcher_step(&matcher, state, *at);
		if (!is_glob)
			REQUIRE(!(state & matcher.goal) == !!strcmp(pattern, text));
		else if (!strchr(pattern, '[') && !text_ends_with(pattern, "\\"))
			REQUIRE(!(state & matcher.goal) == !!fnmatch(pattern, text, 0));
	}
}

static void parse_units(const char *text)
{
	uint64_t count, value;

	if (!units_parse_count(text, &count)) {
		REQUIRE(count == strtoull(text, NULL, 10) && *units_count(count).text);
		REQUIRE(units_parse_size(text, &value) || value == count);
	}
	if (!units_parse_size(text, &value))
		REQUIRE(*units_size(value).text);
	if (!units_parse_duration(text, &value))
		REQUIRE(*units_duration(value).text);
}

static void take_commands(const char *data, size_t size)
{
	CLEANUP(control_deinit) struct control control = CONTROL_INIT;

	fuzz_write("commands", data, size);
	control.fd = open("commands", O_RDONLY | O_CLOEXEC);
	while (control.fd >= 0 || control.input.size)
		control_next(&control);
}

static void prepare_recording(int argc, char **argv, bool counts)
{
	CLEANUP(record_settings_deinit) struct record_settings settings;
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	struct error err = { 0 };
	char **operands;

	record_settings_init(&settings);
	if (command_parse(&record_command, argc, argv, &settings, &operands) != COMMAND_CONTINUE)
		return;
	record_settings_finish(&settings, &record_command, operands);
	settings.trace.events.counts = counts;
	if (event_plan(&settings.trace.events, &list, &err))
		REQUIRE(err.message[0]);
	else
		require_sound(&list.filters);
}

static void parse_flags(char mode, char *text)
{
	const struct command *readers[] = { &report_command, &script_command, &export_command };
	char *argv[MAX_WORDS + 1] = { "hytrace" };
	AUTO_BUF help = { 0 };
	int argc = 1;

	while (text && *text && argc < MAX_WORDS)
		argv[argc++] = strsep(&text, "\n");
	if (mode == 'r' || mode == 's')
		prepare_recording(argc, argv, mode == 's');
	else
		readers[mode - '1']->run(argc, argv);
	fuzz_take_output(&help);
}

void target_run(char mode, char *data, size_t size)
{
	if (mode == 'f')
		compile_filter(data);
	else if (mode == 'g')
		match_glob(data);
	else if (mode == 'u')
		parse_units(data);
	else if (mode == 'c')
		take_commands(data, size);
	else if (mode && strchr("rs123", mode))
		parse_flags(mode, data);
}
