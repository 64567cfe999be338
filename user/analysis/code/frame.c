// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/frame.h"

#include "base/macros.h"

size_t function_plain_length(const struct function *function)
{
	static const char *const marks[] = { ".isra.",	   ".constprop.", ".part.",   ".cold",
					     ".lto_priv.", ".llvm.",	  " [clone ", "@@" };
	size_t length = strlen(function->name);

	for (size_t i = 0; i < ARRAY_SIZE(marks) && !code_kind_is_runtime(function->object->kind);
	     i++) {
		const char *found = memmem(function->name, length, marks[i], strlen(marks[i]));

		length = found && found != function->name ? (size_t)(found - function->name)
							  : length;
	}
	return length;
}

bool function_answers_to(const struct function *function, const char *name)
{
	size_t length = strlen(name);

	if (!strncmp(function->name, name, length) &&
	    (!function->name[length] || function_plain_length(function) == length))
		return true;
	return function->bare_name && !strcmp(function->bare_name, name);
}
