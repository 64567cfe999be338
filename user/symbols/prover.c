// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/prover.h"

/* For a whole file. musl takes a tenth of it. */
#define MAX_STEPS 7000000
#define MAX_NODES 32768
#define MAX_FRAMES_AT_ADDRESS 3

/* An instruction, with one frame that it may have. Links are numbers from 1, or 0. */
struct node {
	uint32_t at;
	struct code_frame frame;
	struct code_step step;
	uint16_t next[2];    /* after it, and at its target */
	uint16_t same_place; /* another node for this instruction */
	bool is_proved, returns, is_refuted;
};

void prover_deinit(struct prover *prover)
{
	free(prover->places);
	vec_deinit(&prover->rows);
	vec_deinit(&prover->nodes);
}

bool prover_has_time(const struct prover *prover)
{
	return prover->proof->steps < MAX_STEPS && !prover->failed;
}

struct code_step prover_step(struct prover *prover, size_t at, struct code_frame *frame)
{
	struct cursor in = prover->code;

	prover->proof->steps++;
	cursor_bytes(&in, at);
	return (prover->abi->calls_push ? code_step_x86 : code_step_arm64)(
		prover->abi, in, prover->address + at, frame);
}

struct place *prover_place(const struct prover *prover, uint64_t address)
{
	return address - prover->address < prover->code.size
		       ? &prover->places[address - prover->address]
		       : NULL;
}

const struct proved_row *prover_row(const struct prover *prover, size_t at)
{
	return prover->places[at].row ? &prover->rows.items[prover->places[at].row - 1] : NULL;
}

void prover_add_row(struct prover *prover, size_t at, size_t size, struct proved_row row)
{
	row.start = prover->address + at;
	row.end = row.start + size;
	if (vec_push(&prover->rows, row))
		prover->failed = true;
	else
		prover->places[at].row = prover->rows.count;
}

/* Whether the CFA can be found, and the stack pointer has not passed it. */
static bool is_possible(const struct prover *prover, const struct code_frame *frame)
{
	int32_t sp = frame->pointers[CODE_SP];

	return sp == CODE_UNKNOWN ? frame->pointers[CODE_FP] != CODE_UNKNOWN
				  : sp <= prover->entry.pointers[CODE_SP];
}

static bool contradict(const struct code_frame *a, const struct code_frame *b)
{
	int32_t one = a->pointers[CODE_SP], other = b->pointers[CODE_SP];

	return one != other && one != CODE_UNKNOWN && other != CODE_UNKNOWN;
}

/* Finds or adds. Returns its link. */
static uint16_t reach(struct prover *prover, uint64_t address, const struct code_frame *frame)
{
	struct place *place = prover_place(prover, address);
	unsigned int count = 0;

	if (!place)
		return 0;
	for (uint16_t link = place->node; link; link = prover->nodes.items[link - 1].same_place) {
		if (code_frame_equal(&prover->nodes.items[link - 1].frame, frame))
			return link;
		count++;
	}
	if (count == MAX_FRAMES_AT_ADDRESS || prover->nodes.count == MAX_NODES)
		return 0;
	if (vec_push(&prover->nodes, (struct node){ .at = address - prover->address,
						    .frame = *frame,
						    .same_place = place->node })) {
		prover->failed = true;
		return 0;
	}
	place->node = prover->nodes.count;
	return place->node;
}

/* Not to the start of a function. */
static bool may_return(const struct prover *prover, const struct node *call)
{
	struct place *callee = prover_place(prover, call->step.target);
	const struct place *next =
		prover_place(prover, prover->address + call->at + call->step.length);

	if (callee)
		callee->may_be_called = true;
	return next && !next->may_be_called;
}

static void follow(struct prover *prover, size_t number)
{
	struct node node = prover->nodes.items[number];
	const struct proved_row *known = prover_row(prover, node.at);
	struct code_frame after = node.frame;

	node.step.flow = CODE_STOP;
	if (known && known->kind == FRAME_DESCRIBED) {
		node.is_proved = code_frame_equal(&known->frame, &node.frame);
		node.is_refuted = contradict(&known->frame, &node.frame);
		node.returns = node.is_proved && prover->places[node.at].returns;
	} else if (!is_possible(prover, &node.frame)) {
		node.is_refuted = true;
	} else if (!known) {
		node.step = prover_step(prover, node.at, &after);
	}
	if (node.step.flow == CODE_RETURN) {
		node.is_proved = node.returns = code_frame_equal(&node.frame, &prover->entry);
		node.is_refuted = contradict(&node.frame, &prover->entry);
	}
	if (node.step.flow < CODE_CALL ||
	    (node.step.flow == CODE_CALL && may_return(prover, &node)))
		node.next[0] = reach(prover, prover->address + node.at + node.step.length, &after);
	if (node.step.flow == CODE_BRANCH || node.step.flow == CODE_JUMP)
		node.next[1] = reach(prover, node.step.target, &after);
	prover->nodes.items[number] = node;
}

/* Carries what is known along one link. Returns whether anything was learnt. */
static bool spread_between(const struct prover *prover, struct node *from, struct node *to)
{
	struct node old_from = *from;
	bool was_proved = to->is_proved;

	if (from->step.flow != CODE_CALL) {
		from->is_refuted |= to->is_refuted;
		to->is_proved |= from->is_proved;
	} else if (from->frame.pointers[CODE_SP] == prover->entry.pointers[CODE_SP]) {
		/* If this call does not return, another function follows, with just this frame. */
		return false;
	}
	from->is_proved |= to->is_proved;
	from->returns |= to->returns;
	return to->is_proved != was_proved || from->is_proved != old_from.is_proved ||
	       from->returns != old_from.returns || from->is_refuted != old_from.is_refuted;
}

static void spread(struct prover *prover)
{
	struct node *nodes = prover->nodes.items;
	size_t count = prover->nodes.count;
	bool learnt = true;

	/* By turns backwards and forwards, since most links lead to later nodes. */
	for (size_t round = 0; (learnt || round < 2) && prover_has_time(prover); round++) {
		learnt = false;
		prover->proof->steps += count / 8;
		for (size_t i = 0; i < count; i++) {
			struct node *node = &nodes[round % 2 ? i : count - 1 - i];

			for (size_t j = 0; j < ARRAY_SIZE(node->next); j++)
				if (node->next[j])
					learnt |= spread_between(prover, node,
								 &nodes[node->next[j] - 1]);
		}
	}
}

/* What holds on every proved way to an instruction. False if that is too little. */
static bool merge_frames(const struct prover *prover, const struct node *node,
			 struct code_frame *out)
{
	*out = node->frame;
	for (uint16_t link = prover->places[node->at].node; link;) {
		const struct node *other = &prover->nodes.items[link - 1];

		for (size_t i = 0; other->is_proved && i < CODE_POINTERS; i++)
			if (other->frame.pointers[i] != out->pointers[i])
				out->pointers[i] = CODE_UNKNOWN;
		for (size_t i = 0; other->is_proved && i < CODE_SAVED; i++)
			if (other->frame.saved[i] != out->saved[i])
				out->saved[i] = CODE_UNKNOWN;
		link = other->same_place;
	}
	return is_possible(prover, out);
}

static void note_later_function(struct code_proof *proof, uint64_t address)
{
	if (proof->later_count < ARRAY_SIZE(proof->later_functions))
		proof->later_functions[proof->later_count++] = address;
}

static void keep(struct prover *prover, const struct node *node)
{
	struct place *target = prover_place(prover, node->step.target);
	struct proved_row row = { .kind = FRAME_DESCRIBED };

	if (!node->is_proved || node->is_refuted || !node->step.length ||
	    prover->places[node->at].row || !merge_frames(prover, node, &row.frame))
		return;
	prover_add_row(prover, node->at, node->step.length, row);
	prover->places[node->at].returns = node->returns;
	if (target && node->step.flow == CODE_CALL)
		target->is_called = true;
	if (node->step.target >= prover->address + prover->code.size &&
	    (node->step.flow == CODE_CALL ||
	     (node->step.flow == CODE_JUMP && code_frame_equal(&row.frame, &prover->entry))))
		note_later_function(prover->proof, node->step.target);
	if (target && node->step.flow == CODE_NEXT)
		target->is_address_taken = true;
	if (node->step.flow == CODE_JUMP && !node->step.target &&
	    !code_frame_equal(&node->frame, &prover->entry))
		prover->switches[prover->switch_count++ % RECENT_SWITCHES] = node->frame;
}

bool prover_suppose(struct prover *prover, size_t at, struct code_frame frame, bool is_given)
{
	prover->nodes.count = 0;
	prover->failed |= vec_reserve(&prover->nodes, 1) != 0;
	if (!prover->nodes.items || !reach(prover, prover->address + at, &frame))
		return false;
	for (size_t i = 0; i < prover->nodes.count && prover_has_time(prover); i++)
		follow(prover, i);
	prover->nodes.items[0].is_proved |= is_given;
	spread(prover);
	if (prover_has_time(prover) && !prover->nodes.items[0].is_refuted)
		vec_for_each(node, &prover->nodes)
			keep(prover, node);
	vec_for_each(node, &prover->nodes)
		prover->places[node->at].node = 0;
	return prover->places[at].row;
}
