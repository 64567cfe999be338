// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/buf.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define HELP_COLUMN 30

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
	{ "quiet", 'q', NULL, "print only warnings and errors on stderr", apply_quiet },
	{ "verbose", 'v', NULL, "print debugging messages too", apply_verbose },
	{ "help", 'h', NULL, "show this help", apply_help },
	{ 0 },
};

static const struct flag_group general_group = { "General", general_flags, 0 };

/* The command's groups, then the general one. Starts from NULL, and ends with it. */
static const struct flag_group *next_group(const struct command *command,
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
	char **next; /* the first argument not yet taken */
};

struct match {
	const struct flag_group *group;
	const struct flag *flag;
};

/*
 * By name, or else by letter. Written here because getopt_long() accepts abbreviations, which a
 * later flag would break.
 */
static struct match find_flag(const struct command *command, const char *name, char letter)
{
	for (const struct flag_group *group = NULL; (group = next_group(command, group));)
		for (const struct flag *flag = group->flags; flag->apply; flag++)
			if (name ? flag->name && !strcmp(flag->name, name) : flag->letter == letter)
				return (struct match){ group, flag };
	return (struct match){ 0 };
}

static const char *nearest_flag(const struct command *command, const char *name)
{
	const char *nearest = NULL;
	unsigned int best = 3;

	for (const struct flag_group *group = NULL; (group = next_group(command, group));) {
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

static int apply(struct parser *parser, struct match match, const char *spelling, const char *value)
{
	const struct flag *flag = match.flag;
	struct error err = { 0 };

	if (flag->apply == apply_help) {
		command_print_help(parser->command);
		return EXIT_SUCCESS;
	}
	if (value && !flag->value)
		return command_usage_error(parser->command, "%s takes no value", spelling);
	if (!value && flag->value && flag->value[0] != '[') {
		if (!*parser->next)
			return command_usage_error(parser->command, "%s needs a value: %s",
						   spelling, flag->value);
		value = *parser->next++;
	}
	if (!flag->apply((char *)parser->settings + match.group->settings_offset, value, &err))
		return COMMAND_CONTINUE;
	if (value)
		log_error("invalid %s '%s': %s", spelling, value, err.message);
	else
		log_error("%s: %s", spelling, err.message);
	if (err.hint[0])
		log_hint("%s", err.hint);
	return EXIT_USAGE;
}

static int parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchrnul(word, '='), *nearest;
	struct match match;
	char spelling[64];

	snprintf(spelling, sizeof(spelling), "%.*s", (int)(equals - word), word);
	match = find_flag(parser->command, spelling + 2, 0);
	if (match.flag)
		return apply(parser, match, spelling, *equals ? equals + 1 : NULL);
	nearest = nearest_flag(parser->command, spelling + 2);
	if (!nearest)
		return command_usage_error(parser->command, "unknown flag %s", spelling);
	log_error("unknown flag %s", spelling);
	log_hint("did you mean --%s?", nearest);
	return EXIT_USAGE;
}

static int parse_letters(struct parser *parser, const char *word)
{
	int status = COMMAND_CONTINUE;

	for (const char *at = word + 1; *at && status == COMMAND_CONTINUE; at++) {
		struct match match = find_flag(parser->command, NULL, *at);
		char spelling[] = { '-', *at, '\0' };

		if (!match.flag)
			return command_usage_error(parser->command, "unknown flag %s", spelling);
		if (match.flag->value)
			return apply(parser, match, spelling, at[1] ? at + 1 : NULL);
		status = apply(parser, match, spelling, NULL);
	}
	return status;
}

int command_parse(const struct command *command, UNUSED int argc, char **argv, void *settings,
		  char ***operands)
{
	struct parser parser = { command, settings, argv + 1 };
	bool in_flags = true;
	char **kept = argv + 1;

	while (*parser.next) {
		char *word = *parser.next++;
		int status = COMMAND_CONTINUE;

		if (!in_flags || word[0] != '-' || !word[1]) {
			*kept++ = word;
			in_flags = in_flags && !command->runs_command;
		} else if (!strcmp(word, "--")) {
			in_flags = false;
		} else {
			status = word[1] == '-' ? parse_long(&parser, word)
						: parse_letters(&parser, word);
		}
		if (status != COMMAND_CONTINUE)
			return status;
	}
	*kept = NULL;
	*operands = argv + 1;
	return COMMAND_CONTINUE;
}

static void print_flag(const struct flag *flag)
{
	int width = flag->letter ? printf("  -%c%s", flag->letter, flag->name ? ", " : "")
				 : printf("      ");

	if (flag->name)
		width += printf("--%s", flag->name);
	if (flag->value && flag->value[0] == '[')
		width += printf("[%s%s", flag->name ? "=" : "", flag->value + 1);
	else if (flag->value)
		width += printf(" %s", flag->value);
	if (width > HELP_COLUMN - 2) {
		putchar('\n');
		width = 0;
	}
	for (const char *line = flag->help, *end; *line; line = end + !!*end, width = 0) {
		end = strchrnul(line, '\n');
		printf("%*s%.*s\n", HELP_COLUMN - width, "", (int)(end - line), line);
	}
}

void command_print_help(const struct command *command)
{
	const char *line = command->usage, *end;

	do {
		end = strchrnul(line, '\n');
		printf("%s hytrace %s%s%.*s\n", line == command->usage ? "usage:" : "      ",
		       command->name, *line ? " " : "", (int)(end - line), line);
		line = end + 1;
	} while (*end);
	printf("\n%s\n", command->description ?: command->summary);
	for (const struct flag_group *group = NULL; (group = next_group(command, group));) {
		printf("\n%s:\n", group->title);
		for (const struct flag *flag = group->flags; flag->apply; flag++)
			print_flag(flag);
	}
	if (!command->examples)
		return;
	printf("\nExamples:\n");
	for (line = command->examples; *line; line = end + !!*end) {
		end = strchrnul(line, '\n');
		printf("  %.*s\n", (int)(end - line), line);
	}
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

int flag_count(const char *value, uint64_t min, uint64_t max, uint64_t *out, struct error *err)
{
	if (!units_parse_count(value, out) && *out >= min && *out <= max)
		return 0;
	return error_set(err, -EINVAL, "expected a whole number from %" PRIu64 " to %" PRIu64, min,
			 max);
}

int flag_duration(const char *value, uint64_t *out_ns, struct error *err)
{
	if (!units_parse_duration(value, out_ns))
		return 0;
	return error_set(err, -EINVAL, "expected a time such as 10, 1.5s, 200ms or 2m");
}

int flag_delay(const char *value, uint64_t *out_ns, struct error *err)
{
	int ret = flag_duration(value, out_ns, err);

	if (!ret && !value[strspn(value, "0123456789.")])
		*out_ns /= 1000;
	return ret;
}

int flag_size(const char *value, uint64_t *out, struct error *err)
{
	if (!units_parse_size(value, out))
		return 0;
	return error_set(err, -EINVAL, "expected a size such as 512K, 64M or 2G");
}

int flag_choice(const char *value, const char *const *choices, struct error *err)
{
	AUTO_BUF list = { 0 };

	for (int i = 0; choices[i]; i++) {
		if (!strcmp(value, choices[i]))
			return i;
		buf_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	return error_set(err, -EINVAL, "expected %s", buf_text(&list));
}
