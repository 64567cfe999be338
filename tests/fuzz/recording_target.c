// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A recording, through every command that reads one. The input is its files in the order of
 * `files`, with a separator between them.
 */
#include <fcntl.h>
#include <json-c/json.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/commands.h"
#include "fuzz/fuzz.h"
#include "perfdata/tracing_data_read.h"
#include "record/disk/repair.h"

#define SEPARATOR "\n--8<--\n"
#define FREE_TRIALS 100
#define INPUTS_PER_TRIAL 100

static const char *const files[] = {
	"hytrace.data/data",
	"hytrace.data/hytrace/manifest.json",
	"hytrace.data/hytrace/threads",
	"hytrace.data/kcore_dir/kallsyms",
	"hytrace.data/hytrace/jit/perf-10.map",
	"hytrace.data/data.track",
	"hytrace.data/data.10",
	"hytrace.data/data.11",
	"hytrace.data/data.more.0",
};

enum form {
	BINARY,
	TEXT,
	JSON
};

/* Kept inputs depend on the order: 'a' is the first, and repair is 'z'. */
static const struct view {
	const struct command *command;
	enum form form;
	const char *flags;
} views[] = {
	{ &info_command, TEXT, "" },
	{ &info_command, JSON, "--json" },
	{ &report_command, TEXT, "" },
	{ &report_command, JSON, "--json --children --time 10%,90%" },
	{ &report_command, TEXT, "--tree callers" },
	{ &report_command, TEXT, "--wall" },
	{ &report_command, JSON, "--wall --json" },
	{ &script_command, TEXT, "--srcline" },
	{ &script_command, JSON, "--json" },
	{ &export_command, TEXT, "--format folded --wall" },
	{ &export_command, TEXT, "--format flamegraph" },
	{ &export_command, BINARY, "--format html" },
	{ &export_command, BINARY, "--format pprof" },
	{ &export_command, BINARY, "--format perfetto" },
	{ &export_command, BINARY, "--format perf" },
	{ &script_command, TEXT, "-i hytrace.data/data" },
};

static const struct command *running;
static uint64_t inputs;

/* One thread, so that an input always takes the same path. */
WRAP(unsigned int, parallel_workers, void)
{
	return 1;
}

/*
 * Under ASan a fork costs as much as twenty inputs. So formats that have passed their trial are not
 * tried again, and once the seeds have passed, new ones are tried only now and then, and only for
 * `script`, which does most with them.
 */
WRAP(int, tracing_data_parse, const void *data, size_t size, bool is_trusted,
     struct tep_handle **out, struct error *err)
{
	static uint64_t passed[1 << 16], trials;
	uint64_t hash = hash_bytes(data, size), *slot = &passed[hash % ARRAY_SIZE(passed)];
	int ret;

	is_trusted = is_trusted || *slot == hash;
	if (!is_trusted &&
	    trials >= FREE_TRIALS + (running == &script_command ? inputs / INPUTS_PER_TRIAL : 0))
		return error_set(err, -EBADMSG, "not tried");
	trials += !is_trusted;
	ret = real_tracing_data_parse(data, size, is_trusted, out, err);
	if (!ret)
		*slot = hash;
	return ret;
}

static void unpack(const char *data, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
		size_t length = end ? (size_t)(end - data) : size;

		if (length)
			fuzz_write(files[i], data, length);
		else
			unlink(files[i]);
		length += end ? strlen(SEPARATOR) : 0;
		data += length;
		size -= length;
	}
}

static void require_text(const struct buf *output)
{
	for (size_t at = 0; at < output->size; at++) {
		at += text_printable_prefix(output->data + at, output->size - at);
		REQUIRE(at == output->size || output->data[at] == '\n' || output->data[at] == '\t');
	}
}

static void require_json(const struct buf *output)
{
	json_tokener *parser = json_tokener_new_ex(4096);

	for (size_t at = 0; at < output->size; at += json_tokener_get_parse_end(parser)) {
		json_object *object =
			json_tokener_parse_ex(parser, output->data + at, output->size - at);

		REQUIRE(object);
		json_object_put(object);
	}
	json_tokener_free(parser);
}

static void show(const struct view *view)
{
	AUTO_FREE char *flags = strdup(view->flags);
	char *argv[8] = { (char *)view->command->name }, *rest = flags;
	AUTO_BUF output = { 0 };
	int argc = 1, status;

	while (rest && *rest)
		argv[argc++] = strsep(&rest, " ");
	running = view->command;
	status = running->run(argc, argv);
	fuzz_take_output(&output);
	REQUIRE(status == EXIT_SUCCESS || status == EXIT_FAILURE);
	if (view->form != BINARY)
		require_text(&output);
	if (view->form == JSON && !status)
		require_json(&output);
}

static void repair_twice(void)
{
	struct repair_result first, second;
	struct error err;
	int ret;

	ret = repair_recording("hytrace.data", &first, &err);
	warnings_deinit(&first.lacks);
	if (ret)
		return;
	REQUIRE(!repair_recording("hytrace.data", &second, &err));
	REQUIRE(second.was_whole && second.samples == first.samples && second.lost == first.lost);
}

void target_prepare(void)
{
}

void target_run(char mode, char *data, size_t size)
{
	inputs++;
	unpack(data, size);
	if (mode == 'z')
		repair_twice();
	else
		show(&views[(unsigned char)(mode - 'a') % ARRAY_SIZE(views)]);
}
