// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/dwarf_to_btf.h"

#include <bpf/btf.h>
#include <dwarf.h>

#define MAX_TYPES 200000
#define MAX_MEMBERS 4096

void dwarf_to_btf_deinit(struct dwarf_to_btf *turner)
{
	btf__free(turner->btf);
	vec_deinit(&turner->dies);
	u64map_deinit(&turner->ids);
	*turner = (struct dwarf_to_btf){ 0 };
}

uint32_t dwarf_to_btf_type_of(struct dwarf_to_btf *turner, Dwarf_Die *owner)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;
	uintptr_t id;

	if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), &type))
		return 0;
	id = (uintptr_t)u64map_get(&turner->ids, (uintptr_t)type.addr);
	if (id || turner->dies.count == MAX_TYPES || vec_push(&turner->dies, type))
		return id;
	id = turner->dies.count;
	return u64map_put(&turner->ids, (uintptr_t)type.addr, (void *)id) ? 0 : id;
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *out)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), out);
}

static int add_number(struct btf *btf, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: "enum";
	Dwarf_Word encoding = 0;

	number_of(die, DW_AT_encoding, &encoding);
	if (encoding == DW_ATE_complex_float || encoding == DW_ATE_decimal_float)
		return -ENOTSUP;
	if (encoding == DW_ATE_float)
		return btf__add_float(btf, name, dwarf_bytesize(die));
	return btf__add_int(
		btf, name, dwarf_bytesize(die),
		encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? BTF_INT_SIGNED : 0);
}

/* One of several dimensions is left without elements, since it would take a type for each. */
static int add_array(struct dwarf_to_btf *turner, Dwarf_Die *die)
{
	uint32_t element = dwarf_to_btf_type_of(turner, die);
	Dwarf_Word count = 0;
	Dwarf_Die range, next;

	if (dwarf_child(die, &range) || !dwarf_siblingof(&range, &next) ||
	    dwarf_hasattr(die, DW_AT_GNU_vector))
		return -ENOTSUP;
	if (number_of(&range, DW_AT_upper_bound, &count))
		count++;
	else
		number_of(&range, DW_AT_count, &count);
	return btf__add_array(turner->btf, element, element, count);
}

/* One that cannot be placed, such as a virtual base class, is left out. */
static void add_member(struct dwarf_to_btf *turner, Dwarf_Die *member)
{
	Dwarf_Word bytes = 0, bit_offset = 0, bits = 0, from_top;

	if (dwarf_hasattr(member, DW_AT_declaration) ||
	    (dwarf_hasattr(member, DW_AT_data_member_location) &&
	     !number_of(member, DW_AT_data_member_location, &bytes)))
		return;
	number_of(member, DW_AT_bit_size, &bits);
	number_of(member, DW_AT_data_bit_offset, &bit_offset);
	/* Before DWARF 5, a bit field is counted from the top of its word. */
	if (number_of(member, DW_AT_bit_offset, &from_top))
		bit_offset = 8ULL * dwarf_bytesize(member) - from_top - bits;
	bit_offset += 8 * bytes;
	if (bit_offset < 1 << 24)
		btf__add_field(turner->btf, dwarf_diename(member),
			       dwarf_to_btf_type_of(turner, member), bit_offset, bits);
}

/* A base class becomes a member without a name. */
static int add_struct(struct dwarf_to_btf *turner, Dwarf_Die *die)
{
	int size = dwarf_bytesize(die), id, count = 0;
	Dwarf_Die member;

	if (size < 0)
		return btf__add_fwd(turner->btf, dwarf_diename(die), BTF_FWD_STRUCT);
	id = dwarf_tag(die) == DW_TAG_union_type
		     ? btf__add_union(turner->btf, dwarf_diename(die), size)
		     : btf__add_struct(turner->btf, dwarf_diename(die), size);
	for (int end = id < 0 || dwarf_child(die, &member); !end && count++ < MAX_MEMBERS;
	     end = dwarf_siblingof(&member, &member))
		if (dwarf_tag(&member) == DW_TAG_member || dwarf_tag(&member) == DW_TAG_inheritance)
			add_member(turner, &member);
	return id;
}

static int add_type(struct dwarf_to_btf *turner, Dwarf_Die *die)
{
	struct btf *btf = turner->btf;

	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return add_number(btf, die);
	case DW_TAG_enumeration_type:
		if (!dwarf_hasattr(die, DW_AT_type))
			return add_number(btf, die);
		return btf__add_typedef(btf, dwarf_diename(die) ?: "enum",
					dwarf_to_btf_type_of(turner, die));
	case DW_TAG_typedef:
		return btf__add_typedef(btf, dwarf_diename(die), dwarf_to_btf_type_of(turner, die));
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return btf__add_ptr(btf, dwarf_to_btf_type_of(turner, die));
	case DW_TAG_const_type:
		return btf__add_const(btf, dwarf_to_btf_type_of(turner, die));
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return btf__add_volatile(btf, dwarf_to_btf_type_of(turner, die));
	case DW_TAG_array_type:
		return add_array(turner, die);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return add_struct(turner, die);
	case DW_TAG_subroutine_type:
		return btf__add_func_proto(btf, 0);
	default:
		return -ENOTSUP;
	}
}

int dwarf_to_btf_finish(struct dwarf_to_btf *turner)
{
	turner->btf = turner->btf ?: btf__new_empty();
	if (!turner->btf)
		return -ENOMEM;
	btf__set_pointer_size(turner->btf, sizeof(uint64_t));
	while (btf__type_cnt(turner->btf) <= turner->dies.count) {
		Dwarf_Die die = turner->dies.items[btf__type_cnt(turner->btf) - 1];

		/* Each takes its id, whether or not it is understood. */
		if (add_type(turner, &die) < 0 &&
		    btf__add_fwd(turner->btf, "unknown", BTF_FWD_STRUCT) < 0)
			return -ENOMEM;
	}
	return 0;
}
