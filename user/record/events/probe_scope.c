// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/probe_scope.h"

#include <asm/ptrace.h>
#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define WORD_SIZE 8

size_t probe_name_length(const char *text)
{
	size_t length = 0;

	while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
	       (length && isdigit((unsigned char)text[length])))
		length++;
	return length;
}

const struct probe_value *probe_scope_find(const struct probe_scope *scope, const char *name)
{
	for (size_t i = 0; i < scope->count; i++)
		if (!strcmp(scope->values[i].name, name))
			return &scope->values[i];
	return NULL;
}

static struct origin in_register(int offset)
{
	return (struct origin){ .kind = offset < 0 ? ORIGIN_NOWHERE : ORIGIN_REGISTER,
				.number = offset };
}

static struct origin behind_register(int offset, int displacement)
{
	struct origin origin = in_register(offset);

	origin.is_indirect = true;
	origin.displacement = displacement;
	return origin;
}

#if defined(__x86_64__)

#define AT(name) offsetof(struct pt_regs, name)
#define STACK_POINTER AT(rsp)

/* Takes the name of any of its low parts: rax, eax, ax or al; r8, r8d, r8w or r8b. */
static int register_named(const char *name)
{
	static const struct {
		const char *names;
		int offset;
	} registers[] = {
		{ " rax eax ax al ", AT(rax) },	     { " rbx ebx bx bl ", AT(rbx) },
		{ " rcx ecx cx cl ", AT(rcx) },	     { " rdx edx dx dl ", AT(rdx) },
		{ " rsi esi si sil ", AT(rsi) },     { " rdi edi di dil ", AT(rdi) },
		{ " rbp ebp bp bpl ", AT(rbp) },     { " rsp esp sp spl ", AT(rsp) },
		{ " r8 r8d r8w r8b ", AT(r8) },	     { " r9 r9d r9w r9b ", AT(r9) },
		{ " r10 r10d r10w r10b ", AT(r10) }, { " r11 r11d r11w r11b ", AT(r11) },
		{ " r12 r12d r12w r12b ", AT(r12) }, { " r13 r13d r13w r13b ", AT(r13) },
		{ " r14 r14d r14w r14b ", AT(r14) }, { " r15 r15d r15w r15b ", AT(r15) },
	};
	char word[16];

	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (strstr(registers[i].names, word))
			return registers[i].offset;
	return -1;
}

/* "%rax", "$5", "(%rax)" or "-20(%rbp)". */
static struct origin parse_operand(const char *text)
{
	char name[8], *rest;
	long number = strtol(text + (*text == '$'), &rest, 0);
	int end = 0;

	if (number != (int32_t)number)
		return in_register(-1);
	if (*text == '$' && !*rest)
		return (struct origin){ .kind = ORIGIN_CONSTANT, .number = number };
	if (sscanf(rest, "(%%%7[a-z0-9])%n", name, &end) == 1 && end && !rest[end])
		return behind_register(register_named(name), number);
	return in_register(*text == '%' ? register_named(text + 1) : -1);
}

static struct origin numbered_argument(enum convention convention, int word)
{
	static const int of_go[] = { AT(rax), AT(rbx), AT(rcx), AT(rdi), AT(rsi), AT(r8) };

	if (convention == CONVENTION_GO)
		return in_register(of_go[word]);
	if (convention == CONVENTION_I386)
		return behind_register(STACK_POINTER, 4 * (word + 1));
	return (struct origin){ .kind = ORIGIN_WORD, .number = word };
}

#else

#define STACK_POINTER offsetof(struct user_pt_regs, sp)

static int register_named(const char *name)
{
	char *end;
	unsigned long number = strtoul(name + !!*name, &end, 10);

	if (!strcmp(name, "sp"))
		return STACK_POINTER;
	return strchr("xw", *name) && end > name + 1 && !*end && number <= 30 ? 8 * (int)number
									      : -1;
}

/* "x0", "5", "[x1]" or "[sp, 16]". */
static struct origin parse_operand(const char *text)
{
	char name[8], *rest;
	long number = strtol(text, &rest, 0);
	int end = 0;

	if (rest > text && !*rest && number == (int32_t)number)
		return (struct origin){ .kind = ORIGIN_CONSTANT, .number = number };
	if (sscanf(text, "[%7[a-z0-9]%n", name, &end) != 1)
		return in_register(register_named(text));
	number = strtol(text + end + strspn(text + end, ", #"), &rest, 0);
	return strcmp(rest, "]") || number != (int32_t)number
		       ? in_register(-1)
		       : behind_register(register_named(name), number);
}

static struct origin numbered_argument(UNUSED enum convention convention, int word)
{
	return (struct origin){ .kind = ORIGIN_WORD, .number = word };
}

#endif

static struct probe_value *add(struct probe_scope *scope, const char *name, struct origin origin)
{
	struct probe_value *value = &scope->values[scope->count++];

	*value = (struct probe_value){ .origin = origin,
				       .size = scope->convention == CONVENTION_I386 ? 4
										    : WORD_SIZE };
	snprintf(value->name, sizeof(value->name), "%s", name);
	return value;
}

static struct probe_value *add_numbered(struct probe_scope *scope, int index, struct origin origin)
{
	char name[PROBE_NAME_SIZE];

	snprintf(name, sizeof(name), "arg%d", index + 1);
	return add(scope, name, origin);
}

static void add_result(struct probe_scope *scope, const struct signature *signature)
{
	enum c_kind kind = signature ? c_type_kind(signature->result) : C_STRUCT;
	struct probe_value *value;

	/* The register then holds whatever was last in it. */
	if (kind == C_VOID || kind == C_FLOAT)
		return;
	value = add(scope, "retval", (struct origin){ .kind = ORIGIN_WORD });
	value->is_signed = true;
	if (kind != C_STRUCT && c_type_size(signature->result) <= WORD_SIZE)
		value->type = signature->result;
}

/* It goes into a format, and must not take the place of arg1 and the like. */
static bool is_usable_name(const struct probe_scope *scope, const char *name)
{
	size_t length = probe_name_length(name);

	return length && !name[length] && length < PROBE_NAME_SIZE &&
	       !(text_starts_with(name, "arg") && length == 4 && strchr("123456", name[3])) &&
	       !text_starts_with(name, "common_") && !probe_scope_find(scope, name);
}

void probe_scope_add_function(struct probe_scope *scope, const struct signature *signature)
{
	if (scope->is_return) {
		add_result(scope, signature);
		return;
	}
	for (size_t i = 0; signature && i < signature->count; i++) {
		const struct parameter *parameter = &signature->parameters[i];
		int on_stack = parameter->word - SIGNATURE_REGISTERS;

		if (parameter->word == SIGNATURE_NOWHERE || !is_usable_name(scope, parameter->name))
			continue;
		/* The return address comes first. */
		add(scope, parameter->name,
		    on_stack < 0 ? numbered_argument(CONVENTION_C, parameter->word)
				 : behind_register(STACK_POINTER, WORD_SIZE * (on_stack + 1)))
			->type = parameter->type;
	}
	for (int i = 0; i < SIGNATURE_REGISTERS; i++)
		add_numbered(scope, i, numbered_argument(scope->convention, i));
}

/* Each is SIZE@OPERAND, with a negative size if it is signed. Old notes have only the operand. */
void probe_scope_add_usdt(struct probe_scope *scope, const char *arguments, size_t at_least)
{
	while (scope->count < USDT_MAX_ARGUMENTS &&
	       (*(arguments += strspn(arguments, " ")) || scope->count < at_least)) {
		size_t length = strcspn(arguments, " [");
		struct probe_value *value = add_numbered(scope, scope->count, in_register(-1));
		char text[64], *operand = text;
		long size = value->size;

		if (arguments[length] == '[')
			length += strcspn(arguments + length, "]") + !!strchr(arguments, ']');
		snprintf(text, sizeof(text), "%.*s", (int)length, arguments);
		arguments += strnlen(arguments, length);
		if (strchr(text, '@') && (size = strtol(text, &operand, 10), *operand++ != '@'))
			continue;
		if (size < -WORD_SIZE || size > WORD_SIZE || __builtin_popcountl(labs(size)) != 1)
			continue;
		value->origin = parse_operand(operand);
		value->size = labs(size);
		value->is_signed = size < 0;
	}
}
