// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/resolver_copy.h"

#include "analysis/machine/chain_shape.h"

/* No copy holds more, so only signal frames that lead round in a circle get this far. */
#define MAX_UNWOUND_FRAMES 16384

/* Leaves state->arch NULL if only the first address can be known. */
static bool start_unwinding(const struct resolver *resolver, const struct decoded_record *record,
			    struct unwind_state *state)
{
	const struct unwind_arch *arch = record->user_abi == PERF_SAMPLE_REGS_ABI_64
						 ? resolver->arch
						 : unwind_arch_32_bit(resolver->arch);
	bool has_started = unwind_start(state, arch ?: resolver->arch, record->user_registers,
					record->event->attr.sample_regs_user, record->user_stack,
					record->user_stack_size);

	state->arch = arch;
	return has_started;
}

int resolver_push_unwound(struct resolver *resolver, const struct decoded_record *record,
			  const struct address_space *user)
{
	enum unwind_result result = UNWIND_STEPPED;
	struct chain_shape shape = { 0 };
	struct unwind_state state;
	bool lacks_file = false;

	if (!start_unwinding(resolver, record, &state))
		return 0;
	for (size_t i = 0; i < MAX_UNWOUND_FRAMES && result == UNWIND_STEPPED; i++) {
		const struct code_place *place =
			resolver_push(resolver, user, state.pc, state.pc_is_return);

		if (!place)
			return -ENOMEM;
		chain_shape_add(&shape, place);
		lacks_file = place->is_missing && !place->is_unknown;
		/* A guess at the caller would be a wrong name. */
		if (place->is_missing || !state.arch)
			break;
		result = unwind_step(&state, place->rule);
		/* As perf does. These stacks are not said to be whole. */
		if (result == UNWIND_NO_RULE && unwind_step(&state, NULL) == UNWIND_STEPPED)
			result = UNWIND_STEPPED;
	}
	if (shape.starts_known)
		resolver->tally.ends[!state.arch ? STACK_32_BIT
						 : chain_shape_judge_unwound(record, &shape, result,
									     lacks_file)]++;
	return 0;
}

/* Steps to the caller of the code at place. Returns ENDING_UNTOLD, or why there is none. */
static enum ending leave_frame(const struct decoded_record *record, const struct code_place *place,
			       struct unwind_state *state)
{
	bool is_generated = place->frame->function->object->kind == CODE_JIT;
	enum unwind_result result = UNWIND_NO_RULE;

	if (place->is_missing)
		return place->is_unknown ? ENDING_ASTRAY : ENDING_MISSING_FILE;
	/* A file's code may keep anything in the frame pointer, such as that of a distant caller.
	 */
	if (state->arch && (place->rule || is_generated))
		result = unwind_step(state, place->rule);
	if (result == UNWIND_NO_RULE)
		return ENDING_NO_RULE;
	if (result == UNWIND_STEPPED)
		return ENDING_UNTOLD;
	if (result == UNWIND_OUT_OF_STACK &&
	    state->stack_size >= record->event->attr.sample_stack_user)
		return ENDING_PAST_COPY;
	if (is_generated)
		return ENDING_IN_JIT;
	if (result == UNWIND_OUT_OF_STACK)
		return ENDING_UNREADABLE;
	return result == UNWIND_OUTERMOST ? ENDING_WHOLE : ENDING_ASTRAY;
}

int resolver_push_rest(struct resolver *resolver, const struct decoded_record *record,
		       const struct address_space *user, bool resumes, enum ending *out)
{
	struct unwind_state state;

	*out = ENDING_UNREADABLE;
	if (!resolver->arch || !record->user_registers ||
	    !start_unwinding(resolver, record, &state))
		return 0;
	if (resumes) {
		state.pc_is_return = true;
		state.known &= 1U << resolver->sp_register | 1U << resolver->fp_register;
	}
	resolver->wants |= PLACE_RULE;
	for (size_t i = 0; i < MAX_UNWOUND_FRAMES; i++) {
		const struct code_place *place =
			resolver_place(resolver, user, state.pc - state.pc_is_return);

		if (!place)
			return -ENOMEM;
		/* Only the sampled address is sure to be a frame, wherever it lies. */
		if (place->is_unknown && (i || resumes))
			break;
		place = resolver_push(resolver, user, state.pc, state.pc_is_return);
		if (!place)
			return -ENOMEM;
		*out = leave_frame(record, place, &state);
		if (*out)
			return 0;
	}
	*out = ENDING_ASTRAY;
	return 0;
}
