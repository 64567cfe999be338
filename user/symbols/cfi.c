// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/cfi.h"

#include <dwarf.h>

#include "symbols/dwarf_numbers.h"
#include "symbols/frame_expression.h"

/* Each FDE may make us read its CIE again. Real ones have some 30 bytes. */
#define MAX_CIE_SIZE 256
#define MAX_REMEMBERED 8
#define LONG_LENGTH 0xffffffff
#define ENCODING_FORM 0x0f
/* Three instructions keep an operand in their low bits. */
#define INLINE_OPERAND 0x3f
#define PLT_ENTRY_SIZE 16

/* A CIE or an FDE. Positions in body are those of the section. */
struct entry {
	struct cursor body;
	bool is_cie;
	uint64_t cie_at;
};

struct interpreter {
	const struct cfi_section *section;
	struct cursor in;
	uint64_t address;
	struct frame_rule rule, remembered[MAX_REMEMBERED];
	unsigned int depth;
	struct frame_value ignored; /* stands for the registers that no unwinder needs */
};

static uint64_t read_number(const struct frame_abi *abi, struct cursor *in, uint8_t encoding)
{
	switch (encoding & ENCODING_FORM) {
	case DW_EH_PE_absptr:
		return abi->word_size == 4 ? cursor_u32(in) : cursor_u64(in);
	case DW_EH_PE_uleb128:
		return read_uleb(in);
	case DW_EH_PE_sleb128:
		return read_sleb(in);
	case DW_EH_PE_udata2:
		return read_unsigned(in, 2);
	case DW_EH_PE_sdata2:
		return read_signed(in, 2);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return read_signed(in, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		in->failed = true;
		return 0;
	}
}

/* base is the address of the cursor's first byte. */
static uint64_t read_address(const struct frame_abi *abi, struct cursor *in, uint8_t encoding,
			     uint64_t base)
{
	uint64_t here = base + in->at, value = read_number(abi, in, encoding);

	if ((encoding & ~ENCODING_FORM) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & ~ENCODING_FORM)
		in->failed = true;
	return abi->word_size == 4 ? (uint32_t)value : value;
}

uint64_t cfi_address_from_header(const struct frame_abi *abi, struct cursor header,
				 uint64_t address)
{
	const uint8_t *form = cursor_bytes(&header, 4); /* a version, and three encodings */
	uint64_t found = form && form[0] == 1 ? read_address(abi, &header, form[1], address) : 0;

	return header.failed ? 0 : found;
}

static bool read_entry(const struct cfi_section *section, uint64_t at, struct entry *out)
{
	struct cursor in = section->bytes;
	uint64_t length, id, id_at;
	bool is_long;

	cursor_bytes(&in, at);
	length = cursor_u32(&in);
	is_long = length == LONG_LENGTH;
	if (is_long)
		length = cursor_u64(&in);
	if (!length || length > cursor_left(&in))
		return false;
	id_at = in.at;
	in.size = in.at + length;
	id = is_long && section->is_debug_frame ? cursor_u64(&in) : cursor_u32(&in);
	out->body = in;
	out->is_cie = section->is_debug_frame ? id == (is_long ? UINT64_MAX : UINT32_MAX) : !id;
	out->cie_at = section->is_debug_frame ? id : id_at - id;
	return !in.failed;
}

static struct frame_value *column(struct interpreter *run, uint64_t number)
{
	number = frame_abi_register(run->section->abi, number);
	return number < FRAME_REGISTERS ? &run->rule.registers[number] : &run->ignored;
}

static void restore(struct interpreter *run, uint64_t number)
{
	number = frame_abi_register(run->section->abi, number);
	if (number < FRAME_REGISTERS)
		run->rule.registers[number] = run->section->cie.initial.registers[number];
}

static struct frame_value read_expression(struct cursor *in, enum frame_how how)
{
	uint64_t size = read_uleb(in);

	in->failed |= size > UINT16_MAX;
	return (struct frame_value){ .how = how,
				     .expression_size = size,
				     .expression = cursor_bytes(in, size) };
}

static struct frame_value from_cfa(const struct interpreter *run, enum frame_how how,
				   uint64_t factored)
{
	return (struct frame_value){ .how = how,
				     .offset =
					     (int64_t)(factored * run->section->cie.data_factor) };
}

static uint8_t read_register(struct interpreter *run)
{
	return frame_abi_register(run->section->abi, read_uleb(&run->in));
}

/* The operands that follow the register, in an instruction that gives it a rule. */
static struct frame_value read_value(struct interpreter *run, uint8_t code)
{
	struct cursor *in = &run->in;

	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return from_cfa(run, FRAME_AT_CFA, read_leb(in, code == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return from_cfa(run, FRAME_AT_CFA, -read_uleb(in));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return from_cfa(run, FRAME_IS_CFA, read_leb(in, code == DW_CFA_val_offset_sf));
	case DW_CFA_undefined:
		return (struct frame_value){ .how = FRAME_UNDEFINED };
	case DW_CFA_same_value:
		return (struct frame_value){ .how = FRAME_SAME };
	case DW_CFA_register:
		return (struct frame_value){ .how = FRAME_IS_REGISTER, .base = read_register(run) };
	case DW_CFA_expression:
		return read_expression(in, FRAME_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(in, FRAME_IS_EXPRESSION);
	default:
		in->failed = true;
		return run->ignored;
	}
}

/*
 * In the epilogue of a function that has realigned its stack, gcc goes on saying that registers are
 * saved at the frame pointer after it has been popped.
 */
static void leave_realigned_frame(struct frame_rule *rule)
{
	for (size_t i = 0; i < FRAME_REGISTERS; i++)
		if (rule->registers[i].how == FRAME_AT_EXPRESSION && i != rule->return_column)
			rule->registers[i].how = FRAME_UNDEFINED;
}

static void define_cfa(struct interpreter *run, uint8_t code)
{
	struct frame_value *cfa = &run->rule.cfa;
	bool sets_both = code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf;

	if (cfa->how == FRAME_IS_EXPRESSION)
		leave_realigned_frame(&run->rule);
	/* An expression has no half to keep. */
	if (sets_both)
		*cfa = (struct frame_value){ .how = FRAME_IS_REGISTER };
	else if (cfa->how != FRAME_IS_REGISTER)
		*cfa = (struct frame_value){ .how = FRAME_UNDEFINED };
	if (sets_both || code == DW_CFA_def_cfa_register)
		cfa->base = read_register(run);
	if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset)
		cfa->offset = (int64_t)read_uleb(&run->in);
	else if (code != DW_CFA_def_cfa_register)
		cfa->offset = (int64_t)(read_sleb(&run->in) * run->section->cie.data_factor);
}

/* Carries out one instruction, or fails the cursor. Returns the address that it advances to. */
static uint64_t execute(struct interpreter *run)
{
	const struct cfi_section *section = run->section;
	const struct cfi_cie *cie = &section->cie;
	struct cursor *in = &run->in;
	uint8_t code = read_unsigned(in, 1);
	struct frame_value *target;

	switch (code) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + INLINE_OPERAND:
		return run->address + (code & INLINE_OPERAND) * cie->code_factor;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		return run->address +
		       read_unsigned(in, 1U << (code - DW_CFA_advance_loc1)) * cie->code_factor;
	case DW_CFA_set_loc:
		return read_address(section->abi, in, cie->address_encoding, section->address);
	case DW_CFA_offset ... DW_CFA_offset + INLINE_OPERAND:
		*column(run, code & INLINE_OPERAND) = from_cfa(run, FRAME_AT_CFA, read_uleb(in));
		break;
	case DW_CFA_restore ... DW_CFA_restore + INLINE_OPERAND:
		restore(run, code & INLINE_OPERAND);
		break;
	case DW_CFA_restore_extended:
		restore(run, read_uleb(in));
		break;
	case DW_CFA_remember_state:
		in->failed |= run->depth == MAX_REMEMBERED;
		if (!in->failed)
			run->remembered[run->depth++] = run->rule;
		break;
	case DW_CFA_restore_state:
		in->failed |= !run->depth;
		if (!in->failed)
			run->rule = run->remembered[--run->depth];
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(run, code);
		break;
	case DW_CFA_def_cfa_expression:
		run->rule.cfa = read_expression(in, FRAME_IS_EXPRESSION);
		break;
	case DW_CFA_GNU_args_size:
		read_uleb(in);
		break;
	case DW_CFA_AARCH64_negate_ra_state: /* signatures are always stripped */
	case DW_CFA_nop:
		break;
	default:
		target = column(run, read_uleb(in));
		*target = read_value(run, code);
	}
	return run->address;
}

/* Leaves the large array of remembered rules untouched. */
static void start(struct interpreter *run, const struct cfi_section *section, struct cursor in,
		  uint64_t address)
{
	run->section = section;
	run->in = in;
	run->address = address;
	run->rule = section->cie.initial;
	run->depth = 0;
	run->ignored = (struct frame_value){ 0 };
}

static bool read_augmentation(struct cfi_section *section, const char *letters, struct cursor *in)
{
	struct cfi_cie *cie = &section->cie;
	struct cursor data;
	uint64_t size;

	cie->has_augmentation_data = *letters == 'z';
	if (!cie->has_augmentation_data)
		return !*letters || (cie->initial.is_signal = !strcmp(letters, "S"));
	size = read_uleb(in);
	data = cursor_over(cursor_bytes(in, size), size);
	while (!in->failed && *++letters) {
		if (*letters == 'R')
			cie->address_encoding = read_unsigned(&data, 1);
		else if (*letters == 'P') /* the personality routine */
			read_number(section->abi, &data, read_unsigned(&data, 1));
		else if (*letters == 'L')
			cursor_bytes(&data, 1);
		else if (*letters == 'S')
			cie->initial.is_signal = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's keys and tags */
			return false;
	}
	return !in->failed && !data.failed;
}

static bool load_cie(struct cfi_section *section, uint64_t at)
{
	struct cfi_cie *cie = &section->cie;
	struct interpreter run;
	struct entry entry;
	struct cursor *in = &entry.body;
	const char *letters;
	uint8_t version;

	if (cie->is_valid && cie->at == at)
		return true;
	if (!read_entry(section, at, &entry) || !entry.is_cie || cursor_left(in) > MAX_CIE_SIZE)
		return false;
	*cie = (struct cfi_cie){
		.at = at, .initial = { .kind = FRAME_DESCRIBED, .cfa.how = FRAME_UNDEFINED }
	};
	version = read_unsigned(in, 1);
	letters = cursor_text(in);
	/* From version 4: the size of an address, and of a segment selector. */
	if (version < 1 || version > 4 ||
	    (version == 4 && read_unsigned(in, 2) != section->abi->word_size))
		return false;
	cie->code_factor = read_uleb(in);
	cie->data_factor = read_sleb(in);
	cie->initial.return_column = frame_abi_register(
		section->abi, version == 1 ? read_unsigned(in, 1) : read_uleb(in));
	if (in->failed || cie->initial.return_column == FRAME_REGISTERS ||
	    !read_augmentation(section, letters, in))
		return false;
	start(&run, section, *in, 0);
	while (cursor_left(&run.in))
		execute(&run);
	cie->initial = run.rule;
	cie->is_valid = !run.in.failed;
	return cie->is_valid;
}

/* Loads its CIE, and leaves the entry's body at the instructions. */
static bool read_fde(struct cfi_section *section, struct entry *entry, struct cfi_fde *out)
{
	const struct cfi_cie *cie = &section->cie;
	struct cursor *in = &entry->body;

	if (entry->is_cie || !load_cie(section, entry->cie_at))
		return false;
	out->start = read_address(section->abi, in, cie->address_encoding, section->address);
	out->end = out->start + read_number(section->abi, in, cie->address_encoding);
	out->is_signal = cie->initial.is_signal;
	if (cie->has_augmentation_data)
		cursor_bytes(in, read_uleb(in));
	return !in->failed && out->start < out->end;
}

bool cfi_next_fde(struct cfi_section *section, size_t *at, struct cfi_fde *out)
{
	struct entry entry;

	while (read_entry(section, *at, &entry)) {
		out->at = *at;
		*at = entry.body.size;
		if (read_fde(section, &entry, out))
			return true;
	}
	return false;
}

/*
 * GNU ld and gold describe all of a PLT by one expression: the CFA is a word further once the
 * program counter has passed the push in its entry. Returns where that is, or 0 for any other rule.
 */
static unsigned int find_plt_push(const struct frame_abi *abi, const struct frame_value *cfa)
{
	enum {
		THRESHOLD = 4
	};
	const struct frame_op usual[] = {
		{ .code = DW_OP_bregx, .base = abi->sp, .operand = abi->word_size },
		{ .code = DW_OP_bregx, .base = abi->return_column },
		{ .code = DW_OP_constu, .operand = PLT_ENTRY_SIZE - 1 },
		{ .code = DW_OP_and },
		[THRESHOLD] = { .code = DW_OP_constu },
		{ .code = DW_OP_ge },
		{ .code = DW_OP_constu, .operand = __builtin_ctz(abi->word_size) },
		{ .code = DW_OP_shl },
		{ .code = DW_OP_plus },
	};
	struct frame_op ops[ARRAY_SIZE(usual)];

	if (frame_expression_decode(abi, cfa, ops, ARRAY_SIZE(ops)) != ARRAY_SIZE(ops))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		if (ops[i].code != usual[i].code || ops[i].base != usual[i].base ||
		    (i != THRESHOLD && ops[i].operand != usual[i].operand))
			return 0;
	return ops[THRESHOLD].operand < PLT_ENTRY_SIZE ? ops[THRESHOLD].operand : 0;
}

static int visit_plt(const struct interpreter *run, unsigned int pushed_at, uint64_t end,
		     const struct frame_walk *walk)
{
	const struct frame_abi *abi = run->section->abi;
	struct frame_rule rule = run->rule;
	int ret = 0;

	rule.cfa = (struct frame_value){ .how = FRAME_IS_REGISTER, .base = abi->sp };
	end = MIN(end, walk->end);
	for (uint64_t at = MAX(run->address, walk->start), size; at < end && !ret; at += size) {
		bool has_pushed = at % PLT_ENTRY_SIZE >= pushed_at;

		size = MIN((has_pushed ? PLT_ENTRY_SIZE : pushed_at) - at % PLT_ENTRY_SIZE,
			   end - at);
		rule.cfa.offset = abi->word_size << has_pushed;
		ret = frame_walk_visit(walk, at, at + size, &rule);
	}
	return ret;
}

static int visit(const struct interpreter *run, uint64_t end, const struct frame_walk *walk)
{
	static const struct frame_rule root = { .kind = FRAME_ROOT };
	const struct frame_rule *rule = &run->rule;
	unsigned int pushed_at;

	if (rule->registers[rule->return_column].how == FRAME_UNDEFINED)
		return frame_walk_visit(walk, run->address, end, &root);
	if (rule->cfa.how == FRAME_UNDEFINED)
		return 0;
	if (rule->cfa.how == FRAME_IS_EXPRESSION) {
		pushed_at = find_plt_push(run->section->abi, &rule->cfa);
		if (pushed_at)
			return visit_plt(run, pushed_at, end, walk);
	}
	return frame_walk_visit(walk, run->address, end, rule);
}

int cfi_walk(struct cfi_section *section, size_t at, const struct frame_walk *walk)
{
	struct interpreter run;
	struct entry entry;
	struct cfi_fde fde;
	int ret = 0;

	if (!read_entry(section, at, &entry) || !read_fde(section, &entry, &fde))
		return 0;
	start(&run, section, entry.body, fde.start);
	while (!ret && run.address < MIN(fde.end, walk->end)) {
		uint64_t next = cursor_left(&run.in) ? execute(&run) : fde.end;

		if (run.in.failed || next < run.address)
			break;
		if (next > run.address)
			ret = visit(&run, MIN(next, fde.end), walk);
		run.address = next;
	}
	return ret;
}
