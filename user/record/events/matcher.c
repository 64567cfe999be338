// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/matcher.h"

#include <errno.h>
#include <string.h>

/* `at` is just past the '['. Returns the text after the class, or NULL if it never closes. */
static const unsigned char *parse_class(const unsigned char *at, bool members[256])
{
	bool inverted = *at == '!';

	at += inverted;
	/* A ']' in first place is a member. */
	do {
		unsigned int first = *at++, last = first;

		if (!first)
			return NULL;
		if (at[0] == '-' && at[1] && at[1] != ']') {
			last = at[1];
			at += 2;
		}
		for (; first <= last; first++)
			members[first] = true;
	} while (*at != ']');
	for (int byte = 0; byte < 256; byte++)
		members[byte] ^= inverted;
	return at + 1;
}

static const unsigned char *parse_position(const unsigned char *at, bool is_glob, bool members[256])
{
	const unsigned char *end = is_glob && *at == '[' ? parse_class(at + 1, members) : NULL;

	if (end)
		return end;
	memset(members, is_glob && *at == '?', 256);
	if (is_glob && at[0] == '\\' && at[1])
		at++;
	members[*at] = true;
	return at + 1;
}

int matcher_compile(const char *pattern, bool is_glob, struct hy_matcher *out)
{
	const unsigned char *at = (const unsigned char *)pattern;

	*out = (struct hy_matcher){ .goal = HY_MATCHER_START };
	while (*at) {
		bool members[256] = { false };

		if (is_glob && *at == '*') {
			out->stars |= out->goal;
			at++;
			continue;
		}
		if (out->goal >> HY_MAX_PATTERN_LENGTH)
			return -E2BIG;
		at = parse_position(at, is_glob, members);
		for (int byte = 0; byte < 256; byte++)
			out->accepts[byte] |= members[byte] ? out->goal : 0;
		out->goal <<= 1;
	}
	return 0;
}
