// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/instruction.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

/*
 * Relocating libcapstone takes 3 ms and 3 MiB, which no other command should pay, so it is loaded
 * on first use. Only a static binary has these linked in.
 */
#pragma weak cs_open
#pragma weak cs_option
#pragma weak cs_disasm
#pragma weak cs_free
#pragma weak cs_close

#define TEXT_OF(number) #number
#define LIBRARY_NAME(major) "libcapstone.so." TEXT_OF(major)

#define ARM64_INSTRUCTION_SIZE 4
#define X86_LOCK_PREFIX 0xf0
/* The first bytes of AVX instructions, whose opcode follows a prefix of 2, 3 or 4 bytes. */
#define X86_VEX2 0xc5
#define X86_VEX3 0xc4
#define X86_EVEX 0x62

struct decoder {
	csh handle;
	__typeof__(cs_disasm) *disasm;
	__typeof__(cs_free) *free;
	__typeof__(cs_close) *close;
};

static void decoder_deinit(struct decoder *decoder)
{
	if (decoder->handle)
		decoder->close(&decoder->handle);
}

static int decoder_init(struct decoder *decoder, unsigned int machine)
{
	void *library = cs_open ? NULL : dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_NOW);
#define FUNCTION(name) (library ? (__typeof__(name) *)dlsym(library, #name) : (name))
	__typeof__(cs_open) *open = FUNCTION(cs_open);
	__typeof__(cs_option) *set_option = FUNCTION(cs_option);
	cs_err failure = CS_ERR_ARCH;

	*decoder = (struct decoder){ .disasm = FUNCTION(cs_disasm),
				     .free = FUNCTION(cs_free),
				     .close = FUNCTION(cs_close) };
#undef FUNCTION
	if (!open || !set_option || !decoder->disasm || !decoder->free || !decoder->close)
		return -ELIBACC;
	if (machine == EM_AARCH64)
		failure = open(CS_ARCH_ARM64, CS_MODE_ARM, &decoder->handle);
	else if (machine == EM_X86_64 || machine == EM_386)
		failure = open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64,
			       &decoder->handle);
	if (!failure && machine != EM_AARCH64)
		set_option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	return failure || set_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON) ? -ELIBACC : 0;
}

/* The bytes that are left after any segment and size prefixes. */
static size_t skip_x86_prefixes(const uint8_t **bytes, size_t size)
{
	for (; size && **bytes && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67", **bytes); size--)
		++*bytes;
	return size;
}

bool instruction_resembles_jump(unsigned int machine, const uint8_t *bytes, size_t size)
{
	/* Those that arch/x86/kernel/uprobes.c emulates or fixes up, but for 0x70 to 0x7f. */
	static const uint8_t opcodes[] = { 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					   0xcb, 0xe8, 0xe9, 0xea, 0xeb };
	size_t at;

	size = skip_x86_prefixes(&bytes, size);
	if (machine == EM_AARCH64 || !size)
		return false;
	at = bytes[0] == X86_VEX2 ? 2 : bytes[0] == X86_VEX3 ? 3 : bytes[0] == X86_EVEX ? 4 : size;
	return at < size && (bytes[at] >> 4 == 7 || memchr(opcodes, bytes[at], sizeof(opcodes)));
}

/* libcapstone 4 gets the length wrong for ud0, ud1, and AVX-512 with a rounding mode. */
static bool is_length_doubtful(const cs_insn *decoded)
{
	const uint8_t *bytes = decoded->bytes;
	size_t size = skip_x86_prefixes(&bytes, decoded->size);

	if (size > 5 && bytes[0] == X86_EVEX)
		return bytes[3] & 0x10 && bytes[5] >> 6 == 3; /* the b bit, and only registers */
	return text_starts_with(decoded->mnemonic, "ud") && strcmp(decoded->mnemonic, "ud2");
}

static bool is_relative_branch(const cs_insn *decoded)
{
	for (size_t i = 0; i < decoded->detail->groups_count; i++)
		if (decoded->detail->groups[i] == CS_GRP_BRANCH_RELATIVE)
			return true;
	return false;
}

/*
 * Returns the length of the x86 instruction at `at`, or 0. If it is a direct jump or call, *target
 * becomes where it leads.
 */
static size_t decode_x86(const struct decoder *decoder, const uint8_t *code, size_t size, size_t at,
			 uint64_t *target)
{
	cs_insn *decoded;
	size_t length;

	if (!decoder->disasm(decoder->handle, code + at, size - at, at, 1, &decoded))
		return 0;
	length = is_length_doubtful(decoded) ? 0 : decoded->size;
	if (is_relative_branch(decoded))
		*target = decoded->detail->x86.operands[0].imm;
	decoder->free(decoded, 1);
	return length;
}

enum byte_mark {
	STARTS_INSTRUCTION = 1,
	IS_JUMPED_TO = 2,
};

/*
 * x86 instructions differ in length, so only decoding from the function's start tells where one
 * begins. Data among them would put that out of step, which the function's own jumps then show.
 */
static int find_x86(const struct decoder *decoder, const uint8_t *code, size_t size, size_t offset,
		    struct instruction *out)
{
	AUTO_FREE uint8_t *marks = calloc(size, 1);
	size_t decoded = 0;

	if (!marks)
		return -ENOMEM;
	for (size_t length = 1; length && decoded < size; decoded += length) {
		uint64_t target = size;

		length = decode_x86(decoder, code, size, decoded, &target);
		marks[decoded] |= STARTS_INSTRUCTION;
		if (target < size)
			marks[target] |= IS_JUMPED_TO;
	}
	for (size_t at = 0; at < decoded; at++) {
		if (marks[at] & STARTS_INSTRUCTION && at > offset)
			return 0;
		if (marks[at] & STARTS_INSTRUCTION)
			out->start = at;
		/* Older glibc jumps over the prefix when there is only one thread. */
		else if (marks[at] & IS_JUMPED_TO && code[at - 1] != X86_LOCK_PREFIX)
			return -ESPIPE;
		out->end = at + 1;
	}
	if (offset < decoded)
		return 0;
	out->start = decoded;
	return -EILSEQ;
}

static int find_arm64(const struct decoder *decoder, const uint8_t *code, size_t size,
		      size_t offset, struct instruction *out)
{
	cs_insn *decoded;

	out->start = offset - offset % ARM64_INSTRUCTION_SIZE;
	out->end = out->start + ARM64_INSTRUCTION_SIZE;
	/* Whatever is there, no instruction begins in its middle. */
	if (offset != out->start)
		return 0;
	if (!decoder->disasm(decoder->handle, code + offset, size - offset, offset, 1, &decoded))
		return -EILSEQ;
	decoder->free(decoded, 1);
	return 0;
}

int instruction_find(unsigned int machine, const uint8_t *code, size_t size, size_t offset,
		     struct instruction *out)
{
	CLEANUP(decoder_deinit) struct decoder decoder = { 0 };
	int ret = decoder_init(&decoder, machine);

	*out = (struct instruction){ 0 };
	if (ret)
		return ret;
	return machine == EM_AARCH64 ? find_arm64(&decoder, code, size, offset, out)
				     : find_x86(&decoder, code, size, offset, out);
}

static uint64_t target_of(unsigned int machine, const cs_insn *decoded)
{
	const cs_arm64 *arm = &decoded->detail->arm64;

	if (!is_relative_branch(decoded))
		return 0;
	if (machine != EM_AARCH64)
		return decoded->detail->x86.operands[0].imm;
	return arm->op_count ? arm->operands[arm->op_count - 1].imm : 0;
}

int instruction_list(unsigned int machine, const uint8_t *code, size_t size, uint64_t address,
		     size_t (*restart)(void *context, size_t at),
		     int (*visit)(void *context, const struct instruction_text *instruction),
		     void *context)
{
	CLEANUP(decoder_deinit) struct decoder decoder = { 0 };
	int ret = decoder_init(&decoder, machine);
	struct instruction_text found = { 0 };
	char text[256];

	while (!ret && found.end < size) {
		size_t at = found.end, limit = restart(context, at);
		cs_insn *decoded;

		/* Where x86 cannot be decoded, nobody knows where the next instruction starts. */
		found = (struct instruction_text){
			at, machine == EM_AARCH64 ? at + ARM64_INSTRUCTION_SIZE : limit,
			"(not decoded)", 0
		};
		if (decoder.disasm(decoder.handle, code + at, limit - at, address + at, 1,
				   &decoded)) {
			snprintf(text, sizeof(text), "%-*s%s", *decoded->op_str ? 7 : 0,
				 decoded->mnemonic, *decoded->op_str ? " " : "");
			snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s",
				 decoded->op_str);
			if (!is_length_doubtful(decoded))
				found = (struct instruction_text){ at, at + decoded->size, text,
								   target_of(machine, decoded) };
			decoder.free(decoded, 1);
		}
		ret = visit(context, &found);
	}
	return ret;
}
