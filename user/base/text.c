// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static bool is_printable(uint32_t code)
{
	if (code < 0xa0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return false;
	/* Line separators and direction overrides rearrange what stands around them. */
	if ((code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return false;
	return code != 0xfffe && code != 0xffff;
}

size_t text_printable_length(const char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length;
	uint32_t code;

	if (bytes[0] < 0x80)
		return bytes[0] >= 0x20 && bytes[0] != 0x7f;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= smallest[length] && is_printable(code) ? length : 0;
}

/*
 * Whether eight bytes are all from ' ' to '~'. A carry or borrow comes only from one that is not.
 */
static bool is_plain_word(const char *text)
{
	const uint64_t ones = 0x0101010101010101ULL;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return !(((word - ' ' * ones) | (word + ones)) & 0x80 * ones);
}

size_t text_printable_prefix(const char *text, size_t size)
{
	size_t at = 0, length = 1;

	while (size - at >= 8 && is_plain_word(text + at))
		at += 8;
	if (size >= 8 && size - at < 8 && is_plain_word(text + size - 8))
		return size;
	for (; at < size && length; at += length) {
		char character[5] = { 0 };

		length = 1;
		if (text[at] >= 0x20 && text[at] < 0x7f)
			continue;
		memcpy(character, text + at, MIN(size - at, 4));
		length = text_printable_length(character);
	}
	return at;
}

char *text_escape(const char *text, char *out, size_t size)
{
	size_t used = 0;

	while (*text) {
		size_t length = text_printable_length(text);

		if (used + (length ?: 4) >= size)
			break;
		if (length)
			memcpy(out + used, text, length);
		else
			snprintf(out + used, 5, "\\x%02x", (unsigned char)*text);
		used += length ?: 4;
		text += length ?: 1;
	}
	out[used] = '\0';
	return out;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

const char *text_after_mark(const char *text)
{
	return text_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

unsigned int text_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, 128), b_length = strnlen(b, 128);
	unsigned int row[129];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int diagonal = row[0];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			unsigned int replace = diagonal + (a[i - 1] != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

bool text_matches_any(const char *text, const char *const *globs)
{
	while (*globs && fnmatch(*globs, text, 0))
		globs++;
	return *globs;
}

bool text_skip(const char **at, const char *token)
{
	*at += strspn(*at, " \t\n\v\f\r");
	if (!text_starts_with(*at, token))
		return false;
	*at += strlen(token);
	return true;
}

char *text_put_utf8(char *out, unsigned long code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(leads[more] | code >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return out;
}
