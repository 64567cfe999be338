// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/habits.h"
#include "cli/help.h"
#include "cli/stray_word.h"

int flag_set(void *setting, UNUSED const char *value, UNUSED struct error *err)
{
	*(bool *)setting = true;
	return 0;
}

int flag_clear(void *setting, UNUSED const char *value, UNUSED struct error *err)
{
	*(bool *)setting = false;
	return 0;
}

int flag_text(void *setting, const char *value, UNUSED struct error *err)
{
	*(const char **)setting = value;
	return 0;
}

int flag_output(void *setting, const char *value, UNUSED struct error *err)
{
	*(const char **)setting = strcmp(value, "-") ? value : NULL;
	return 0;
}

static int apply_quiet(UNUSED void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	log_set_level(LOG_QUIET);
	return 0;
}

static int apply_verbose(UNUSED void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	log_set_level(LOG_VERBOSE);
	return 0;
}

static int apply_help(UNUSED void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	return 0;
}

static const struct flag general_flags[] = {
	{ "quiet", 'q', NULL, "print only warnings and errors on stderr", .apply = apply_quiet },
	{ "verbose", 'v', NULL, "print debugging messages too", .apply = apply_verbose },
	{ "help", 'h', NULL, "show this help", .apply = apply_help },
	{ 0 },
};

static const struct flag_group general_group = { "General", general_flags, 0 };

const struct flag_group *command_next_group(const struct command *command,
					    const struct flag_group *group)
{
	if (group == &general_group)
		return NULL;
	group = group ? group + 1 : command->groups;
	return group && group->flags ? group : &general_group;
}

struct parser {
	const struct command *command;
	void *settings;
	char **next;	      /* the first argument not yet taken */
	struct flag_use last; /* the flag that the word before that belongs to */
};

/* Written here because getopt_long() accepts abbreviations, which a later flag would break. */
struct flag_match command_find_flag(const struct command *command, const char *name, char letter)
{
	for (const struct flag_group *group = NULL; (group = command_next_group(command, group));)
		for (const struct flag *flag = group->flags; flag->apply; flag++)
			if (name ? flag->name && !strcmp(flag->name, name) : flag->letter == letter)
				return (struct flag_match){ group, flag };
	return (struct flag_match){ 0 };
}

static const char *nearest_flag(const struct command *command, const char *name)
{
	const char *nearest = NULL;
	unsigned int best = 3;

	for (const struct flag_group *group = NULL; (group = command_next_group(command, group));) {
		for (const struct flag *flag = group->flags; flag->apply; flag++) {
			unsigned int distance;

			if (!flag->name)
				continue;
			distance = text_starts_with(flag->name, name)
					   ? 1
					   : text_distance(name, flag->name);
			if (distance < best) {
				best = distance;
				nearest = flag->name;
			}
		}
	}
	return nearest;
}

/* A file may have any name, so a forgotten one would go unnoticed and swallow the next flag. */
static bool can_be_value(const struct parser *parser, const struct flag *flag, const char *word)
{
	if (!word || !strcmp(word, "--"))
		return false;
	if (flag->letter != 'o' || word[0] != '-' || !word[1])
		return true;
	return !command_find_flag(parser->command, word[1] == '-' ? word + 2 : NULL, word[1]).flag;
}

static int apply(struct parser *parser, struct flag_match match, const char *spelling,
		 const char *value)
{
	const struct flag *flag = match.flag;
	struct error err = { 0 };

	if (flag->apply == apply_help) {
		help_print(parser->command);
		return EXIT_SUCCESS;
	}
	if (value && !flag->value)
		return command_usage_error(parser->command, "%s takes no value", spelling);
	if (!value && flag->value && flag->value[0] != '[') {
		if (!can_be_value(parser, flag, *parser->next))
			return command_usage_error(parser->command, "%s needs a value: %s",
						   spelling, flag->value);
		value = *parser->next++;
	}
	parser->last = (struct flag_use){ flag, value, .is_short = spelling[1] != '-' };
	if (!flag->apply((char *)parser->settings + match.group->settings_offset + flag->offset,
			 value, &err))
		return COMMAND_CONTINUE;
	if (value)
		log_error("invalid %s '%s': %s", spelling, value, err.message);
	else
		log_error("%s: %s", spelling, err.message);
	if (err.hint[0])
		log_hint("%s", err.hint);
	return EXIT_USAGE;
}

static int refuse_unknown(const struct command *command, const char *spelling)
{
	const char *advice = habits_advice(command, spelling);
	const char *nearest = spelling[1] == '-' ? nearest_flag(command, spelling + 2) : NULL;

	if (!advice && !nearest)
		return command_usage_error(command, "unknown flag %s", spelling);
	log_error("unknown flag %s", spelling);
	if (advice)
		log_hint("%s", advice);
	else
		log_hint("did you mean --%s?", nearest);
	return EXIT_USAGE;
}

static int parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchrnul(word, '=');
	struct flag_match match;
	char spelling[64];

	snprintf(spelling, sizeof(spelling), "%.*s", (int)(equals - word), word);
	match = command_find_flag(parser->command, spelling + 2, 0);
	if (match.flag)
		return apply(parser, match, spelling, *equals ? equals + 1 : NULL);
	return refuse_unknown(parser->command, spelling);
}

static int parse_letters(struct parser *parser, const char *word)
{
	int status = COMMAND_CONTINUE;

	for (const char *at = word + 1; *at && status == COMMAND_CONTINUE; at++) {
		struct flag_match match = command_find_flag(parser->command, NULL, *at);
		char spelling[] = { '-', *at, '\0' };

		if (!match.flag)
			return refuse_unknown(parser->command, spelling);
		if (match.flag->value)
			return apply(parser, match, spelling, at[1] ? at + 1 : NULL);
		status = apply(parser, match, spelling, NULL);
	}
	return status;
}

int command_parse(const struct command *command, UNUSED int argc, char **argv, void *settings,
		  char ***operands)
{
	struct parser parser = { command, settings, .next = argv + 1 };
	bool in_flags = true;
	char **kept = argv + 1;

	while (*parser.next) {
		char *word = *parser.next++;
		int status = COMMAND_CONTINUE;
		bool is_own = command->own_operand && kept == argv + 1;

		if (is_own && !strcmp(word, "--"))
			break;
		if (!in_flags || word[0] != '-' || !word[1]) {
			if (in_flags && !is_own)
				status = stray_word_check(command, parser.last, parser.next - 1);
			parser.last = (struct flag_use){ 0 };
			*kept++ = word;
			in_flags = in_flags && (is_own || !command->runs_command);
		} else if (!strcmp(word, "--")) {
			in_flags = false;
		} else {
			status = word[1] == '-' ? parse_long(&parser, word)
						: parse_letters(&parser, word);
		}
		if (status != COMMAND_CONTINUE)
			return status;
	}
	if (command->own_operand && kept == argv + 1)
		return command_usage_error(command, "%s is missing", command->own_operand);
	*kept = NULL;
	*operands = argv + 1;
	return COMMAND_CONTINUE;
}

int command_usage_error(const struct command *command, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_error("%s", message);
	log_hint("see `hytrace %s --help`", command->name);
	return EXIT_USAGE;
}

int command_fail(const struct error *err)
{
	error_print(err);
	return EXIT_FAILURE;
}
