// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/known_names.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"

bool known_names_is_root(const char *function)
{
	static const char *const roots[] = {
		"main",		  "_start",	  "__libc_start_call_main",
		"start_thread",	  "clone",	  "clone3",
		"__clone",	  "__clone3",	  "runtime.goexit.abi0",
		"runtime.goexit", "runtime.main",
	};

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (!strcmp(function, roots[i]))
			return true;
	return false;
}

bool known_names_is_interrupt(const char *function)
{
	static const char *const parts[] = {
		"sysvec_", "common_interrupt", "do_softirq",	"handle_softirqs", "el0_irq",
		"el1_irq", "el0_interrupt",    "el1_interrupt", "el0t_64_irq",	   "el1h_64_irq",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(function, parts[i]))
			return true;
	return false;
}

bool known_names_is_loader(const char *file)
{
	return text_starts_with(file, "ld-") && strstr(file, ".so");
}

bool known_names_is_libc(const char *file)
{
	return text_starts_with(file, "libc.so") || text_starts_with(file, "libc-2");
}
