// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/program_types.h"

#include <bpf/btf.h>
#include <dwarf.h>

#include "symbols/debug_info.h"
#include "types/dwarf_to_btf.h"

#define MAX_CHILDREN 4096

/* DWARF's numbers for the registers of arg1 to arg6. */
#if defined(__x86_64__)
static const uint8_t argument_registers[SIGNATURE_REGISTERS] = { 5, 4, 1, 2, 8, 9 };
#else
static const uint8_t argument_registers[SIGNATURE_REGISTERS] = { 0, 1, 2, 3, 4, 5 };
#endif

struct program_types {
	struct locate_opts locate;
	struct elf_file *program, *debug_file;
	struct debug_info *dwarf; /* may be NULL */
	struct dwarf_to_btf turner;
};

/* A function, as it was written and as it was compiled. */
struct described {
	Dwarf_Die written, compiled;
	Dwarf_Die parameters[SIGNATURE_MAX_PARAMETERS]; /* as written */
	size_t count;
	bool has_more;
};

int program_types_new(const char *fd_path, const char *path, const char *root,
		      struct program_types **out)
{
	AUTO(program_types) *types = calloc(1, sizeof(*types));
	const struct elf_file *file;

	if (!types)
		return -ENOMEM;
	types->locate.symfs = root;
	if (!elf_file_open(fd_path, &types->program) && !elf_file_has_dwarf(types->program))
		locate_debug_file(&types->locate, &(struct locate_target){ .path = path },
				  types->program, &types->debug_file);
	file = types->debug_file ?: types->program;
	if (file && elf_file_has_dwarf(file) &&
	    debug_info_new(&types->locate, path, file, DEBUG_FOR_PARAMETERS, &types->dwarf))
		return -ENOMEM;
	*out = TAKE(types);
	return 0;
}

void program_types_free(struct program_types *types)
{
	if (!types)
		return;
	dwarf_to_btf_deinit(&types->turner);
	debug_info_free(types->dwarf);
	elf_file_free(types->debug_file);
	elf_file_free(types->program);
	free(types);
}

static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	return dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &origin)
		       ? origin
		       : die;
}

static void list_parameters(struct described *function)
{
	Dwarf_Die child;
	int seen = 0;

	for (int end = dwarf_child(&function->written, &child);
	     !end && !function->has_more && seen++ < MAX_CHILDREN;
	     end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_formal_parameter && function->count < SIGNATURE_MAX_PARAMETERS)
			function->parameters[function->count++] = child;
		else if (tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters ||
			 tag == DW_TAG_GNU_formal_parameter_pack)
			function->has_more = true;
	}
}

/* Other languages pass arguments in ways of their own. */
static bool is_c_or_cpp(Dwarf_Die *function, bool *is_cpp)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	*is_cpp = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
		  language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
	return *is_cpp || language == DW_LANG_C89 || language == DW_LANG_C ||
	       language == DW_LANG_C99 || language == DW_LANG_C11;
}

static bool starts_at(Dwarf_Die *function, uint64_t address)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(function, 0, &base, &start, &end) > 0 && start == address;
}

static bool turn(struct dwarf_to_btf *turner, struct described *function, struct signature *out)
{
	uint32_t result = dwarf_to_btf_type_of(turner, &function->written);
	uint32_t types[SIGNATURE_MAX_PARAMETERS] = { 0 };
	int id, ret = 0;

	for (size_t i = 0; i < function->count; i++)
		types[i] = dwarf_to_btf_type_of(turner, &function->parameters[i]);
	if (dwarf_to_btf_finish(turner) || vec_push(&turner->dies, function->written))
		return false;
	id = btf__add_func_proto(turner->btf, result);
	for (size_t i = 0; id > 0 && !ret && i < function->count; i++)
		ret = btf__add_func_param(turner->btf, dwarf_diename(&function->parameters[i]),
					  types[i]);
	if (id < 0 || ret || (function->has_more && btf__add_func_param(turner->btf, NULL, 0)))
		return false;
	signature_init(out, (struct c_type){ turner->btf, id });
	return true;
}

/* Its place as the function is entered, or NULL if the compiler has dropped it. */
static const Dwarf_Op *place_at_entry(struct described *function, size_t index, uint64_t address,
				      size_t *length)
{
	Dwarf_Attribute attribute;
	Dwarf_Die child;
	Dwarf_Op *place;
	int seen = 0;

	for (int end = dwarf_child(&function->compiled, &child); !end && seen++ < MAX_CHILDREN;
	     end = dwarf_siblingof(&child, &child))
		if (origin_of(child).addr == function->parameters[index].addr &&
		    dwarf_getlocation_addr(dwarf_attr(&child, DW_AT_location, &attribute), address,
					   &place, length, 1) > 0 &&
		    *length)
			return place;
	return NULL;
}

/* An optimizer may drop or move the arguments of a function whose callers it sees. */
static bool check_places(struct described *function, uint64_t address, struct signature *signature)
{
	for (size_t i = 0; i < signature->count; i++) {
		int *word = &signature->parameters[i].word;
		size_t length;
		const Dwarf_Op *place = place_at_entry(function, i, address, &length);

		if (!place)
			*word = SIGNATURE_NOWHERE;
		else if (*word != SIGNATURE_NOWHERE && length == 1 && place->atom >= DW_OP_reg0 &&
			 place->atom <= DW_OP_reg31 &&
			 (*word >= SIGNATURE_REGISTERS ||
			  place->atom - DW_OP_reg0 != argument_registers[*word]))
			return false;
	}
	return true;
}

/* DWARF need not tell whether C++ passes a class in registers or by its address. */
static void lose_track_at_class(struct signature *signature)
{
	bool is_lost = c_type_kind(signature->result) == C_STRUCT ||
		       (signature->result.id && c_type_kind(signature->result) == C_VOID);

	for (size_t i = 0; i < signature->count; i++) {
		is_lost |= c_type_kind(signature->parameters[i].type) == C_STRUCT;
		if (is_lost)
			signature->parameters[i].word = SIGNATURE_NOWHERE;
	}
}

bool program_types_signature(struct program_types *types, uint64_t address, struct signature *out)
{
	Dwarf_Word convention = DW_CC_normal;
	struct described function = { 0 };
	Dwarf_Attribute attribute;
	bool is_cpp;

	if (!types->dwarf || !debug_info_function(types->dwarf, address, &function.compiled) ||
	    !starts_at(&function.compiled, address))
		return false;
	function.written = origin_of(function.compiled);
	dwarf_formudata(
		dwarf_attr_integrate(&function.compiled, DW_AT_calling_convention, &attribute),
		&convention);
	if (convention != DW_CC_normal || !is_c_or_cpp(&function.compiled, &is_cpp))
		return false;
	list_parameters(&function);
	if (!turn(&types->turner, &function, out))
		return false;
	if (is_cpp)
		lose_track_at_class(out);
	return check_places(&function, address, out);
}
