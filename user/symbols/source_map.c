// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/source_map.h"

#include <dwarf.h>

#include "base/macros.h"

#define MAX_NESTING 128

void source_map_deinit(struct source_map *map)
{
	u64map_for_each(entry, &map->functions)
		symtab_deinit(entry->value);
	u64map_deinit_values(&map->functions);
	symtab_deinit(&map->units);
}

/* Out of memory it adds less, which costs only source lines. */
static void add_ranges(Dwarf_Die *die, struct symtab *out)
{
	struct symbol range = { .tag = dwarf_dieoffset(die) };
	Dwarf_Addr base;

	/* The linker leaves address 0 for code that it discarded. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (range.start && symtab_add(out, range))
			return;
}

/* dwarf_addrdie() would do, but it needs .debug_aranges, which clang does not write. */
static void index_units(struct source_map *map)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	map->indexed = true;
	while (!dwarf_get_units(map->dwarf, unit, &unit, NULL, &type, &die, NULL))
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_ranges(&die, &map->units);
	symtab_sort(&map->units);
}

static void index_functions(Dwarf_Die *parent, unsigned int depth, struct symtab *out)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			add_ranges(&die, out);
			/* A lambda or a nested function lies inside the one that defines it. */
			index_functions(&die, depth + 1, out);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_lexical_block:
			index_functions(&die, depth + 1, out);
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

static bool find_function(struct source_map *map, Dwarf_Die *unit, uint64_t address, Dwarf_Die *out)
{
	struct symtab *functions = u64map_get(&map->functions, dwarf_dieoffset(unit));
	const struct symbol *range;

	if (!functions) {
		functions = calloc(1, sizeof(*functions));
		if (!functions || u64map_put(&map->functions, dwarf_dieoffset(unit), functions)) {
			free(functions);
			return false;
		}
		index_functions(unit, 0, functions);
		symtab_sort(functions);
	}
	range = symtab_find(functions, address);
	return range && dwarf_offdie(map->dwarf, range->tag, out);
}

/* Moves scope to the block or inlined call inside it that holds address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned int kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name };
	Dwarf_Attribute attribute;

	/* A mangled name holds the namespace and class. In C, a linkage name is a private alias. */
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));

		if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
			return name;
	}
	return dwarf_diename(die);
}

static struct source_place call_site(Dwarf_Die *unit, Dwarf_Die *call)
{
	struct source_place place = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &value) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		place.file = dwarf_filesrc(files, value, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &value))
		place.line = value;
	return place;
}

unsigned int source_map_find(struct source_map *map, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH])
{
	Dwarf_Die unit, scope, calls[SOURCE_MAX_DEPTH - 1];
	const struct symbol *range;
	unsigned int count = 0;
	Dwarf_Line *line;
	int number = 0;

	out[0] = (struct source_place){ 0 };
	if (!map->indexed)
		index_units(map);
	range = symtab_find(&map->units, address);
	if (!range || !dwarf_offdie(map->dwarf, range->tag, &unit))
		return 1;
	line = with_lines ? dwarf_getsrc_die(&unit, address) : NULL;
	if (line && !dwarf_lineno(line, &number))
		out[0] = (struct source_place){ NULL, dwarf_linesrc(line, NULL, NULL), number };
	if (!find_function(map, &unit, address, &scope))
		return 1;
	while (count < SOURCE_MAX_DEPTH - 1 && descend(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	for (unsigned int i = 0; i < count; i++) {
		out[i].function = name_of(&calls[count - 1 - i]);
		out[i + 1] = with_lines ? call_site(&unit, &calls[count - 1 - i])
					: (struct source_place){ 0 };
	}
	return count + 1;
}
