// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/code_proof.h"

#include <elf.h>

#include "base/cleanup.h"

/* For a whole file. musl takes a tenth of it. */
#define MAX_STEPS 7000000
#define MAX_NODES 32768
#define MAX_FRAMES_AT_ADDRESS 3
#define MAX_ENTRY_STEPS 48
#define RECENT_SWITCHES 3

/* An instruction, with one frame that it may have. Links are numbers from 1, or 0. */
struct node {
	uint32_t at;
	struct code_frame frame;
	struct code_step step;
	uint16_t next[2];    /* after it, and at its target */
	uint16_t same_place; /* another node for this instruction */
	bool is_proved, returns, is_refuted;
};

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

static void prover_deinit(struct prover *prover)
{
	free(prover->places);
	vec_deinit(&prover->rows);
	vec_deinit(&prover->nodes);
}

static bool same_frame(const struct code_frame *a, const struct code_frame *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static bool has_time(const struct prover *prover)
{
	return prover->proof->steps < MAX_STEPS && !prover->failed;
}

static struct code_step step_at(struct prover *prover, size_t at, struct code_frame *frame)
{
	struct cursor in = prover->code;

	prover->proof->steps++;
	cursor_bytes(&in, at);
	return (prover->abi->calls_push ? code_step_x86 : code_step_arm64)(
		prover->abi, in, prover->address + at, frame);
}

/* NULL if it is outside the code at hand. */
static struct place *place_of(const struct prover *prover, uint64_t address)
{
	return address - prover->address < prover->code.size
		       ? &prover->places[address - prover->address]
		       : NULL;
}

static const struct proved_row *row_at(const struct prover *prover, size_t at)
{
	return prover->places[at].row ? &prover->rows.items[prover->places[at].row - 1] : NULL;
}

static void add_row(struct prover *prover, size_t at, size_t size, struct proved_row row)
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
	struct place *place = place_of(prover, address);
	unsigned int count = 0;

	if (!place)
		return 0;
	for (uint16_t link = place->node; link; link = prover->nodes.items[link - 1].same_place) {
		if (same_frame(&prover->nodes.items[link - 1].frame, frame))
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
	struct place *callee = place_of(prover, call->step.target);
	const struct place *next = place_of(prover, prover->address + call->at + call->step.length);

	if (callee)
		callee->may_be_called = true;
	return next && !next->may_be_called;
}

static void follow(struct prover *prover, size_t number)
{
	struct node node = prover->nodes.items[number];
	const struct proved_row *known = row_at(prover, node.at);
	struct code_frame after = node.frame;

	node.step.flow = CODE_STOP;
	if (known && known->kind == FRAME_DESCRIBED) {
		node.is_proved = same_frame(&known->frame, &node.frame);
		node.is_refuted = contradict(&known->frame, &node.frame);
		node.returns = node.is_proved && prover->places[node.at].returns;
	} else if (!is_possible(prover, &node.frame)) {
		node.is_refuted = true;
	} else if (!known) {
		node.step = step_at(prover, node.at, &after);
	}
	if (node.step.flow == CODE_RETURN) {
		node.is_proved = node.returns = same_frame(&node.frame, &prover->entry);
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
	for (size_t round = 0; (learnt || round < 2) && has_time(prover); round++) {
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
	struct place *target = place_of(prover, node->step.target);
	struct proved_row row = { .kind = FRAME_DESCRIBED };

	if (!node->is_proved || node->is_refuted || !node->step.length ||
	    prover->places[node->at].row || !merge_frames(prover, node, &row.frame))
		return;
	add_row(prover, node->at, node->step.length, row);
	prover->places[node->at].returns = node->returns;
	if (target && node->step.flow == CODE_CALL)
		target->is_called = true;
	if (node->step.target >= prover->address + prover->code.size &&
	    (node->step.flow == CODE_CALL ||
	     (node->step.flow == CODE_JUMP && same_frame(&row.frame, &prover->entry))))
		note_later_function(prover->proof, node->step.target);
	if (target && node->step.flow == CODE_NEXT)
		target->is_address_taken = true;
	if (node->step.flow == CODE_JUMP && !node->step.target &&
	    !same_frame(&node->frame, &prover->entry))
		prover->switches[prover->switch_count++ % RECENT_SWITCHES] = node->frame;
}

/* With is_given, it needs no proof, and holds unless it is refuted. Returns whether it holds. */
static bool suppose(struct prover *prover, size_t at, struct code_frame frame, bool is_given)
{
	prover->nodes.count = 0;
	prover->failed |= vec_reserve(&prover->nodes, 1) != 0;
	if (!prover->nodes.items || !reach(prover, prover->address + at, &frame))
		return false;
	for (size_t i = 0; i < prover->nodes.count && has_time(prover); i++)
		follow(prover, i);
	prover->nodes.items[0].is_proved |= is_given;
	spread(prover);
	if (has_time(prover) && !prover->nodes.items[0].is_refuted)
		vec_for_each(node, &prover->nodes)
			keep(prover, node);
	vec_for_each(node, &prover->nodes)
		prover->places[node->at].node = 0;
	return prover->places[at].row;
}

/* Tries the start of a function, and then a case of a switch. */
static void suppose_any(struct prover *prover, size_t at)
{
	struct place *place = &prover->places[at];
	bool is_given = place->is_called || place->is_address_taken;

	if (place->was_tried && !is_given)
		return;
	place->was_tried = true;
	place->is_called = place->is_address_taken = false;
	if (suppose(prover, at, prover->entry, is_given))
		return;
	for (unsigned int i = 0; i < MIN(prover->switch_count, RECENT_SWITCHES); i++)
		if (suppose(prover, at, prover->switches[i], false))
			return;
}

/* A question mark stands for any byte. */
static bool has_bytes(const struct prover *prover, size_t at, const char *bytes)
{
	for (; *bytes; bytes++, at++)
		if (at >= prover->code.size || (*bytes != '?' && *bytes != prover->code.data[at]))
			return false;
	return true;
}

/* Those that assemblers pad with. */
static bool is_nop(const struct prover *prover, size_t at)
{
	if (!prover->abi->calls_push)
		return has_bytes(prover, at, "\x1f\x20\x03\xd5");
	return has_bytes(prover, at, "\x90") || has_bytes(prover, at, "\x0f\x1f") ||
	       has_bytes(prover, at, "\x66\x90") || has_bytes(prover, at, "\x66\x0f\x1f") ||
	       has_bytes(prover, at, "\x66\x2e\x0f\x1f") || has_bytes(prover, at, "\x66\x66\x2e");
}

/* Linkers fill with zeros or int3. */
static bool is_filler(const struct prover *prover, size_t at)
{
	return prover->abi->calls_push &&
	       (!prover->code.data[at] || prover->code.data[at] == '\xcc');
}

static size_t step_over(const struct prover *prover, size_t at, struct code_step step)
{
	return at + (step.length ?: prover->abi->calls_push ? 1 : 4);
}

/* Even a function that can return may not do so from every call. */
static bool may_start_function(struct prover *prover, size_t at)
{
	struct code_frame frame = prover->entry;

	step_at(prover, at, &frame);
	return prover->places[at].may_be_called || is_nop(prover, at) || is_filler(prover, at) ||
	       frame.pointers[CODE_SP] < prover->entry.pointers[CODE_SP] ||
	       has_bytes(prover, at, "\xf3\x0f\x1e"); /* endbr */
}

/* After an x86 instruction of unknown length, the next place where one is known to start. */
static size_t find_footing(const struct prover *prover, size_t at)
{
	while (at < prover->code.size && !prover->places[at].row && !prover->places[at].is_called)
		at++;
	return at;
}

/* Goes through the code in order, and makes a supposition wherever control does not flow in. */
static void sweep(struct prover *prover)
{
	bool flows_in = false;

	for (size_t at = 0; at < prover->code.size && has_time(prover);) {
		const struct place *place = &prover->places[at], *callee;
		struct code_frame frame = prover->entry;
		const struct proved_row *row;
		struct code_step step;
		size_t next;

		if (!flows_in && !place->row && is_filler(prover, at)) {
			at++;
			continue;
		}
		if (!place->row && (!flows_in || place->is_called) && !is_nop(prover, at))
			suppose_any(prover, at);
		row = row_at(prover, at);
		if (row && row->kind == FRAME_DESCRIBED)
			frame = row->frame;
		step = step_at(prover, at, &frame);
		next = row ? row->end - prover->address : step_over(prover, at, step);
		if (!row && !step.length && prover->abi->calls_push)
			next = find_footing(prover, next);
		callee = step.flow == CODE_CALL ? place_of(prover, step.target) : NULL;
		if (row && row->kind == FRAME_DESCRIBED && callee && callee->returns &&
		    next < prover->code.size && !prover->places[next].row &&
		    !may_start_function(prover, next))
			suppose(prover, next, frame, true);
		flows_in = step.flow <= CODE_BRANCH && !(row && row->kind != FRAME_DESCRIBED) &&
			   (flows_in || !is_nop(prover, at));
		at = next;
	}
}

/* Control enters each part of a stub from outside, with nothing pushed but the return address. */
static void sweep_plt(struct prover *prover)
{
	for (size_t at = 0; at < prover->code.size && has_time(prover);) {
		struct code_frame frame = prover->entry;
		struct code_step step = step_at(prover, at, &frame);

		/* Retpolines are another matter. */
		if (step.flow == CODE_CALL || step.flow == CODE_RETURN) {
			memset(prover->places, 0, prover->code.size * sizeof(*prover->places));
			return;
		}
		frame = prover->entry;
		/* A header that starts by pushing from memory follows a stub's push. */
		if (!at && (has_bytes(prover, 0, "\xff\x35") || has_bytes(prover, 0, "\xff\xb3")))
			frame.pointers[CODE_SP] *= 2;
		if (!prover->places[at].row && !is_filler(prover, at) && !is_nop(prover, at))
			suppose(prover, at, frame, true);
		at = is_filler(prover, at) ? at + 1 : step_over(prover, at, step);
	}
}

const char *code_find_sigreturn(const struct frame_abi *abi, struct cursor code, size_t *size)
{
	static const char x86[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15, %rax; syscall */
	static const char arm[] = "\x68\x11\x80\xd2\x01\0\0\xd4";   /* mov x8, #139; svc #0 */

	*size = (abi->calls_push ? sizeof(x86) : sizeof(arm)) - 1;
	if (abi->word_size != 8 || !cursor_left(&code))
		return NULL;
	return memmem(code.data + code.at, cursor_left(&code), abi->calls_push ? x86 : arm, *size);
}

static void mark_sigreturns(struct prover *prover)
{
	const struct proved_row signal = { .kind = FRAME_KERNEL_SIGNAL };
	struct cursor in = prover->code;
	const char *found;
	size_t size;

	while ((found = code_find_sigreturn(prover->abi, in, &size))) {
		size_t at = found - in.data;

		add_row(prover, at, size, signal);
		/* A return to it is looked up a byte before, unless that is a ret of its own. */
		if (at && !(prover->abi->calls_push && found[-1] == '\xc3'))
			add_row(prover, at - 1, 1, signal);
		in.at = at + size;
	}
}

/* After this system call there are two threads, and only the old one has a caller. */
static void mark_clones(struct prover *prover)
{
	/* In each, the call takes 2 bytes. Then comes code for both, for the child, and a ret. */
	static const struct {
		const char *bytes;
		unsigned int shared_size, child_size;
	} forms[] = {
		{ "\x0f\x05\x48\x85\xc0\x7c?\x74?", 7, 0 },		       /* glibc */
		{ "\x0f\x05\x85\xc0\x75\x0f\x31\xed\x5f\x41\xff\xd1", 4, 15 }, /* musl */
	};
	struct proved_row row = { .kind = FRAME_DESCRIBED, .frame = prover->entry }, both = row;

	both.is_root_in_child = true;
	for (size_t at = 0; at < prover->code.size && prover->abi->machine == EM_X86_64; at++) {
		for (size_t i = 0; i < ARRAY_SIZE(forms) && prover->code.data[at] == '\x0f'; i++) {
			size_t child = at + 2 + forms[i].shared_size,
			       ret = child + forms[i].child_size;

			if (!has_bytes(prover, at, forms[i].bytes) ||
			    !has_bytes(prover, ret, "\xc3"))
				continue;
			add_row(prover, at, 2, row);
			add_row(prover, at + 2, forms[i].shared_size, both);
			if (forms[i].child_size)
				add_row(prover, child, ret - child,
					(struct proved_row){ .kind = FRAME_ROOT });
			add_row(prover, ret, 1, row);
		}
	}
}

/*
 * Old linkers give a library its first function as an entry point. A true one does not return, and
 * runs straight to a call or to a new stack pointer.
 */
static void mark_entry_point(struct prover *prover)
{
	size_t start = prover->proof->entry_point - prover->address, at = start;
	struct code_frame frame = prover->entry;
	bool is_true = false;

	for (int i = 0; i < MAX_ENTRY_STEPS && at < prover->code.size; i++) {
		struct code_step step = step_at(prover, at, &frame);
		struct place *target = place_of(prover, step.target);

		if (prover->places[at].row || (at > start && prover->places[at].may_be_called) ||
		    step.flow == CODE_RETURN || (step.flow == CODE_BRANCH && !is_true))
			break;
		is_true |= step.flow == CODE_CALL || frame.pointers[CODE_SP] == CODE_UNKNOWN;
		if (target && step.flow == CODE_CALL)
			target->is_called = target->may_be_called = true;
		at += step.length;
		if (step.flow > CODE_CALL)
			break;
	}
	if (is_true)
		add_row(prover, start, at - start, (struct proved_row){ .kind = FRAME_ROOT });
}

/* A local symbol may be the cold part of a function, which is entered by a jump. */
static void mark_exported(struct prover *prover)
{
	struct cursor in = prover->proof->symbols;
	Elf64_Sym symbol;

	if (prover->code.size < CODE_PROOF_SIZE_FOR_SYMBOLS || prover->abi->word_size != 8)
		return;
	prover->proof->steps += in.size / sizeof(symbol) / 8;
	while (cursor_left(&in)) {
		struct place *place;

		cursor_copy(&in, &symbol, sizeof(symbol));
		place = place_of(prover, symbol.st_value);
		if (place && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && symbol.st_shndx != SHN_UNDEF)
			place->is_called = place->may_be_called = true;
	}
}

static void mark_called_earlier(struct prover *prover)
{
	for (size_t i = 0; i < prover->proof->later_count; i++) {
		struct place *place = place_of(prover, prover->proof->later_functions[i]);

		if (place)
			place->is_called = place->may_be_called = true;
	}
}

static bool continues(const struct proved_row *last, const struct proved_row *row)
{
	return last->end == row->start && last->kind == row->kind &&
	       last->is_root_in_child == row->is_root_in_child &&
	       same_frame(&last->frame, &row->frame);
}

static int collect(struct prover *prover)
{
	struct code_proof *proof = prover->proof;

	for (size_t at = 0; at < prover->code.size; at++) {
		const struct proved_row *row = row_at(prover, at);
		struct proved_row *last =
			proof->rows.count ? &proof->rows.items[proof->rows.count - 1] : NULL;

		if (row && last && continues(last, row))
			last->end = row->end;
		else if (row && vec_push(&proof->rows, *row))
			return -ENOMEM;
	}
	return 0;
}

int code_proof_add(struct code_proof *proof, struct cursor code, uint64_t address, bool is_plt)
{
	int32_t pushed = proof->abi->calls_push ? -proof->abi->word_size : 0;
	CLEANUP(prover_deinit)
	struct prover prover = {
		.proof = proof,
		.abi = proof->abi,
		.code = code,
		.address = address,
		.entry = { .pointers = { [CODE_SP] = pushed, [CODE_FP] = CODE_UNKNOWN },
			   .saved[CODE_SAVED_RETURN] = pushed },
	};

	if (!cursor_left(&code) || code.size > CODE_PROOF_MAX_SIZE || !has_time(&prover))
		return 0;
	proof->steps += code.size / 8;
	prover.places = calloc(code.size, sizeof(*prover.places));
	if (!prover.places)
		return -ENOMEM;
	if (is_plt) {
		sweep_plt(&prover);
	} else {
		mark_sigreturns(&prover);
		mark_clones(&prover);
		mark_exported(&prover);
		mark_called_earlier(&prover);
		sweep(&prover);
		mark_entry_point(&prover);
		/* What one sweep learns of calls helps with the code that it had passed. */
		sweep(&prover);
		sweep(&prover);
	}
	return prover.failed ? -ENOMEM : collect(&prover);
}

void code_proof_rule(const struct code_proof *proof, const struct proved_row *row,
		     struct frame_rule *out)
{
	const struct frame_abi *abi = proof->abi;
	const unsigned int columns[CODE_SAVED] = { abi->return_column, abi->fp, abi->base };
	const struct code_frame *frame = &row->frame;
	bool by_fp = frame->pointers[CODE_FP] != CODE_UNKNOWN;

	frame_rule_init(out, abi);
	out->kind = row->kind;
	if (row->kind != FRAME_DESCRIBED)
		return;
	/* Some registers may have been saved in ways that were not followed. */
	if (frame->pointers[CODE_SP] != -out->cfa.offset)
		frame_rule_lose_untracked(out, abi);
	out->is_root_in_child = row->is_root_in_child;
	out->cfa.base = by_fp ? abi->fp : abi->sp;
	out->cfa.offset = -frame->pointers[by_fp ? CODE_FP : CODE_SP];
	for (size_t i = 0; i < CODE_SAVED; i++) {
		if (frame->saved[i] == CODE_UNKNOWN)
			out->registers[columns[i]].how = FRAME_UNDEFINED;
		else if (frame->saved[i] != CODE_IN_PLACE)
			out->registers[columns[i]] =
				(struct frame_value){ .how = FRAME_AT_CFA,
						      .offset = frame->saved[i] };
	}
	if (frame->saved[CODE_SAVED_RETURN] == CODE_UNKNOWN)
		out->kind = FRAME_UNKNOWN;
}
