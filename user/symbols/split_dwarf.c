// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/split_dwarf.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "symbols/dwarf_numbers.h"

#define MAX_COLUMNS 16

struct split_file {
	struct elf_file *elf;
	struct debug_sections sections;
};

/*
 * libdw joins a unit to its skeleton only if it opens the file itself, and before 0.191 knows no
 * packages. So it is shown the unit as if that were whole, and lists of ranges are read here.
 */
struct split_unit {
	struct split_file *own_file; /* NULL if it is in a package */
	struct cursor parts[DEBUG_PARTS];
	struct debug_view view;
	Dwarf_Die root;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	Dwarf_Addr base;
	struct cursor lists; /* of ranges */
};

/* What the skeleton says. */
struct skeleton {
	uint64_t id;
	const char *name, *directory;
	Dwarf_Word addresses_at, ranges_at;
	Dwarf_Addr base;
};

static void split_file_free(struct split_file *file)
{
	if (!file)
		return;
	debug_sections_deinit(&file->sections);
	elf_file_free(file->elf);
	free(file);
}
DEFINE_AUTO(split_file)

/* The path is the pieces joined. The last may be NULL. */
static int split_file_open(const char *const pieces[4], struct split_file **out)
{
	AUTO(split_file) *file = calloc(1, sizeof(*file));
	char path[PATH_MAX];
	int ret;

	if (!file)
		return -ENOMEM;
	if (!pieces[0] || snprintf(path, sizeof(path), "%s%s%s%s", pieces[0], pieces[1], pieces[2],
				   pieces[3] ?: "") >= PATH_MAX)
		return -ENOENT;
	ret = elf_file_open(path, &file->elf)
		      ?: debug_sections_init(&file->sections, file->elf, DEBUG_FOR_SPLIT_UNITS);
	if (ret)
		return ret;
	log_debug("trying %s", path);
	*out = TAKE(file);
	return 0;
}

void split_dwarf_deinit(struct split_dwarf *split)
{
	vec_for_each(package, &split->packages)
		split_file_free(*package);
	vec_deinit(&split->packages);
	free(split->missing);
}

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	debug_view_deinit(&unit->view);
	split_file_free(unit->own_file);
	free(unit);
}

static struct cursor slice(struct cursor whole, uint64_t at, uint64_t size)
{
	const void *start;

	cursor_bytes(&whole, at);
	size = MIN(size, cursor_left(&whole));
	start = cursor_bytes(&whole, size);
	return cursor_over(start, size);
}

static uint64_t number_at(struct cursor array, uint64_t index, unsigned int size)
{
	cursor_array(&array, index, size);
	return read_unsigned(&array, size);
}

/* DWARF 5 gave standard names to what had been GNU's. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned int name, unsigned int gnu_name,
			       Dwarf_Attribute *room)
{
	return dwarf_attr(die, name, room) ?: dwarf_attr(die, gnu_name, room);
}

bool split_is_skeleton(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

static struct skeleton read_skeleton(Dwarf_Die *die)
{
	struct skeleton skeleton = { 0 };
	Dwarf_Attribute room;

	dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, &skeleton.id, NULL, NULL);
	skeleton.name =
		dwarf_formstring(either(die, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &room)) ?: "";
	skeleton.directory = dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &room)) ?: ".";
	dwarf_formudata(either(die, DW_AT_addr_base, DW_AT_GNU_addr_base, &room),
			&skeleton.addresses_at);
	dwarf_formudata(dwarf_attr(die, DW_AT_GNU_ranges_base, &room), &skeleton.ranges_at);
	dwarf_formaddr(dwarf_attr(die, DW_AT_low_pc, &room), &skeleton.base);
	return skeleton;
}

/* Looks in unit->parts. Returns -ESTALE if they are of another build. */
static int find_root(const struct split_dwarf *split, const struct skeleton *skeleton,
		     struct split_unit *unit)
{
	const struct cursor *program = split->program->parts;
	uint64_t id;

	unit->parts[DEBUG_ADDR] = slice(program[DEBUG_ADDR], skeleton->addresses_at, UINT64_MAX);
	unit->parts[DEBUG_CU_INDEX] = (struct cursor){ 0 };
	debug_view_deinit(&unit->view);
	if (debug_view_init(&unit->view, unit->parts))
		return -ENOMEM;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(unit->view.dwarf, at, &at, NULL, NULL, NULL, NULL);) {
		if (dwarf_cu_info(at, &unit->version, NULL, &unit->root, NULL, &id,
				  &unit->address_size, &unit->offset_size) ||
		    id != skeleton->id || unit->address_size > sizeof(uint64_t) ||
		    !unit->address_size)
			continue;
		unit->base = skeleton->base;
		unit->lists = unit->version >= 5 ? unit->parts[DEBUG_RNGLISTS]
						 : slice(program[DEBUG_RANGES], skeleton->ranges_at,
							 UINT64_MAX);
		return 0;
	}
	return -ESTALE;
}

/* The part that a column of a package's index is about. DEBUG_PARTS if it is not needed. */
static enum debug_part part_of_column(uint32_t kind, unsigned int version)
{
	switch (kind) {
	case DW_SECT_INFO:
		return DEBUG_INFO;
	case DW_SECT_ABBREV:
		return DEBUG_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return DEBUG_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		return version >= 5 ? DEBUG_RNGLISTS : DEBUG_PARTS;
	default:
		return DEBUG_PARTS;
	}
}

/* The index starts with a hash table: an id in each slot, then a row in each. Rows count from 1. */
static uint32_t row_of(struct cursor ids, uint32_t slots, uint64_t id)
{
	struct cursor rows = ids;
	uint32_t mask = slots - 1, slot = id & mask;

	cursor_array(&rows, slots, sizeof(id));
	for (uint32_t tries = 0; tries < slots; tries++) {
		uint32_t row = number_at(rows, slot, sizeof(row));

		if (!row || number_at(ids, slot, sizeof(id)) == id)
			return row;
		slot = (slot + ((id >> 32 & mask) | 1)) & mask;
	}
	return 0;
}

/* Gives one unit's share of each section of a package. False if it is not there. */
static bool cut_out(const struct cursor package[DEBUG_PARTS], uint64_t id,
		    struct cursor out[DEBUG_PARTS])
{
	struct cursor in = package[DEBUG_CU_INDEX];
	uint16_t version = cursor_u32(&in);
	uint64_t columns = cursor_u32(&in), rows = cursor_u32(&in), slots = cursor_u32(&in);
	uint64_t row = row_of(in, slots, id);

	/* Then come a row of the kinds of section, the rows of offsets, and the rows of sizes. */
	cursor_array(&in, slots, sizeof(uint64_t) + sizeof(uint32_t));
	if (!row || row > rows || columns > MAX_COLUMNS || in.failed)
		return false;
	memset(out, 0, DEBUG_PARTS * sizeof(*out));
	out[DEBUG_STR] = package[DEBUG_STR];
	for (uint64_t i = 0; i < columns; i++) {
		enum debug_part part = part_of_column(number_at(in, i, sizeof(uint32_t)), version);

		if (part < DEBUG_PARTS)
			out[part] = slice(
				package[part], number_at(in, row * columns + i, sizeof(uint32_t)),
				number_at(in, (rows + row) * columns + i, sizeof(uint32_t)));
	}
	return true;
}

static void open_packages(struct split_dwarf *split)
{
	const char *last_slash = strrchr(split->path, '/') ?: "/";
	const char *const places[][4] = {
		{ split->locate->symfs, split->path, ".dwp" },
		{ split->locate->symfs, last_slash, ".dwp" },
		{ "", split->path, ".dwp" },
		{ strcmp(split->found_path, split->path) ? "" : NULL, split->found_path, ".dwp" },
		{ LOCATE_DEBUG_DIR, split->path, ".dwp" },
	};

	split->tried_packages = true;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		struct split_file *package;

		if (!split_file_open(places[i], &package) && vec_push(&split->packages, package))
			split_file_free(package);
	}
}

static bool find_in_packages(struct split_dwarf *split, const struct skeleton *skeleton,
			     struct split_unit *unit)
{
	if (!split->tried_packages)
		open_packages(split);
	vec_for_each(package, &split->packages)
		if (cut_out((*package)->sections.parts, skeleton->id, unit->parts) &&
		    !find_root(split, skeleton, unit))
			return true;
	return false;
}

/* built_path is where the compiler wrote it. */
static int find_own_file(const struct split_dwarf *split, const struct skeleton *skeleton,
			 const char *built_path, struct split_unit *unit)
{
	AUTO_FREE char *beside = strndup(split->path, basename(split->path) - split->path);
	const char *const places[][4] = {
		{ split->locate->symfs, "/", built_path },
		{ split->locate->symfs, "/", skeleton->name },
		{ split->locate->symfs, "/", basename(built_path) },
		{ "", "", built_path },
		{ beside, "", skeleton->name },
		{ beside, "", basename(built_path) },
	};
	int reason = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO(split_file) *file = NULL;
		int ret = split_file_open(places[i], &file);

		if (!ret) {
			memcpy(unit->parts, file->sections.parts, sizeof(unit->parts));
			ret = find_root(split, skeleton, unit);
		}
		if (!ret) {
			unit->own_file = TAKE(file);
			return 0;
		}
		if (ret != -ENOENT && ret != -ENOTDIR)
			reason = ret;
	}
	return reason;
}

struct split_unit *split_unit_new(struct split_dwarf *split, Dwarf_Die *die)
{
	AUTO(split_unit) *unit = calloc(1, sizeof(*unit));
	struct skeleton skeleton = read_skeleton(die);
	bool is_absolute = skeleton.name[0] == '/';
	char path[PATH_MAX];
	int ret;

	if (!unit || find_in_packages(split, &skeleton, unit))
		return TAKE(unit);
	snprintf(path, sizeof(path), "%s%s%s", is_absolute ? "" : skeleton.directory,
		 is_absolute ? "" : "/", skeleton.name);
	ret = find_own_file(split, &skeleton, path, unit);
	if (!ret)
		return TAKE(unit);
	if (!split->missing_count++) {
		split->missing = strdup(path);
		split->missing_error = ret;
	}
	return NULL;
}

Dwarf_Die split_unit_root(const struct split_unit *unit)
{
	return unit->root;
}

/* Where in unit->lists the attribute's list starts. */
static uint64_t find_list(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct cursor value = unit->parts[DEBUG_INFO], offsets = unit->lists;
	/* The length, version, sizes and count come before an offset for each list. */
	uint64_t header_size = unit->offset_size == 4 ? 12 : 20;

	cursor_bytes(&value, (const char *)attribute->valp - value.data);
	if (attribute->form != DW_FORM_rnglistx)
		return read_unsigned(&value, unit->offset_size);
	cursor_bytes(&offsets, header_size);
	return header_size + number_at(offsets, read_uleb(&value), unit->offset_size);
}

static uint64_t read_indexed(const struct split_unit *unit, struct cursor *in)
{
	return number_at(unit->parts[DEBUG_ADDR], read_uleb(in), unit->address_size);
}

/* Both of these read one entry, which may leave the range empty. False at the end of the list. */

static bool read_entry_4(const struct split_unit *unit, struct cursor *in, struct die_range *range)
{
	uint64_t first = read_unsigned(in, unit->address_size);
	uint64_t second = read_unsigned(in, unit->address_size);

	if (sign_extend(first, 8 * unit->address_size) == -1) {
		range->base = second;
	} else {
		range->start = range->base + first;
		range->end = range->base + second;
	}
	return first || second;
}

/* A split unit has no relocations, so the kinds that hold an address itself do not occur. */
static bool read_entry_5(const struct split_unit *unit, struct cursor *in, struct die_range *range)
{
	switch (read_unsigned(in, 1)) {
	case DW_RLE_base_addressx:
		range->base = read_indexed(unit, in);
		return true;
	case DW_RLE_startx_endx:
		range->start = read_indexed(unit, in);
		range->end = read_indexed(unit, in);
		return true;
	case DW_RLE_startx_length:
		range->start = read_indexed(unit, in);
		range->end = range->start + read_uleb(in);
		return true;
	case DW_RLE_offset_pair:
		range->start = range->base + read_uleb(in);
		range->end = range->base + read_uleb(in);
		return true;
	default:
		return false;
	}
}

bool die_range_next(const struct split_unit *unit, Dwarf_Die *die, struct die_range *range)
{
	Dwarf_Attribute attribute;
	struct cursor in;

	if (!unit || !dwarf_attr(die, DW_AT_ranges, &attribute)) {
		range->at = dwarf_ranges(die, range->at, &range->base, &range->start, &range->end);
		return range->at > 0;
	}
	in = unit->lists;
	cursor_bytes(&in, range->at ? (uint64_t)range->at : find_list(unit, &attribute));
	if (!range->at)
		range->base = unit->base;
	for (range->start = range->end = 0; range->start == range->end;)
		if (!(unit->version >= 5 ? read_entry_5 : read_entry_4)(unit, &in, range) ||
		    in.failed)
			return false;
	range->at = (ptrdiff_t)in.at;
	return true;
}
