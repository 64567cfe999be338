// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "symbols/frame_expression.h"

#define MAX_RULE_OPS 192
#define MAX_VALUES 16
#define NO_REGISTER (-1)
#define CFA_COLUMN UNWIND_REGISTERS

struct unwind_arch {
	unsigned int sp, fp; /* DWARF numbers */
	unsigned int word_size;
	uint64_t address_mask;	  /* removes pointer authentication */
	bool calls_push;	  /* a caller's stack pointer is always higher */
	const int8_t *perf_order; /* perf's numbers to DWARF's; NULL if they are the same */
	unsigned int perf_count, perf_pc;
	/* Where in a signal frame the registers are, and their DWARF numbers. pc follows them. */
	unsigned int signal_offset, signal_count;
	const int8_t *signal_order;
};

static const int8_t x86_perf_order[] = {
	0, 3, 2, 1, 4, 5, 6, 7, [8 ... 15] = NO_REGISTER, 8, 9, 10, 11, 12, 13, 14, 15,
};
static const int8_t x86_signal_order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7 };

#define X86_ARCH                                                            \
	.sp = 7, .fp = 6, .calls_push = true, .perf_order = x86_perf_order, \
	.perf_count = ARRAY_SIZE(x86_perf_order), .perf_pc = 8

static const struct unwind_arch x86_64 = {
	X86_ARCH,
	.word_size = 8,
	.address_mask = UINT64_MAX,
	.signal_offset = 40,
	.signal_count = ARRAY_SIZE(x86_signal_order),
	.signal_order = x86_signal_order,
};
static const struct unwind_arch x86_32 = { X86_ARCH, .word_size = 4, .address_mask = UINT32_MAX };
static const struct unwind_arch arm64 = {
	.sp = 31,
	.fp = 29,
	.word_size = 8,
	.address_mask = (1ULL << 48) - 1,
	.perf_count = 32,
	.perf_pc = 32,
	.signal_offset = 312,
	.signal_count = 32,
};

/* The operations of one column follow one another, and the frame address comes first. */
struct rule_op {
	uint64_t operand;
	uint8_t column, code, base; /* base is the register of DW_OP_bregx */
};

struct unwind_rule {
	uint8_t kind; /* enum frame_kind */
	uint8_t return_column, word_size;
	bool is_signal, is_root_in_child;
	uint32_t lost; /* a bit for each register that the caller cannot have back */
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

const struct unwind_arch *unwind_arch_32_bit(const struct unwind_arch *arch)
{
	return arch == &x86_64 ? &x86_32 : NULL;
}

struct compilation {
	const struct frame_abi *abi;
	struct rule_op ops[MAX_RULE_OPS];
	unsigned int count;
};

/* Adds operations that leave the column's value, not its address. */
static bool add_column(struct compilation *work, unsigned int column,
		       const struct frame_value *value)
{
	struct frame_op ops[MAX_RULE_OPS] = { { .code = DW_OP_call_frame_cfa } };
	size_t count = 1, added;

	if (value->how == FRAME_IS_REGISTER) {
		ops[0] = (struct frame_op){ .code = DW_OP_bregx,
					    .base = value->base,
					    .operand = value->offset };
	} else if (value->how == FRAME_AT_CFA || value->how == FRAME_IS_CFA) {
		ops[count++] =
			(struct frame_op){ .code = DW_OP_plus_uconst, .operand = value->offset };
	} else {
		/* A register's expression starts with the frame address on its stack. */
		count = column != CFA_COLUMN;
		added = frame_expression_decode(work->abi, value, ops + count, MAX_RULE_OPS - 2);
		if (!added)
			return false;
		count += added;
	}
	if (value->how == FRAME_AT_CFA || value->how == FRAME_AT_EXPRESSION)
		ops[count++] = (struct frame_op){ .code = DW_OP_deref };
	if (count > MAX_RULE_OPS - work->count)
		return false;
	for (size_t i = 0; i < count; i++)
		work->ops[work->count++] = (struct rule_op){ .operand = ops[i].operand,
							     .column = column,
							     .code = ops[i].code,
							     .base = ops[i].base };
	return true;
}

static bool is_simple(const struct frame_rule *frame)
{
	for (unsigned int i = 0; i < FRAME_REGISTERS; i++) {
		enum frame_how how = frame->registers[i].how;

		if (how != FRAME_SAME && how != FRAME_UNDEFINED && how != FRAME_AT_CFA)
			return false;
	}
	return frame->cfa.how == FRAME_IS_REGISTER;
}

static bool add_columns(struct compilation *work, const struct frame_rule *frame,
			struct unwind_rule *head)
{
	/* Where calls push, a return address that stays as it is leads nowhere. */
	if (work->abi->calls_push && frame->registers[frame->return_column].how == FRAME_SAME)
		return false;
	head->is_simple = is_simple(frame);
	if (!add_column(work, CFA_COLUMN, &frame->cfa))
		return false;
	for (unsigned int column = 0; column < FRAME_REGISTERS; column++) {
		const struct frame_value *value = &frame->registers[column];

		if (value->how == FRAME_SAME)
			continue;
		if (value->how == FRAME_AT_CFA && head->is_simple)
			work->ops[work->count++] =
				(struct rule_op){ .column = column, .operand = value->offset };
		else if (value->how == FRAME_UNDEFINED || !add_column(work, column, value))
			head->lost |= 1U << column;
	}
	return !(head->lost & (1U << work->abi->sp | 1U << frame->return_column));
}

const struct unwind_rule *unwind_rule_compile(struct unwind_info *info, uint64_t address,
					      struct arena *arena)
{
	static const struct unwind_rule unknown = { .kind = FRAME_UNKNOWN };
	struct unwind_rule head, *rule;
	struct compilation work;
	struct frame_rule frame;

	if (!info)
		return &unknown;
	work.abi = unwind_info_image(info)->abi;
	work.count = 0;
	unwind_info_find(info, address, &frame);
	head = (struct unwind_rule){ .kind = frame.kind,
				     .return_column = frame.return_column,
				     .word_size = work.abi->word_size,
				     .is_signal =
					     frame.is_signal || frame.kind == FRAME_KERNEL_SIGNAL,
				     .is_root_in_child = frame.is_root_in_child };
	/* A copy holds only one stack. */
	if (frame.kind == FRAME_GO_SWITCH ||
	    (frame.kind == FRAME_DESCRIBED && !add_columns(&work, &frame, &head)))
		return &unknown;
	head.count = work.count;
	rule = arena_zeros(arena, sizeof(*rule) + head.count * sizeof(*rule->ops));
	if (!rule)
		return &unknown;
	*rule = head;
	memcpy(rule->ops, work.ops, head.count * sizeof(*rule->ops));
	return rule;
}

static bool is_known(const struct unwind_state *state, unsigned int number)
{
	return number < UNWIND_REGISTERS && state->known >> number & 1;
}

static void set_register(struct unwind_state *state, unsigned int number, uint64_t value)
{
	state->registers[number] = state->arch->word_size == 4 ? (uint32_t)value : value;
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
	unsigned int size = state->arch->word_size;
	uint32_t narrow;

	if (state->stack_size < size || offset > state->stack_size - size)
		return false;
	if (size == sizeof(*out)) {
		memcpy(out, state->stack + offset, sizeof(*out));
	} else {
		memcpy(&narrow, state->stack + offset, sizeof(narrow));
		*out = narrow;
	}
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
	uint64_t frame = state->registers[arch->fp], word = arch->word_size, saved;

	if (!is_known(state, arch->fp) || frame < state->registers[arch->sp])
		return UNWIND_STUCK;
	/* A value far above the stack pointer is no frame, and a larger copy would not hold it. */
	if (!read_stack(state, frame, &saved) || !read_stack(state, frame + word, &caller->pc))
		return frame - state->registers[arch->sp] < 64 * KIB ? UNWIND_OUT_OF_STACK
								     : UNWIND_STUCK;
	caller->known = 0;
	set_register(caller, arch->fp, saved);
	set_register(caller, arch->sp, frame + 2 * word);
	return UNWIND_STEPPED;
}

static enum unwind_result follow_signal_frame(struct unwind_state *state)
{
	const struct unwind_arch *arch = state->arch;
	uint64_t at = state->registers[arch->sp] + arch->signal_offset, value;

	for (unsigned int i = 0; i < arch->signal_count; i++, at += sizeof(value)) {
		if (!read_stack(state, at, &value))
			return UNWIND_OUT_OF_STACK;
		set_register(state, arch->signal_order ? (unsigned int)arch->signal_order[i] : i,
			     value);
	}
	return read_stack(state, at, &state->pc) ? UNWIND_STEPPED : UNWIND_OUT_OF_STACK;
}

static enum unwind_result follow(struct unwind_state *state, const struct unwind_rule *rule)
{
	enum frame_kind kind = rule ? rule->kind : FRAME_BY_POINTER;
	struct unwind_state callee;
	enum unwind_result result;

	if (kind == FRAME_UNKNOWN || (rule && rule->word_size != state->arch->word_size))
		return UNWIND_NO_RULE;
	if (kind == FRAME_DESCRIBED && rule->is_root_in_child && !is_known(state, 0))
		return UNWIND_STUCK;
	if (kind == FRAME_ROOT || (rule && rule->is_root_in_child && !state->registers[0]))
		return UNWIND_OUTERMOST;
	if (kind == FRAME_KERNEL_SIGNAL)
		return follow_signal_frame(state);
	if (kind == FRAME_BY_POINTER) {
		callee = *state;
		return follow_frame_pointer(&callee, state);
	}
	if (rule->is_simple) {
		result = follow_simple_rule(state, rule);
	} else {
		/* An expression may read the program counter, which on x86 is the return column. */
		if (state->arch->calls_push)
			set_register(state, rule->return_column, state->pc);
		callee = *state;
		result = follow_rule(&callee, rule, state);
	}
	state->known &= ~rule->lost;
	/* The call has overwritten the link register, so only a saved one leads further. */
	if (!rule->is_signal)
		state->known &= ~(1U << rule->return_column);
	return result;
}

enum unwind_result unwind_step(struct unwind_state *state, const struct unwind_rule *rule)
{
	const struct unwind_arch *arch = state->arch;
	uint64_t sp = state->registers[arch->sp], pc = state->pc;
	bool was_return = state->pc_is_return;
	enum unwind_result result = follow(state, rule);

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
