// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/call_text.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#define SEPARATOR ", "

void call_text_deinit(struct call_text *text)
{
	buf_deinit(&text->args);
	buf_deinit(&text->result);
}

struct call_name call_name(const struct call *call)
{
	const char *known = call_spec_of(call->abi, call->number)->name;
	struct call_name name;

	if (known)
		*(char *)mempcpy(name.text, known, strnlen(known, sizeof(name.text) - 1)) = '\0';
	else
		snprintf(name.text, sizeof(name.text), "syscall_%#x", call_number(call));
	return name;
}

static const struct call_variant *variant_of(const struct call_spec *spec, const struct call *call)
{
	const struct call_variants *variants = spec->variants;

	for (size_t i = 0; variants && call->has_entry && i < variants->count; i++)
		if (((uint32_t)call->values[variants->selector] & variants->mask) ==
		    variants->items[i].match)
			return &variants->items[i];
	return NULL;
}

/* Finds the argument's own piece. Returns false if it has to be printed as an address. */
static bool find_data(struct arg *arg)
{
	const struct arg_type *type = arg->type;
	bool is_filled = arg->call->has_exit && !syscall_failed(call_result(arg->call));

	switch (type->shape) {
	case SHAPE_NUMBER:
	case SHAPE_DESCRIPTOR:
	case SHAPE_ARGV:
	case SHAPE_SIGNAL_FRAME:
		return true;
	case SHAPE_ENVIRONMENT:
	case SHAPE_DIRECTORY:
		arg->data = call_piece(arg->call, HY_PIECE_COUNT, arg->tag, arg->value);
		return arg->data.data;
	case SHAPE_PATH:
	case SHAPE_STRING:
		if (type->count)
			break;
		arg->data = call_piece(arg->call, HY_PIECE_STRING, arg->tag, arg->value);
		return true;
	default:
		break;
	}
	arg->data = arg_bytes(arg, arg->value);
	if (!type->count) {
		arg->data = piece_part(arg->data, 0, arg_type_size(type, arg->word));
		return arg->data.data;
	}
	/* Of nothing, no piece is made. */
	return arg->data.data || (arg->value && (arg->tag == HY_TAG_INPUT || is_filled) &&
				  type->count != COUNT_POINTED && !arg_count(arg));
}

static void note_path(struct call_text *text, const struct arg *arg)
{
	struct piece path = arg->type->print == print_program ? program_path(arg) : arg->data;

	if (arg->type->shape != SHAPE_PATH || arg->tag != HY_TAG_INPUT || !path.data ||
	    text->path_count == ARRAY_SIZE(text->paths))
		return;
	path.size = strnlen(path.data, path.size);
	text->paths[text->path_count++] = path;
}

/* A path that could not be read at the entry will be at the exit, and is worth the wait. */
static bool is_early(const struct arg *arg)
{
	if (arg->type->shape == SHAPE_PATH && arg->value && !arg->data.data)
		return false;
	return arg->tag == HY_TAG_INPUT && !arg->type->prints_late;
}

static void format_arg(struct call_text *text, struct arg arg, struct call_slot slot)
{
	const uint64_t *values = arg.call->values;
	const struct arg_type *type = slot.type;

	arg.type = type;
	arg.index = slot.index;
	arg.value = values[slot.index];
	if (type->is_wide && arg.word == 4)
		arg.value |= values[slot.index + 1] << 32;
	arg.tag = type->moments && !(type->moments & ARG_INPUT) ? HY_TAG_OUTPUT : HY_TAG_INPUT;
	if (type->is_used && !type->is_used(&arg))
		return;
	if (text->count)
		put_text(&arg, SEPARATOR);
	text->starts[text->count] = text->args.size;
	if (type->label)
		put_text(&arg, type->label);
	if (find_data(&arg))
		type->print(&arg);
	else
		print_address(&arg);
	note_path(text, &arg);
	text->early += text->early == text->count && is_early(&arg);
	text->count++;
}

static void format_error(const struct arg *arg, int64_t result)
{
	static const struct constant restarts[] = { { 512, "To be restarted if SA_RESTART is set" },
						    { 513, "To be restarted" },
						    { 514, "To be restarted if no handler" },
						    { 516, "Interrupted by signal" },
						    { 0 } };
	const char *name = syscall_error_name(result), *restart = constant_name(restarts, -result);
	const char *meaning = restart ?: strerrordesc_np(-result);

	/* The program gets something else than a restart. */
	put_text(arg, restart ? "? " : "-1 ");
	if (!name || !meaning) {
		buf_printf(arg->out, "(errno %d)", (int)-result);
		return;
	}
	put_text(arg, name);
	put_text(arg, " (");
	put_text(arg, meaning);
	put_text(arg, ")");
}

static void format_result(struct arg arg, const struct arg_type *type)
{
	int64_t result = call_result(arg.call);

	arg.type = type ?: SIZE;
	arg.index = HY_VALUE_RESULT;
	arg.value = arg.word == 4 ? (uint32_t)result : (uint64_t)result;
	arg.tag = HY_TAG_OUTPUT;
	if (!arg.call->has_exit)
		put_text(&arg, "?");
	else if (syscall_failed(result))
		format_error(&arg, result);
	else
		arg.type->print(&arg);
}

int call_text_format(struct call_text *text, const struct call *call)
{
	const struct call_spec *spec = call_spec_of(call->abi, call->number);
	const struct call_variant *variant = variant_of(spec, call);
	struct arg arg = { &text->args, call, .word = HY_ABI_IS_32_BIT(call->abi) ? 4 : 8 };
	struct call_slot slots[CALL_MAX_ARGS];
	size_t count = call->has_entry ? call_spec_slots(spec, variant, arg.word, slots) : 0;

	text->args.size = text->result.size = 0;
	text->count = text->early = text->path_count = 0;
	for (size_t i = 0; i < count; i++)
		format_arg(text, arg, slots[i]);
	text->starts[text->count] = text->args.size;
	arg.out = &text->result;
	format_result(arg, variant ? variant->result : spec->result);
	/* Each ends its text anew. */
	buf_add_text(&text->args, "");
	buf_add_text(&text->result, "");
	return text->args.failed || text->result.failed ? -ENOMEM : 0;
}

size_t call_text_arg_size(const struct call_text *text, size_t index)
{
	return text->starts[index + 1] - text->starts[index] -
	       (index + 1 < text->count ? strlen(SEPARATOR) : 0);
}

void call_text_signal(struct buf *out, const struct hy_signal_record *signal)
{
	const size_t start = offsetof(struct hy_signal_record, number);
	struct arg arg = { out, .word = 8,
			   .data = { (const char *)signal + start,
				     .size = sizeof(*signal) - start } };

	put_signal(&arg, signal->number);
	put_text(&arg, " ");
	print_signal_info(&arg);
}

void call_text_end(struct buf *out, int wait_status)
{
	struct arg arg = { .out = out };

	if (WIFEXITED(wait_status)) {
		buf_printf(out, "exited with %d", WEXITSTATUS(wait_status));
		return;
	}
	put_text(&arg, "killed by ");
	put_signal(&arg, WTERMSIG(wait_status));
	put_text(&arg, WCOREDUMP(wait_status) ? " (core dumped)" : "");
}
