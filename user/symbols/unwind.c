// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define MAX_RULE_OPS 192
#define MAX_VALUES 16
#define NO_REGISTER (-1)
#define X86_64_RETURN_COLUMN 16
#define CFA_COLUMN UNWIND_REGISTERS

struct unwind_arch {
	unsigned int sp, fp;	  /* DWARF numbers */
	unsigned int perf_pc;	  /* perf's number */
	uint64_t address_mask;	  /* removes pointer authentication */
	bool calls_push;	  /* a caller's stack pointer is always higher */
	const int8_t *perf_order; /* perf's numbers to DWARF's; NULL if they are the same */
	unsigned int perf_count;
};

static const int8_t x86_64_order[] = {
	0, 3, 2, 1, 4, 5, 6, 7, [8 ... 15] = NO_REGISTER, 8, 9, 10, 11, 12, 13, 14, 15,
};
static const struct unwind_arch x86_64 = {
	7, 6, 8, UINT64_MAX, true, x86_64_order, ARRAY_SIZE(x86_64_order),
};
static const struct unwind_arch arm64 = { 31, 29, 32, (1ULL << 48) - 1, false, NULL, 32 };

/* The operations of one column follow one another, and the frame address comes first. */
struct rule_op {
	uint64_t operand;
	uint8_t column, code, base; /* base is the register of DW_OP_bregx */
};

struct unwind_rule {
	uint8_t return_column;
	bool is_signal, is_outermost;
	/*
	 * As compilers make them: the first operation gives the frame address from a register, and
	 * each other one says where, from that address, its column is saved.
	 */
	bool is_simple;
	unsigned int count;
	struct rule_op ops[];
};

const struct unwind_arch *unwind_arch_find(const char *name)
{
	if (!strcmp(name, "x86_64"))
		return &x86_64;
	return !strcmp(name, "aarch64") || !strcmp(name, "arm64") ? &arm64 : NULL;
}

static struct rule_op register_op(uint64_t number, uint64_t offset)
{
	return (struct rule_op){ .operand = offset,
				 .code = DW_OP_bregx,
				 .base = MIN(number, UINT8_MAX) };
}

/* Leaves one form for each family of operations. */
static struct rule_op normalize(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_op(op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return register_op(op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return (struct rule_op){ .operand = op->atom - DW_OP_lit0, .code = DW_OP_constu };
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return (struct rule_op){ .operand = op->number, .code = DW_OP_constu };
	return (struct rule_op){ .operand = op->number, .code = op->atom };
}

/* Adds operations that leave the column's value, not its address. */
static bool add_column(struct rule_op *out, unsigned int *count, unsigned int column,
		       const Dwarf_Op *ops, size_t op_count)
{
	uint8_t last = ops[op_count - 1].atom;

	if (op_count >= MAX_RULE_OPS - *count)
		return false;
	for (size_t i = 0; i < op_count - (last == DW_OP_stack_value); i++) {
		out[*count] = normalize(&ops[i]);
		out[(*count)++].column = column;
	}
	if (column != CFA_COLUMN && last != DW_OP_stack_value && last != DW_OP_regx)
		out[(*count)++] = (struct rule_op){ .column = column, .code = DW_OP_deref };
	return true;
}

/* Rewrites ops into the simple form, if they have one. */
static void simplify(struct unwind_rule *head, struct rule_op *ops, unsigned int sp)
{
	struct rule_op simple[1 + UNWIND_REGISTERS] = { ops[0] };
	unsigned int count = 1;

	if (ops[0].code != DW_OP_bregx)
		return;
	for (unsigned int at = 1, end; at < head->count; at = end) {
		const struct rule_op *op = &ops[at];

		for (end = at; end < head->count && ops[end].column == op->column;)
			end++;
		if (op->code != DW_OP_call_frame_cfa || op->column == CFA_COLUMN)
			return;
		if (end - at == 1 && op->column == sp)
			continue;
		if (end - at != 3 || op[1].code != DW_OP_plus_uconst || op[2].code != DW_OP_deref)
			return;
		simple[count++] = op[1];
	}
	memcpy(ops, simple, count * sizeof(*ops));
	head->count = count;
	head->is_simple = true;
}

static const struct unwind_rule *compile_frame(Dwarf_Frame *frame, struct arena *arena)
{
	struct unwind_rule head = { 0 }, *rule;
	struct rule_op ops[MAX_RULE_OPS];
	int return_column = dwarf_frame_info(frame, NULL, NULL, &head.is_signal);
	Dwarf_Op room[3], *found;
	size_t count;

	if (return_column < 0 || return_column >= UNWIND_REGISTERS ||
	    dwarf_frame_cfa(frame, &found, &count) || !count ||
	    !add_column(ops, &head.count, CFA_COLUMN, found, count))
		return NULL;
	head.return_column = return_column;
	for (int column = 0; column < UNWIND_REGISTERS; column++) {
		if (dwarf_frame_register(frame, column, room, &found, &count))
			return NULL;
		/*
		 * Other undefined registers keep their value: no caller relies on a scratch
		 * register, and libdw's defaults for x86-64 leave %rbx undefined although it is
		 * preserved.
		 */
		if (!count && found && column == return_column)
			head.is_outermost = true;
		if (count && !add_column(ops, &head.count, column, found, count))
			return NULL;
	}
	simplify(&head, ops, head.return_column == X86_64_RETURN_COLUMN ? x86_64.sp : arm64.sp);
	rule = arena_zeros(arena, sizeof(*rule) + head.count * sizeof(*ops));
	if (!rule)
		return NULL;
	*rule = head;
	memcpy(rule->ops, ops, head.count * sizeof(*ops));
	return rule;
}

const struct unwind_rule *unwind_rule_compile(Dwarf_CFI *cfi, uint64_t address, struct arena *arena)
{
	const struct unwind_rule *rule;
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return NULL;
	rule = compile_frame(frame, arena);
	free(frame);
	return rule;
}

static bool is_known(const struct unwind_state *state, unsigned int number)
{
	return number < UNWIND_REGISTERS && state->known >> number & 1;
}

static void set_register(struct unwind_state *state, unsigned int number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= 1U << number;
}

bool unwind_start(struct unwind_state *state, const struct unwind_arch *arch,
		  const uint64_t *values, uint64_t mask, const void *stack, size_t stack_size)
{
	*state = (struct unwind_state){ .arch = arch, .stack = stack, .stack_size = stack_size };
	for (; mask; mask &= mask - 1, values++) {
		unsigned int number = __builtin_ctzll(mask);

		if (number == arch->perf_pc)
			state->pc = *values;
		else if (number < arch->perf_count && !arch->perf_order)
			set_register(state, number, *values);
		else if (number < arch->perf_count && arch->perf_order[number] != NO_REGISTER)
			set_register(state, arch->perf_order[number], *values);
	}
	state->stack_start = state->registers[arch->sp];
	return state->pc && is_known(state, arch->sp);
}

static bool read_stack(const struct unwind_state *state, uint64_t address, uint64_t *out)
{
	uint64_t offset = address - state->stack_start;

	if (state->stack_size < sizeof(*out) || offset > state->stack_size - sizeof(*out))
		return false;
	memcpy(out, state->stack + offset, sizeof(*out));
	return true;
}

/* Those that compilers, PLTs and hand-written code use. */
static bool apply_binary(uint8_t code, uint64_t *left, uint64_t right)
{
	switch (code) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

enum outcome {
	EVALUATED,
	BELOW_STACK,
	ABOVE_STACK,
	NOT_EVALUATED,
};

static enum outcome evaluate(const struct unwind_state *state, const struct rule_op *op,
			     const struct rule_op *end, uint64_t cfa, uint64_t *out)
{
	uint64_t values[MAX_VALUES];
	size_t depth = 0;

	for (; op < end; op++) {
		uint64_t *top = depth ? &values[depth - 1] : NULL;

		if (depth == MAX_VALUES)
			return NOT_EVALUATED;
		if (op->code == DW_OP_call_frame_cfa) {
			values[depth++] = cfa;
		} else if (op->code == DW_OP_constu) {
			values[depth++] = op->operand;
		} else if (op->code == DW_OP_bregx && is_known(state, op->base)) {
			values[depth++] = state->registers[op->base] + op->operand;
		} else if (op->code == DW_OP_plus_uconst && top) {
			*top += op->operand;
		} else if (op->code == DW_OP_deref && top) {
			if (!read_stack(state, *top, top))
				return *top < state->stack_start ? BELOW_STACK : ABOVE_STACK;
		} else if ((op->code == DW_OP_drop && top) ||
			   (depth > 1 && apply_binary(op->code, top - 1, *top))) {
			depth--;
		} else {
			return NOT_EVALUATED;
		}
	}
	if (!depth)
		return NOT_EVALUATED;
	*out = values[depth - 1];
	return EVALUATED;
}

static enum unwind_result follow_rule(const struct unwind_state *state,
				      const struct unwind_rule *rule, struct unwind_state *caller)
{
	const struct rule_op *end = rule->ops + rule->count, *next;
	uint64_t cfa = 0, value;

	for (const struct rule_op *op = rule->ops; op < end; op = next) {
		bool is_vital = op->column == CFA_COLUMN || op->column == rule->return_column;
		enum outcome outcome;

		for (next = op; next < end && next->column == op->column;)
			next++;
		outcome = evaluate(state, op, next, cfa, &value);
		if (outcome == EVALUATED && op->column == CFA_COLUMN) {
			cfa = value;
			set_register(caller, state->arch->sp, cfa);
		} else if (outcome == EVALUATED) {
			set_register(caller, op->column, value);
		} else if (is_vital) {
			return outcome == ABOVE_STACK ? UNWIND_OUT_OF_STACK : UNWIND_STUCK;
		} else if (outcome != BELOW_STACK) {
			/*
			 * A slot below the stack pointer has been popped: the register has it back.
			 */
			caller->known &= ~(1U << op->column);
		}
	}
	if (!is_known(caller, rule->return_column))
		return UNWIND_STUCK;
	caller->pc = caller->registers[rule->return_column];
	return UNWIND_STEPPED;
}

/* The same in place, which is safe since every column depends on the frame address alone. */
static enum unwind_result follow_simple_rule(struct unwind_state *state,
					     const struct unwind_rule *rule)
{
	uint64_t cfa, value;

	if (!is_known(state, rule->ops[0].base))
		return UNWIND_STUCK;
	cfa = state->registers[rule->ops[0].base] + rule->ops[0].operand;
	set_register(state, state->arch->sp, cfa);
	for (const struct rule_op *op = rule->ops + 1; op < rule->ops + rule->count; op++) {
		bool is_above = cfa + op->operand >= state->stack_start;

		if (read_stack(state, cfa + op->operand, &value))
			set_register(state, op->column, value);
		else if (op->column == rule->return_column)
			return is_above ? UNWIND_OUT_OF_STACK : UNWIND_STUCK;
		else if (is_above)
			state->known &= ~(1U << op->column);
	}
	if (!is_known(state, rule->return_column))
		return UNWIND_STUCK;
	state->pc = state->registers[rule->return_column];
	return UNWIND_STEPPED;
}

static enum unwind_result follow_frame_pointer(const struct unwind_state *state,
					       struct unwind_state *caller)
{
	const struct unwind_arch *arch = state->arch;
	uint64_t frame = state->registers[arch->fp], saved;

	if (!is_known(state, arch->fp) || frame < state->registers[arch->sp])
		return UNWIND_STUCK;
	/* A value far above the stack pointer is no frame, and a larger copy would not hold it. */
	if (!read_stack(state, frame, &saved) || !read_stack(state, frame + 8, &caller->pc))
		return frame - state->registers[arch->sp] < 64 * KIB ? UNWIND_OUT_OF_STACK
								     : UNWIND_STUCK;
	caller->known = 0;
	set_register(caller, arch->fp, saved);
	set_register(caller, arch->sp, frame + 16);
	return UNWIND_STEPPED;
}

enum unwind_result unwind_step(struct unwind_state *state, const struct unwind_rule *rule)
{
	const struct unwind_arch *arch = state->arch;
	uint64_t sp = state->registers[arch->sp], pc = state->pc;
	bool was_return = state->pc_is_return;
	enum unwind_result result;

	if (rule && rule->is_outermost)
		return UNWIND_OUTERMOST;
	/* A PLT's rule reads the program counter, which on x86-64 is the return column. */
	if (rule && arch->calls_push)
		set_register(state, rule->return_column, state->pc);
	if (rule && rule->is_simple) {
		result = follow_simple_rule(state, rule);
	} else {
		struct unwind_state callee = *state;

		result = rule ? follow_rule(&callee, rule, state)
			      : follow_frame_pointer(&callee, state);
	}
	if (result != UNWIND_STEPPED)
		return result;
	state->pc &= arch->address_mask;
	if (!state->pc)
		return UNWIND_OUTERMOST;
	state->pc_is_return = !rule || !rule->is_signal;
	/* Only a signal may change stacks, and only an innermost frame may have no size. */
	if (state->pc_is_return &&
	    (state->registers[arch->sp] < sp ||
	     (state->registers[arch->sp] == sp && (was_return || state->pc == pc))))
		return UNWIND_STUCK;
	return UNWIND_STEPPED;
}
