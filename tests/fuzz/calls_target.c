// SPDX-License-Identifier: GPL-2.0-or-later
/* The records of decoded system calls and signals, and the sets that choose calls. */
#include <string.h>

#include "calls/call_set.h"
#include "calls/call_text.h"
#include "fuzz/fuzz.h"

void target_prepare(void)
{
}

static void require_printable(const struct buf *text)
{
	REQUIRE(!text->failed);
	for (size_t i = 0; i < text->size; i++)
		REQUIRE(text->data[i] >= ' ' && text->data[i] <= '~');
}

static void format(const struct call *call)
{
	CLEANUP(call_text_deinit) struct call_text text = { 0 };

	REQUIRE(!call_text_format(&text, call) && *call_name(call).text);
	require_printable(&text.args);
	require_printable(&text.result);
	REQUIRE(text.early <= text.count && text.starts[text.count] == text.args.size);
	for (size_t i = 0; i < text.count; i++)
		REQUIRE(text.starts[i] + call_text_arg_size(&text, i) <= text.args.size);
	for (size_t i = 0; i < text.path_count; i++)
		REQUIRE(!memchr(text.paths[i].data, '\0', text.paths[i].size));
}

/* An entry, then an exit. Each gets memory of its own, so that a read past its end shows. */
static void decode_call(const char *data, size_t size)
{
	AUTO_FREE char *entry = NULL, *exit = NULL;
	struct call call = { 0 }, lone_exit = { 0 };
	size_t entry_size;

	if (!call_add_entry(&call, data, size))
		return;
	entry_size = sizeof(struct hy_call_entry) + call.at_entry.size;
	entry = malloc(entry_size);
	exit = malloc(size - entry_size + 1);
	REQUIRE(entry && exit);
	REQUIRE(call_add_entry(&call, memcpy(entry, data, entry_size), entry_size));
	format(&call);
	memcpy(exit, data + entry_size, size - entry_size);
	if (!call_add_exit(&lone_exit, exit, size - entry_size))
		return;
	format(&lone_exit);
	REQUIRE(call_add_exit(&call, exit, size - entry_size));
	format(&call);
}

static void decode_signal(const char *data, size_t size)
{
	struct hy_signal_record signal = { 0 };
	AUTO_BUF text = { 0 };

	memcpy(&signal, data, MIN(size, sizeof(signal)));
	call_text_signal(&text, &signal);
	call_text_end(&text, signal.error);
	require_printable(&text);
}

static void parse_set(const char *text)
{
	struct error err = { 0 };
	struct call_set set;

	/* A pattern is the C library's business, and a short one can keep that busy for hours. */
	if (!strchr(text, '/') && call_set_parse(text, &set, &err))
		REQUIRE(err.message[0]);
}

void target_run(char mode, char *data, size_t size)
{
	if (mode == 'c')
		decode_call(data, size);
	else if (mode == 's')
		decode_signal(data, size);
	else if (mode == 'e')
		parse_set(data);
}
