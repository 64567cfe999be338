// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/source_map.h"

#include <dwarf.h>

#include "symbols/dwarf_numbers.h"

#define MAX_NESTING 128
#define MAX_REFERENCES 16

struct unit {
	Dwarf_Die root;
	struct split_unit *split; /* where its functions are, if root is a skeleton */
	struct symtab functions;  /* tagged with the offset of their DIE */
	bool tried_lines;
	Dwarf_Files *files;
	Dwarf_Lines *lines;
	size_t line_count;
};

void source_map_deinit(struct source_map *map)
{
	u64map_for_each(entry, &map->units) {
		struct unit *unit = entry->value;

		symtab_deinit(&unit->functions);
		split_unit_free(unit->split);
	}
	u64map_deinit_values(&map->units);
	symtab_deinit(&map->ranges);
}

/* Out of memory it adds less, which costs only source lines. */
static void add_ranges(const struct split_unit *split, Dwarf_Die *die, struct symtab *out)
{
	/* The linker leaves address 0 for code that it discarded. */
	for (struct die_range range = { 0 }; die_range_next(split, die, &range);)
		if (range.start && symtab_add(out, (struct symbol){ .start = range.start,
								    .end = range.end,
								    .tag = dwarf_dieoffset(die) }))
			return;
}

/* dwarf_addrdie() would do, but it needs .debug_aranges, which clang does not write. */
static void index_units(struct source_map *map)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	map->indexed = true;
	/* libdw takes a skeleton of DWARF 4 for a split unit if it has children. */
	while (!dwarf_get_units(map->dwarf, unit, &unit, NULL, &type, &die, NULL))
		if (type == DW_UT_compile || type == DW_UT_skeleton || type == DW_UT_split_compile)
			add_ranges(NULL, &die, &map->ranges);
	symtab_sort(&map->ranges);
}

static void index_functions(struct unit *unit, Dwarf_Die *parent, unsigned int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			add_ranges(unit->split, &die, &unit->functions);
			/* A lambda or a nested function lies inside the one that defines it. */
			index_functions(unit, &die, depth + 1);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type: /* which has methods in Rust */
		case DW_TAG_lexical_block:
			index_functions(unit, &die, depth + 1);
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

/* The DIE that has the unit's functions below it. */
static Dwarf_Die parent_of_functions(const struct unit *unit)
{
	return unit->split ? split_unit_root(unit->split) : unit->root;
}

static struct unit *find_unit(struct source_map *map, uint64_t address)
{
	const struct symbol *range = symtab_find(&map->ranges, address);
	struct unit *unit = range ? u64map_get(&map->units, range->tag) : NULL;
	Dwarf_Die parent;

	if (unit || !range)
		return unit;
	unit = calloc(1, sizeof(*unit));
	if (!unit || !dwarf_offdie(map->dwarf, range->tag, &unit->root) ||
	    u64map_put(&map->units, range->tag, unit)) {
		free(unit);
		return NULL;
	}
	if (split_is_skeleton(&unit->root))
		unit->split = split_unit_new(map->split, &unit->root);
	parent = parent_of_functions(unit);
	index_functions(unit, &parent, 0);
	symtab_sort(&unit->functions);
	return unit;
}

static bool find_function(const struct unit *unit, uint64_t address, Dwarf_Die *out)
{
	const struct symbol *range = symtab_find(&unit->functions, address);

	return range &&
	       dwarf_offdie(dwarf_cu_getdwarf(parent_of_functions(unit).cu), range->tag, out);
}

static bool holds(const struct unit *unit, Dwarf_Die *die, uint64_t address)
{
	for (struct die_range range = { 0 }; die_range_next(unit->split, die, &range);)
		if (address >= range.start && address < range.end)
			return true;
	return false;
}

/* Moves scope to the block or inlined call inside it that holds address. */
static bool descend(const struct unit *unit, Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    holds(unit, &die, address)) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

/* Moves die to the one that it completes. */
static bool follow_origin(const struct source_map *map, Dwarf_Die *die)
{
	struct cursor in = map->split->program->parts[DEBUG_INFO];
	Dwarf_Attribute link;

	if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
	    !dwarf_attr(die, DW_AT_specification, &link))
		return false;
	if (link.form != DW_FORM_ref_sup4 && link.form != DW_FORM_ref_sup8)
		return dwarf_formref_die(&link, die);
	/* These lead into the shared file, but libdw 0.188 looks in the same one. */
	cursor_bytes(&in, (uintptr_t)link.valp - (uintptr_t)in.data);
	return dwarf_offdie(map->shared, read_unsigned(&in, link.form == DW_FORM_ref_sup4 ? 4 : 8),
			    die) &&
	       !in.failed;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static const char *name_of(const struct source_map *map, Dwarf_Die die)
{
	const char *plain = NULL;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		const char *name =
			text_of(&die, DW_AT_linkage_name) ?: text_of(&die, DW_AT_MIPS_linkage_name);

		/* A mangled name holds the namespace and class. In C, a linkage name is a private
		 * alias. */
		if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
			return name;
		plain = plain ?: text_of(&die, DW_AT_name);
		if (!follow_origin(map, &die))
			break;
	}
	return plain;
}

static void load_lines(struct source_map *map, struct unit *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_CU *owner = NULL;
	Dwarf_Word offset;
	Dwarf_Off next;

	unit->tried_lines = true;
	if (!dwarf_getsrclines(&unit->root, &unit->lines, &unit->line_count) &&
	    !dwarf_getsrcfiles(&unit->root, &unit->files, NULL))
		return;
	/* For a skeleton that libdw has mistaken. This way takes a search through the units. */
	if (!split_is_skeleton(&unit->root) ||
	    dwarf_formudata(dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute), &offset) ||
	    dwarf_next_lines(map->dwarf, offset, &next, &owner, &unit->files, NULL, &unit->lines,
			     &unit->line_count))
		unit->line_count = 0;
}

static Dwarf_Addr line_start(const struct unit *unit, size_t number)
{
	Dwarf_Addr start = 0;

	dwarf_lineaddr(dwarf_onesrcline(unit->lines, number), &start);
	return start;
}

static struct source_place line_at(const struct unit *unit, uint64_t address)
{
	size_t begun = PARTITION_POINT(unit->line_count, i, line_start(unit, i) <= address);
	Dwarf_Line *line = begun ? dwarf_onesrcline(unit->lines, begun - 1) : NULL;
	bool is_end;
	int number;

	if (dwarf_lineendsequence(line, &is_end) || is_end || dwarf_lineno(line, &number))
		return (struct source_place){ 0 };
	return (struct source_place){ .file = dwarf_linesrc(line, NULL, NULL), .line = number };
}

static struct source_place call_site(const struct unit *unit, Dwarf_Die *call)
{
	struct source_place place = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &value))
		place.file = dwarf_filesrc(unit->files, value, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &value))
		place.line = value;
	return place;
}

unsigned int source_map_find(struct source_map *map, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH])
{
	Dwarf_Die scope, calls[SOURCE_MAX_DEPTH - 1];
	unsigned int count = 0;
	struct unit *unit;

	out[0] = (struct source_place){ 0 };
	if (!map->indexed)
		index_units(map);
	unit = find_unit(map, address);
	if (!unit)
		return 1;
	if (with_lines && !unit->tried_lines)
		load_lines(map, unit);
	if (with_lines)
		out[0] = line_at(unit, address);
	if (!find_function(unit, address, &scope))
		return 1;
	while (count < SOURCE_MAX_DEPTH - 1 && descend(unit, &scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	for (unsigned int i = 0; i < count; i++) {
		out[i].function = name_of(map, calls[count - 1 - i]);
		out[i + 1] = with_lines ? call_site(unit, &calls[count - 1 - i])
					: (struct source_place){ 0 };
	}
	return count + 1;
}

bool source_map_function(struct source_map *map, uint64_t address, Dwarf_Die *out)
{
	struct unit *unit;

	if (!map->indexed)
		index_units(map);
	unit = find_unit(map, address);
	return unit && !unit->split && find_function(unit, address, out);
}
