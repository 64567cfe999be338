// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/landmarks.h"

#include <elf.h>

#include "symbols/code_step.h"

/* In instructions. */
#define LONGEST_SEARCH 512
#define LONGEST_SLOW_PATH 48
#define MOST_BRANCHES 16
/* In bytes. */
#define LONGEST_SWEEP 8192
#define LONGEST_INSTRUCTION 15

const struct pc_desc *landmarks_next_desc(const struct compiled_code *code, uint32_t offset)
{
	size_t low = PARTITION_POINT(code->desc_count, i, code->descs[i].offset < (int64_t)offset);

	return low < code->desc_count ? &code->descs[low] : NULL;
}

static uint32_t scope_at(const struct compiled_code *code, uint32_t offset)
{
	const struct pc_desc *desc = landmarks_next_desc(code, offset);

	return desc && desc->offset == (int64_t)offset ? desc->scope : 0;
}

static struct code_step plain_step(const uint8_t *bytes, size_t size, uint32_t offset)
{
	struct code_frame unused = { 0 };

	return code_step_x86(frame_abi_find(EM_X86_64), cursor_over(bytes, size), offset, &unused);
}

/*
 * The instructions that HotSpot has beside those of plain compiled code: with a VEX or EVEX prefix,
 * of the later opcode maps, and a pop to memory. None of them jumps. Returns 0 for any other.
 */
static unsigned int other_length(const uint8_t *start)
{
	const uint8_t *at = start;
	uint8_t move[8] = { 0x8b }, opcode;
	unsigned int map = 0;

	while (at < start + 3 && (*at == 0x66 || *at == 0xf2 || *at == 0xf3 || *at >> 4 == 4))
		at++;
	if (*at == 0xc5) {
		map = 1;
		at += 2;
	} else if (*at == 0xc4 || *at == 0x62) {
		map = at[1] & 7;
		at += *at == 0xc4 ? 3 : 4;
	} else if (*at == 0x0f && (at[1] == 0x38 || at[1] == 0x3a)) {
		map = at[1] == 0x38 ? 2 : 3;
		at += 2;
	} else if (*at != 0x8f) {
		return 0;
	}
	opcode = *at;
	if (map == 1 && opcode == 0x77) /* vzeroupper */
		return at + 1 - start;
	/* Its operands are as long as those of a move. */
	memcpy(move + 1, at + 1, sizeof(move) - 1);
	return at - start + plain_step(move, sizeof(move), 0).length +
	       (map == 3 || (map == 1 && (opcode >> 2 == 0x70 >> 2 || opcode == 0xc2 ||
					  (opcode >= 0xc4 && opcode <= 0xc6))));
}

/* Its length is 0 if there is none. */
static struct code_step step_at(const struct compiled_code *code, uint32_t offset)
{
	uint8_t bytes[LONGEST_INSTRUCTION + 1] = { 0 };
	struct code_step step;

	if (offset >= code->size)
		return (struct code_step){ .flow = CODE_STOP };
	memcpy(bytes, code->bytes + offset, MIN(code->size - offset, sizeof(bytes)));
	step = plain_step(bytes, sizeof(bytes), offset);
	if (!step.length && (step.length = other_length(bytes)))
		step.flow = CODE_NEXT;
	return step;
}

/* Where it goes on unless it branches. Past the end if that is not known. */
static uint32_t next_of(struct code_step step, uint32_t offset)
{
	if (step.flow == CODE_JUMP)
		return step.target ? MIN(step.target, UINT32_MAX) : UINT32_MAX;
	return step.flow == CODE_RETURN || step.flow == CODE_STOP ? UINT32_MAX
								  : offset + step.length;
}

/* The scope of the call to the JVM that the code makes at once from there, if it does. */
static uint32_t slow_path_scope(const struct compiled_code *code, uint64_t offset)
{
	for (int i = 0; i < LONGEST_SLOW_PATH && offset < code->size; i++) {
		struct code_step step = step_at(code, offset);

		if (step.flow == CODE_CALL)
			return scope_at(code, offset + step.length);
		if (step.flow == CODE_BRANCH)
			break;
		offset = next_of(step, offset);
	}
	return 0;
}

static bool follows_call(const struct compiled_code *code, uint32_t offset)
{
	return offset >= 5 && offset <= code->size && code->bytes[offset - 5] == 0xe8;
}

/* test eax, [REGISTER] */
static bool is_poll(const struct compiled_code *code, uint32_t offset)
{
	return offset + 1 < code->size && scope_at(code, offset) &&
	       code->bytes[offset + (code->bytes[offset] == 0x41)] == 0x85;
}

/* 0 if the instruction is no landmark. */
static uint32_t landmark_at(const struct compiled_code *code, uint32_t offset,
			    struct code_step step)
{
	uint32_t scope = follows_call(code, offset) ? 0 : scope_at(code, offset);

	if (scope)
		return scope;
	if (step.flow == CODE_CALL)
		return scope_at(code, offset + step.length);
	if (step.flow == CODE_BRANCH)
		return step.target > offset ? slow_path_scope(code, step.target) : 0;
	for (size_t i = 0; i < code->check_count; i++)
		if (code->checks[i].offset == offset)
			return slow_path_scope(code, code->checks[i].handler);
	return 0;
}

/* Moves *offset to it. Compilers lay out the likelier way without a jump. */
static uint32_t landmark_after(const struct compiled_code *code, uint32_t *offset)
{
	for (int i = 0; i < LONGEST_SEARCH && *offset < code->size; i++) {
		struct code_step step = step_at(code, *offset);
		uint32_t scope = landmark_at(code, *offset, step);

		if (scope)
			return scope;
		*offset = next_of(step, *offset);
	}
	return 0;
}

/* Instructions cannot be read backwards, so this starts at the last note. */
static uint32_t landmark_before(const struct compiled_code *code, uint32_t offset)
{
	const struct pc_desc *next = landmarks_next_desc(code, offset);
	uint32_t at = 0, scope = 0;

	if (next && next > code->descs && next[-1].scope) {
		at = next[-1].offset;
		scope = next[-1].scope;
	}
	if (offset - at > LONGEST_SWEEP)
		return 0;
	while (at < offset) {
		struct code_step step = step_at(code, at);

		if (!step.length)
			return 0;
		scope = landmark_at(code, at, step) ?: scope;
		at += step.length;
	}
	return at == offset ? scope : 0;
}

/* Whether the code can get from the poll to `goal` by no other landmark. */
static bool leads_to(const struct compiled_code *code, uint32_t poll, uint32_t goal)
{
	uint32_t untried[MOST_BRANCHES] = { poll + step_at(code, poll).length };
	size_t count = 1, taken = 0;
	uint32_t at = UINT32_MAX;

	for (int i = 0; i < 2 * LONGEST_SEARCH; i++) {
		struct code_step step;

		if (at >= code->size && taken == count)
			break;
		if (at >= code->size)
			at = untried[taken++];
		if (at == goal)
			return true;
		step = step_at(code, at);
		if (step.flow == CODE_BRANCH && count < MOST_BRANCHES)
			untried[count++] = step.target;
		at = step.flow != CODE_BRANCH && landmark_at(code, at, step) ? UINT32_MAX
									     : next_of(step, at);
	}
	return false;
}

struct landmarks landmarks_around(const struct compiled_code *code, uint32_t offset)
{
	uint32_t end = offset, after = landmark_after(code, &end);

	/* All of a loop belongs to the method that has its poll. */
	if (after && is_poll(code, end) && (end == offset || leads_to(code, end, offset)))
		return (struct landmarks){ after, after };
	return (struct landmarks){ landmark_before(code, offset), after };
}
