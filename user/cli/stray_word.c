// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stray_word.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "sys/launch.h"

static bool is_number(const char *word)
{
	size_t digits = strspn(word, "0123456789.,");

	/* It may have a unit, as in 5ms or 16K. */
	return isdigit((unsigned char)*word) && strlen(word + digits) <= 2;
}

static bool takes_list(const struct flag *flag)
{
	return flag && flag->value && flag->value[0] != '[' && strstr(flag->value, "[,");
}

static bool lacks_optional_value(struct flag_use use)
{
	return use.flag && use.flag->value && !use.value;
}

/*
 * Whether a later `--` is hytrace's, rather than that of a program which was not found, as in
 * `cargo run -- x`: a flag comes next, or this is the operator of an unquoted filter.
 */
static bool precedes_separator(char **words)
{
	if (!words[1] || (words[1][0] != '-' && !strspn(*words, "=!<>&~")))
		return false;
	while (*++words)
		if (!strcmp(*words, "--"))
			return true;
	return false;
}

static bool is_stray(const struct command *command, struct flag_use before, char **words)
{
	bool looks_like_item =
		takes_list(before.flag) && (is_number(*words) || strchr(*words, ':'));

	if (command->runs_command)
		return (looks_like_item || is_number(*words) || precedes_separator(words)) &&
		       !launch_finds(*words);
	return looks_like_item && access(*words, F_OK);
}

int stray_word_check(const struct command *command, struct flag_use before, char **words)
{
	const struct flag *flag = before.flag;
	const char *word = *words;
	char name[64];

	if (!is_stray(command, before, words))
		return COMMAND_CONTINUE;
	log_error("unexpected argument '%s'", word);
	if (flag && before.is_short)
		snprintf(name, sizeof(name), "-%c", flag->letter);
	else if (flag)
		snprintf(name, sizeof(name), "--%s", flag->name);
	if (lacks_optional_value(before))
		log_hint("the value of %s is optional, so it takes no space: %s%s%s", name, name,
			 before.is_short ? "" : "=", word);
	else if (takes_list(flag))
		log_hint("join the values of %s with a comma: %s %s,%s", name, name, before.value,
			 word);
	else if (flag && flag->value)
		log_hint("%s takes one word; quote a value that has spaces", name);
	else if (!word[strspn(word, "0123456789,")])
		log_hint("to trace a running process, give -p %s", word);
	else if (flag)
		log_hint("%s takes no value; see `hytrace %s --help`", name, command->name);
	else
		log_hint("see `hytrace %s --help`", command->name);
	return EXIT_USAGE;
}
