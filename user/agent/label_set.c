// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/label_set.h"

#include <ctype.h>

#include "base/text.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LONGEST_KEY 64
#define LONGEST_VALUE 255
#define LONGEST_SERVICE 128
/* Pyroscope takes 30, and it and the agent add their own. */
#define MOST_GIVEN 16

const char *label_set_next(const struct label_set *labels, const char *key)
{
	const char *next = key ? label_value(label_value(key)) : labels->pairs.data;

	return next && !labels->pairs.failed && next < labels->pairs.data + labels->pairs.size
		       ? next
		       : NULL;
}

const char *label_set_get(const struct label_set *labels, const char *wanted)
{
	for (const char *key = NULL; (key = label_set_next(labels, key));)
		if (!strcmp(key, wanted))
			return label_value(key);
	return "";
}

void label_set_add(struct label_set *labels, const char *key, const char *value)
{
	char text[LONGEST_VALUE + 1];

	if (!*value || *label_set_get(labels, key))
		return;
	text_escape(value, text, sizeof(text));
	/* A store's syntax has no way to quote these. */
	for (char *at = text; (at = strpbrk(at, "{},"));)
		*at = '_';
	buf_add(&labels->pairs, key, strlen(key) + 1);
	buf_add(&labels->pairs, text, strlen(text) + 1);
}

void label_set_add_all(struct label_set *labels, const struct label_set *more)
{
	for (const char *key = NULL; (key = label_set_next(more, key));)
		label_set_add(labels, key, label_value(key));
}

int label_set_parse(struct label_set *labels, const char *text, struct error *err)
{
	size_t length, count = 0, size;
	char key[LONGEST_KEY + 1], value[LONGEST_VALUE + 1];
	const char *rest;

	text += strspn(text, " \t");
	length = strspn(text, WORD_CHARACTERS);
	rest = text + length + strspn(text + length, " \t");
	if (!length || length > LONGEST_KEY || isdigit((unsigned char)*text) ||
	    text_starts_with(text, "__") || *rest++ != '=')
		return error_set(
			err, -EINVAL,
			"expected KEY=VALUE, where a key has letters, digits and _, and starts with a letter");
	rest += strspn(rest, " \t");
	for (size = strlen(rest); size && isspace((unsigned char)rest[size - 1]);)
		size--;
	if (!size || size > LONGEST_VALUE || strpbrk(rest, "{},"))
		return error_set(
			err, -EINVAL,
			"expected a value of 1 to %d bytes, with no comma or brace; give --label once for each",
			LONGEST_VALUE);
	snprintf(key, sizeof(key), "%.*s", (int)length, text);
	snprintf(value, sizeof(value), "%.*s", (int)size, rest);
	if (*label_set_get(labels, key))
		return error_set(err, -EINVAL, "%s has a value already", key);
	for (const char *other = NULL; (other = label_set_next(labels, other));)
		count++;
	if (count == MOST_GIVEN)
		return error_set(err, -EINVAL, "at most %d labels can be given", MOST_GIVEN);
	label_set_add(labels, key, value);
	return 0;
}

void label_set_name_service(const struct label_set *labels, struct buf *out)
{
	const char *name = label_set_get(labels, "service_name");

	for (size_t i = 0; name[i] && i < LONGEST_SERVICE; i++)
		buf_add(out, strchr(WORD_CHARACTERS ".-", name[i]) ? &name[i] : "_", 1);
}
