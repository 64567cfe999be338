// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/complete.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/complete_value.h"
#include "perfdata/recording_input.h"

/* A flag in a word, and its value if that is in the same word. */
struct flag_use {
	const struct flag *flag;
	const char *value;
};

/* Of several letters, only one that takes a value matters. */
static struct flag_use find_use(const struct command *command, const char *word)
{
	const struct flag *flag;

	if (word[1] == '-') {
		const char *equals = strchrnul(word, '=');
		char name[64];

		snprintf(name, sizeof(name), "%.*s", (int)(equals - word - 2), word + 2);
		flag = command_find_flag(command, name, 0).flag;
		if (flag && flag->value)
			return (struct flag_use){ flag, *equals ? equals + 1 : NULL };
		return (struct flag_use){ 0 };
	}
	for (word++; *word && (flag = command_find_flag(command, NULL, *word).flag); word++)
		if (flag->value)
			return (struct flag_use){ flag, word[1] ? word + 1 : NULL };
	return (struct flag_use){ 0 };
}

static void offer_flags(const struct command *command, const char *typed)
{
	for (const struct flag_group *group = NULL; (group = command_next_group(command, group));) {
		const char *help = "";

		for (const struct flag *flag = group->flags; flag->apply; flag++) {
			char spelling[64];

			help = flag->help ?: help;
			snprintf(spelling, sizeof(spelling), "--%s", flag->name ?: "");
			if (flag->name)
				complete_offer(typed, spelling, help);
			if (flag->letter)
				complete_offer(typed, (char[]){ '-', flag->letter, '\0' }, help);
		}
	}
}

static void offer_commands(const char *typed)
{
	puts("words 0");
	for (const struct command *const *command = commands; *command; command++)
		complete_offer(typed, (*command)->name, (*command)->summary);
}

/* A command's operand is the last word of its usage, as in "[RECORDING]". */
static void complete_operand(struct completion *completion)
{
	const char *usage = completion->command->usage, *last = strrchr(usage, '[');

	if (completion->command->runs_command || !last || completion->word[0] == '-') {
		puts("words 0");
		offer_flags(completion->command, completion->word);
	} else {
		complete_value(completion, last);
	}
}

/* Follows command_parse() from words[first] to the word under the cursor. */
static void complete_arguments(const struct command *command, char **words, int first, int cursor)
{
	struct completion completion = { command, recording_input_default(), words[cursor], 0 };
	const char *own_operand = command->own_operand;
	const struct flag *awaiting = NULL;
	struct flag_use use;

	for (int i = first; i < cursor; i++) {
		use = (struct flag_use){ 0 };
		if (awaiting) {
			use = (struct flag_use){ awaiting, words[i] };
		} else if (words[i][0] == '-' && strcmp(words[i], "--")) {
			use = find_use(command, words[i]);
		} else if (own_operand) {
			own_operand = NULL;
		} else if (command->runs_command) {
			printf("command %d\n", i + (words[i][0] == '-'));
			return;
		} else if (words[i][0] != '-') {
			completion.recording = words[i];
		}
		if (use.value && !strcmp(use.flag->value, "RECORDING"))
			completion.recording = use.value;
		awaiting = use.flag && !use.value && use.flag->value[0] != '[' ? use.flag : NULL;
	}
	if (awaiting) {
		complete_value(&completion, awaiting->value);
	} else if (completion.word[0] == '-' && (use = find_use(command, completion.word)).value) {
		completion.kept = use.value - completion.word;
		complete_value(&completion, use.flag->value);
	} else if (own_operand && completion.word[0] != '-') {
		complete_value(&completion, own_operand);
	} else if (command->runs_command && completion.word[0] && completion.word[0] != '-') {
		printf("command %d\n", cursor);
	} else {
		complete_operand(&completion);
	}
}

int complete(int count, char **words)
{
	const struct command *command = count ? commands_find(words[0]) : NULL;

	if (!count)
		return EXIT_USAGE;
	if (words[0][0] == '-') {
		complete_arguments(&record_command, words, 0, count - 1);
		if (count == 1)
			complete_offer(words[0], "--version", version_command.summary);
	} else if (count == 1) {
		offer_commands(words[0]);
		complete_offer(words[0], "help", "List the commands, or one command's flags");
	} else if (command) {
		complete_arguments(command, words, 1, count - 1);
	} else if (count == 2 && !strcmp(words[0], "help")) {
		offer_commands(words[1]);
	} else {
		puts("words 0");
	}
	return EXIT_SUCCESS;
}
