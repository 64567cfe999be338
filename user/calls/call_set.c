// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/call_set.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "base/text.h"
#include "calls/call_table.h"

#define MOST_SUGGESTIONS 4

static const struct constant classes[] = { { CLASS_FILE, "%file" },
					   { CLASS_DESC, "%desc" },
					   { CLASS_NETWORK, "%network" },
					   { CLASS_NETWORK, "%net" },
					   { CLASS_PROCESS, "%process" },
					   { CLASS_MEMORY, "%memory" },
					   { CLASS_SIGNAL, "%signal" },
					   { CLASS_IPC, "%ipc" },
					   { CLASS_CREDS, "%creds" },
					   { CLASS_CLOCK, "%clock" },
					   { CLASS_STAT, "%%stat" },
					   { CLASS_STATFS, "%%statfs" },
					   { 0 } };

/* A call is chosen if any of these fits it. */
struct choice {
	const char *name;
	const regex_t *pattern;
	unsigned int classes;
	bool is_all;
};

static bool fits(const struct choice *choice, const struct call_spec *spec)
{
	if (choice->is_all || spec->classes & choice->classes)
		return true;
	if (spec->name && choice->pattern)
		return !regexec(choice->pattern, spec->name, 0, NULL, 0);
	return spec->name && choice->name && !strcmp(spec->name, choice->name);
}

/* Returns whether any call fitted. */
static bool add(struct call_set *set, struct choice choice)
{
	bool has_any = false;

	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++) {
		for (int number = 0; number < HY_CALL_NUMBERS; number++) {
			if (!fits(&choice, call_spec_of(CALL_NATIVE_ABI + is_32_bit, number)))
				continue;
			set->has[is_32_bit][number] = has_any = true;
		}
	}
	return has_any;
}

void call_set_list(void (*visit)(void *context, const char *name), void *context)
{
	for (const struct constant *class = classes; class->name; class ++)
		visit(context, class->name);
	for (int number = 0; number < HY_CALL_NUMBERS; number++)
		if (call_spec_of(CALL_NATIVE_ABI, number)->name)
			visit(context, call_spec_of(CALL_NATIVE_ABI, number)->name);
}

struct search {
	const char *word;
	struct buf names;
	unsigned int best, count;
};

static void consider(void *context, const char *name)
{
	struct search *search = context;
	const char *word = search->word + strspn(search->word, "%"),
		   *bare = name + strspn(name, "%");
	unsigned int distance = text_distance(word, bare);

	if (*search->word == '%' && *name != '%')
		return;
	if (strlen(word) > 2 && text_starts_with(bare, word))
		distance = MIN(distance, 1);
	if (distance < search->best)
		search->names.size = search->count = 0;
	if (distance > search->best || search->count++ >= MOST_SUGGESTIONS)
		return;
	search->best = distance;
	buf_printf(&search->names, "%s%s", search->names.size ? " or " : "", name);
}

static int refuse(const char *word, struct error *err)
{
	struct search search = { word, .best = 2 };
	int ret = error_set(err, -EINVAL, "there is no %s '%s'",
			    *word == '%' ? "class" : "system call", word);

	call_set_list(consider, &search);
	if (search.count) {
		error_hint(err, "did you mean %s?", buf_text(&search.names));
	} else {
		for (const struct constant *class = classes; class->name; class ++)
			buf_printf(&search.names, " %s", class->name);
		error_hint(err, "give names as in `man 2 syscalls`, or classes:%s",
			   buf_text(&search.names));
	}
	buf_deinit(&search.names);
	return ret;
}

static int add_pattern(struct call_set *set, const char *text, bool is_optional, struct error *err)
{
	regex_t pattern;
	int problem = regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB);
	char reason[128];
	bool has_any;

	if (problem) {
		regerror(problem, &pattern, reason, sizeof(reason));
		return error_set(err, -EINVAL, "/%s: %s", text, reason);
	}
	has_any = add(set, (struct choice){ .pattern = &pattern });
	regfree(&pattern);
	return has_any || is_optional ? 0
				      : error_set(err, -EINVAL, "no system call matches /%s", text);
}

static int add_word(struct call_set *set, char *word, struct error *err)
{
	bool is_optional = *word == '?';

	word += is_optional;
	if (*word == '/')
		return add_pattern(set, word + 1, is_optional, err);
	for (char *at = word; *at; at++)
		*at = tolower((unsigned char)*at);
	if (*word == '!')
		return error_set(err, -EINVAL, "a ! inverts the whole set, and so comes first");
	/* As in strace, a class may go without its %. */
	for (const struct constant *class = classes; class->name; class ++)
		if (!strcmp(word, class->name) || (*word != '%' && !strcmp(word, class->name + 1)))
			return add(set, (struct choice){ .classes = class->value }), 0;
	if (!strcmp(word, "none") ||
	    add(set, (struct choice){ .name = word, .is_all = !strcmp(word, "all") }))
		return 0;
	return is_optional ? 0 : refuse(word, err);
}

int call_set_parse(const char *text, struct call_set *out, struct error *err)
{
	/* An interactive shell needs the backslash, and quotes keep it. */
	size_t negation = text_starts_with(text, "\\!") ? 2 : *text == '!';
	AUTO_FREE char *copy = strdup(text + negation);
	char *rest, *word = copy ? strtok_r(copy, ", ", &rest) : NULL;
	int ret = 0;

	if (!word)
		return copy ? error_set(err, -EINVAL,
					"expected calls or classes, as in openat,%%network")
			    : error_no_memory(err);
	*out = (struct call_set){ 0 };
	for (; !ret && word; word = strtok_r(NULL, ", ", &rest))
		ret = add_word(out, word, err);
	for (int is_32_bit = 0; negation && is_32_bit < 2; is_32_bit++)
		for (int number = 0; number < HY_CALL_NUMBERS; number++)
			out->has[is_32_bit][number] ^= true;
	return ret;
}
