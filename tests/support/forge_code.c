// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/forge_code.h"

void write_source(const char *path, const char *text)
{
	test_write_file(path, text, strlen(text));
}

uint64_t label_in(const char *file, const char *label)
{
	char *line =
		run_ok("objdump -dF %s | grep -F '<%s> (File Offset' | grep -m1 ':$'", file, label);

	return FORGED_CODE + strtoull(strrchr(line, ' '), NULL, 16);
}

void forge_hits(const char *path, const char *build_id_of, const uint64_t *addresses)
{
	forge_begin(false);
	synth_comm(&forged, "app", 0, forge_at(10, 10, 0));
	forge_map(10, 0, FORGED_CODE, path[0] == '/' ? path : test_keep(realpath(path, NULL)),
		  build_id_of);
	for (size_t i = 0; addresses[i]; i++)
		SAMPLE(.pid = 10, .time = 10 + i, .stack = STACK(addresses[i]));
	forge_file("10");
}

void forge_every_instruction(const char *file)
{
	char *at = run_ok(
		"objdump -h %s | awk '$2 == \".text\" { print $4, $6 }'; "
		"objdump -d -j .text --no-show-raw-insn %s | grep -o '^ *[0-9a-f]*:' | tr -d :",
		file, file);
	uint64_t address = strtoull(at, &at, 16), offset = strtoull(at, &at, 16);
	uint64_t shift = FORGED_CODE + offset - address;
	AUTO_BUF addresses = { 0 };

	while ((address = strtoull(at, &at, 16)))
		buf_add_u64(&addresses, address + shift);
	buf_add_u64(&addresses, 0);
	forge_hits(file, file, (const void *)addresses.data);
}

char *names_of_hits(const char *flags)
{
	return run_ok("hytrace script --json --no-inline %s | "
		      "jq -j 'select(.stack) | .stack[0].symbol + \" \"'",
		      flags);
}
