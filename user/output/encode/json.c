// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/json.h"

#include <math.h>

#include "base/text.h"

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		writer_char(json->out, ',');
	json->needs_comma = true;
	if (!key)
		return;
	writer_char(json->out, '"');
	writer_text(json->out, key);
	writer_text(json->out, "\":");
}

static void open_with(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	writer_char(json->out, bracket);
	json->needs_comma = false;
}

static void close_with(struct json *json, char bracket)
{
	writer_char(json->out, bracket);
	json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
	open_with(json, key, '{');
}

void json_end_object(struct json *json)
{
	close_with(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	open_with(json, key, '[');
}

void json_end_array(struct json *json)
{
	close_with(json, ']');
}

void json_end_line(struct json *json)
{
	writer_char(json->out, '\n');
	json->needs_comma = false;
}

static void add_printable(struct writer *out, const char *text, size_t size)
{
	static const bool is_special[256] = {
		['<'] = 1, ['>'] = 1, ['&'] = 1, ['"'] = 1, ['\\'] = 1
	};
	size_t written = 0;

	for (size_t i = 0; i < size; i++) {
		if (likely(!is_special[(unsigned char)text[i]]))
			continue;
		writer_add(out, text + written, i - written);
		written = i + 1;
		writer_char(out, '\\');
		if (text[i] == '"' || text[i] == '\\') {
			writer_char(out, text[i]);
		} else {
			writer_char(out, 'u');
			writer_hex(out, text[i], 4, '0');
		}
	}
	writer_add(out, text + written, size - written);
}

void json_string_sized(struct json *json, const char *key, const char *text, size_t size)
{
	open_with(json, key, '"');
	for (;;) {
		size_t plain = text_printable_prefix(text, size);

		add_printable(json->out, text, plain);
		if (plain == size)
			break;
		writer_text(json->out, "\\\\x");
		writer_hex(json->out, (unsigned char)text[plain], 2, '0');
		text += plain + 1;
		size -= plain + 1;
	}
	close_with(json, '"');
}

static void add_word(struct json *json, const char *key, const char *word)
{
	begin_value(json, key);
	writer_text(json->out, word);
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string_sized(json, key, text, strlen(text));
	else
		add_word(json, key, "null");
}

void json_key(struct json *json, const char *key)
{
	json_string(json, NULL, key ?: "");
	writer_char(json->out, ':');
	json->needs_comma = false;
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	writer_unsigned(json->out, value, 0, ' ');
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	writer_signed(json->out, value, 0);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	add_word(json, key, "\"0x");
	writer_hex(json->out, value, 0, '0');
	writer_char(json->out, '"');
}

void json_double(struct json *json, const char *key, double value)
{
	add_word(json, key, isfinite(value) ? "" : "null");
	if (isfinite(value))
		writer_printf(json->out, "%.9g", value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	add_word(json, key, value ? "true" : "false");
}

void json_argv(struct json *json, const char *key, const struct argv *argv)
{
	char cut_key[64];

	if (!argv) {
		json_string(json, key, NULL);
		return;
	}
	json_begin_array(json, key);
	argv_for_each(word, argv)
		json_string(json, NULL, word);
	json_end_array(json);
	snprintf(cut_key, sizeof(cut_key), "%s_cut", key);
	if (argv->is_cut)
		json_bool(json, cut_key, true);
}
