// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/code_proof.h"

#include <elf.h>

#include "base/cleanup.h"
#include "symbols/prover.h"

#define MAX_ENTRY_STEPS 48

/* Tries the start of a function, and then a case of a switch. */
static void suppose_any(struct prover *prover, size_t at)
{
	struct place *place = &prover->places[at];
	bool is_given = place->is_called || place->is_address_taken;

	if (place->was_tried && !is_given)
		return;
	place->was_tried = true;
	place->is_called = place->is_address_taken = false;
	if (prover_suppose(prover, at, prover->entry, is_given))
		return;
	for (unsigned int i = 0; i < MIN(prover->switch_count, RECENT_SWITCHES); i++)
		if (prover_suppose(prover, at, prover->switches[i], false))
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

	prover_step(prover, at, &frame);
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

	for (size_t at = 0; at < prover->code.size && prover_has_time(prover);) {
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
		row = prover_row(prover, at);
		if (row && row->kind == FRAME_DESCRIBED)
			frame = row->frame;
		step = prover_step(prover, at, &frame);
		next = row ? row->end - prover->address : step_over(prover, at, step);
		if (!row && !step.length && prover->abi->calls_push)
			next = find_footing(prover, next);
		callee = step.flow == CODE_CALL ? prover_place(prover, step.target) : NULL;
		if (row && row->kind == FRAME_DESCRIBED && callee && callee->returns &&
		    next < prover->code.size && !prover->places[next].row &&
		    !may_start_function(prover, next))
			prover_suppose(prover, next, frame, true);
		flows_in = step.flow <= CODE_BRANCH && !(row && row->kind != FRAME_DESCRIBED) &&
			   (flows_in || !is_nop(prover, at));
		at = next;
	}
}

/* Control enters each part of a stub from outside, with nothing pushed but the return address. */
static void sweep_plt(struct prover *prover)
{
	for (size_t at = 0; at < prover->code.size && prover_has_time(prover);) {
		struct code_frame frame = prover->entry;
		struct code_step step = prover_step(prover, at, &frame);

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
			prover_suppose(prover, at, frame, true);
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

		prover_add_row(prover, at, size, signal);
		/* A return to it is looked up a byte before, unless that is a ret of its own. */
		if (at && !(prover->abi->calls_push && found[-1] == '\xc3'))
			prover_add_row(prover, at - 1, 1, signal);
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
			prover_add_row(prover, at, 2, row);
			prover_add_row(prover, at + 2, forms[i].shared_size, both);
			if (forms[i].child_size)
				prover_add_row(prover, child, ret - child,
					       (struct proved_row){ .kind = FRAME_ROOT });
			prover_add_row(prover, ret, 1, row);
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
		struct code_step step = prover_step(prover, at, &frame);
		struct place *target = prover_place(prover, step.target);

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
		prover_add_row(prover, start, at - start,
			       (struct proved_row){ .kind = FRAME_ROOT });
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
		place = prover_place(prover, symbol.st_value);
		if (place && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && symbol.st_shndx != SHN_UNDEF)
			place->is_called = place->may_be_called = true;
	}
}

static void mark_called_earlier(struct prover *prover)
{
	for (size_t i = 0; i < prover->proof->later_count; i++) {
		struct place *place = prover_place(prover, prover->proof->later_functions[i]);

		if (place)
			place->is_called = place->may_be_called = true;
	}
}

static bool continues(const struct proved_row *last, const struct proved_row *row)
{
	return last->end == row->start && last->kind == row->kind &&
	       last->is_root_in_child == row->is_root_in_child &&
	       code_frame_equal(&last->frame, &row->frame);
}

static int collect(struct prover *prover)
{
	struct code_proof *proof = prover->proof;

	for (size_t at = 0; at < prover->code.size; at++) {
		const struct proved_row *row = prover_row(prover, at);
		size_t count = proof->rows.count;

		if (row && count && continues(&proof->rows.items[count - 1], row))
			proof->rows.items[count - 1].end = row->end;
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

	if (!cursor_left(&code) || code.size > CODE_PROOF_MAX_SIZE || !prover_has_time(&prover))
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
