/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Proves or refutes one supposed frame at a time, in one run of code. It is private to
 * code_proof.c, which knows where to suppose what.
 */
#pragma once

#include "symbols/code_proof.h"

#define RECENT_SWITCHES 3

/* What is known of a byte of code. */
struct place {
	uint32_t row; /* of the instruction that starts here, once it is proved; from 1 */
	uint16_t node;
	bool may_be_called : 1; /* by code that need not be proved */
	bool is_called : 1, is_address_taken : 1, returns : 1, was_tried : 1;
};

struct prover {
	struct code_proof *proof;
	const struct frame_abi *abi;
	struct cursor code;
	uint64_t address;
	struct place *places;
	VEC(struct proved_row) rows;			    /* one for each instruction */
	VEC(struct node) nodes;				    /* of the supposition at hand */
	struct code_frame entry, switches[RECENT_SWITCHES]; /* the latter at computed jumps */
	unsigned int switch_count;
	bool failed;
};

static inline bool code_frame_equal(const struct code_frame *a, const struct code_frame *b)
{
	return !memcmp(a, b, sizeof(*a));
}

void prover_deinit(struct prover *prover);

/* Places are offsets in the code at hand, unless they are called addresses. */

bool prover_has_time(const struct prover *prover);
struct code_step prover_step(struct prover *prover, size_t at, struct code_frame *frame);
/* NULL if it is outside the code at hand. */
struct place *prover_place(const struct prover *prover, uint64_t address);
const struct proved_row *prover_row(const struct prover *prover, size_t at);
void prover_add_row(struct prover *prover, size_t at, size_t size, struct proved_row row);

/* With is_given, it needs no proof, and holds unless it is refuted. Returns whether it holds. */
bool prover_suppose(struct prover *prover, size_t at, struct code_frame frame, bool is_given);
