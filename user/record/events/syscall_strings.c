// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/syscall_strings.h"

#include <string.h>

#include "base/syscalls.h"
#include "base/text.h"
#include "calls/call_table.h"
#include "hytrace/config.h"

#define NAME_SIZE 48
#define TEXT_SIZE 1024

struct layout {
	char arguments[CALL_MAX_ARGS][NAME_SIZE];
	size_t count;
	unsigned long size;
	unsigned int tails;
};

/* The arguments are the words that follow the number. */
static struct layout layout_of(const char *format)
{
	struct layout layout = { 0 };

	for (const char *at = strstr(format, "__syscall_nr;");
	     at && (at = strstr(at, "\tfield:"));) {
		const char *end = strstr(at, ";\toffset:"), *size = strstr(at, ";\tsize:"), *name;

		if (!end || !size)
			break;
		layout.size = strtoul(end + strlen(";\toffset:"), NULL, 10) +
			      strtoul(size + strlen(";\tsize:"), NULL, 10);
		name = memrchr(at, ' ', end - at);
		if (text_starts_with(at, "\tfield:__data_loc"))
			layout.tails++;
		else if (name && layout.count < CALL_MAX_ARGS)
			snprintf(layout.arguments[layout.count++], NAME_SIZE, "%.*s",
				 (int)(end - name - 1), name + 1);
		at = end;
	}
	return layout;
}

/* Replaces the first `old`. Returns whether there was one. */
static bool replace(struct buf *format, const char *old, const char *new)
{
	const char *at = strstr(buf_text(format), old);
	struct buf changed = { 0 };

	if (!at)
		return false;
	buf_printf(&changed, "%.*s%s%s", (int)(at - format->data), format->data, new,
		   at + strlen(old));
	changed.failed |= format->failed;
	buf_deinit(format);
	*format = changed;
	return true;
}

static bool add_field(struct buf *format, struct layout *layout, const char *argument)
{
	char field[TEXT_SIZE];

	snprintf(
		field, sizeof(field),
		"\tfield:__data_loc char[] __%s_val;\toffset:%lu;\tsize:4;\tsigned:0;\n\nprint fmt:",
		argument, layout->size);
	if (!layout->size || layout->tails >= HY_MAX_TAILS ||
	    !replace(format, "\nprint fmt:", field))
		return false;
	layout->size += sizeof(uint32_t);
	layout->tails++;
	return true;
}

/*
 * The quotes go with the string, so that one that was not read does not look empty. They stand in
 * single quotes, since libtraceevent undoes no escapes in an argument.
 */
static void print_if_read(struct buf *format, const char *name, bool is_printed)
{
	char old[TEXT_SIZE], new[TEXT_SIZE], quote[128], address[128], string[128];
	const char *before;

	snprintf(address, sizeof(address), "((unsigned long)(REC->%s))", name);
	snprintf(string, sizeof(string), ", __get_str(__%s_val)", name);
	snprintf(quote, sizeof(quote), ", __get_dynamic_array_len(__%s_val) ? ", name);
	snprintf(old, sizeof(old), "\"%s: ", name);
	before = strstr(buf_text(format), old) ? "\"" : " ";
	snprintf(old, sizeof(old), "%s%s: 0x%%08lx%s", before, name,
		 is_printed ? " \\\"%s\\\"" : "");
	snprintf(new, sizeof(new), "%s%s: 0x%%08lx%%s%%s%%s", before, name);
	if (!strstr(buf_text(format), address) || !replace(format, old, new))
		return;
	if (is_printed)
		replace(format, string, "");
	snprintf(new, sizeof(new), "%s%s' \"' : \"\"%s%s'\"' : \"\"", address, quote, string,
		 quote);
	replace(format, address, new);
}

/* A bit for each argument that the table of calls knows as a string. */
static unsigned int strings_of(const char *function)
{
	struct call_slot slots[CALL_MAX_ARGS];
	size_t count = call_spec_slots(call_spec_of(CALL_NATIVE_ABI, syscall_number(function)),
				       NULL, sizeof(long), slots);
	unsigned int strings = 0;

	for (const struct call_slot *slot = slots; slot < slots + count; slot++)
		if ((slot->type->shape == SHAPE_PATH || slot->type->shape == SHAPE_STRING) &&
		    slot->type->moments & HY_AT_ENTRY)
			strings |= 1U << slot->index;
	return strings;
}

static void amend_entry(struct buf *format, unsigned int strings)
{
	struct layout layout = layout_of(buf_text(format));

	for (size_t i = 0; i < layout.count; i++) {
		const char *name = layout.arguments[i];
		char text[TEXT_SIZE];

		snprintf(text, sizeof(text), "__get_str(__%s_val)", name);
		if (strstr(buf_text(format), text)) {
			print_if_read(format, name, true);
			continue;
		}
		snprintf(text, sizeof(text), " __%s_val;", name);
		if (strings >> i & 1 && !strstr(buf_text(format), text) &&
		    add_field(format, &layout, name))
			print_if_read(format, name, false);
	}
}

static void amend_exit(struct buf *format, unsigned int strings)
{
	struct layout layout = layout_of(buf_text(format));

	for (unsigned int i = 0; i < CALL_MAX_ARGS; i++)
		if (strings >> i & 1)
			add_field(format, &layout, (char[]){ 'a', 'r', 'g', '1' + i, '\0' });
}

void syscall_strings_amend(const char *name, struct buf *format)
{
	if (text_starts_with(name, "sys_enter_"))
		amend_entry(format, strings_of(name + strlen("sys_enter_")));
	else if (text_starts_with(name, "sys_exit_"))
		amend_exit(format, strings_of(name + strlen("sys_exit_")));
}

const struct tep_format_field *syscall_strings_argument(struct tep_event *event, const char *field)
{
	int length = (int)strlen(field) - (int)strlen("___val");
	char name[NAME_SIZE];

	if (length <= 0)
		return NULL;
	snprintf(name, sizeof(name), "%.*s", length, field + strlen("__"));
	return tep_find_field(event, name);
}
