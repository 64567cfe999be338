// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/print_plan.h"

#include "base/text.h"

#define MAX_WIDTH 32
#define MAX_CONSTANT_COUNT 256
#define MAX_NESTING 256

void print_plan_deinit(struct print_plan *plan)
{
	vec_deinit(&plan->steps);
}

static const struct tep_format_field *plain_field(const struct tep_event *format,
						  const struct tep_print_arg *arg)
{
	const char *name = NULL;

	while (arg && arg->type == TEP_PRINT_TYPE && !strcmp(arg->typecast.type, "unsigned long"))
		arg = arg->typecast.item;
	if (arg && arg->type == TEP_PRINT_FIELD)
		name = arg->field.name;
	if (arg && arg->type == TEP_PRINT_STRING)
		name = arg->string.string;
	return name ? tep_find_any_field((struct tep_event *)format, name) : NULL;
}

/* at follows a '%'. Returns what follows the conversion, or NULL. */
static const char *parse_conversion(const char *at, struct print_step *step)
{
	unsigned int width = 0;

	step->pad = *at == '0' ? '0' : ' ';
	while (*at >= '0' && *at <= '9' && width <= MAX_WIDTH)
		width = 10 * width + (*at++ - '0');
	step->width = width;
	step->bits = *at == 'l' || *at == 'z' || *at == 'L' ? 64 : 32;
	at += text_starts_with(at, "ll") ? 2 : step->bits == 64;
	if (*at == 'h' && step->field->flags & TEP_FIELD_IS_SIGNED &&
	    text_starts_with(at, step->field->size == 1 ? "hhd" : "hd") && step->field->size <= 2)
		at = strchr(at, 'd');
	step->conversion = *at;
	if (*at == 's')
		return field_is_text(step->field) && !width ? at + 1 : NULL;
	if (width > MAX_WIDTH || step->field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))
		return NULL;
	return *at == 'u' || *at == 'x' || *at == 'd' ? at + 1 : NULL;
}

bool print_plan_compile(const struct tep_event *format, struct print_plan *out)
{
	const struct tep_print_arg *arg = format->print_fmt.args;
	const char *at = format->print_fmt.format;

	*out = (struct print_plan){ 0 };
	if (format->flags & TEP_EVENT_FL_FAILED || !at || strchr(at, '\\') ||
	    text_printable_prefix(at, strlen(at)) != strlen(at))
		return false;
	while (at) {
		struct print_step step = { .text = at, .text_size = strcspn(at, "%") };

		if (!at[step.text_size]) {
			if (!vec_push(&out->steps, step))
				return true;
			break;
		}
		step.field = plain_field(format, arg);
		if (!step.field || !step.field->type)
			break;
		at = parse_conversion(at + step.text_size + 1, &step);
		arg = arg->next;
		if (vec_push(&out->steps, step))
			break;
	}
	print_plan_deinit(out);
	return false;
}

static void write_number(const struct print_step *step, uint64_t number, struct writer *out)
{
	int64_t value = step->bits == 32 ? (int32_t)number : (int64_t)number;

	if (step->bits == 32)
		number = (uint32_t)number;
	if (step->conversion == 'x') {
		writer_hex(out, number, step->width, step->pad);
	} else if (step->conversion == 'u' || value >= 0) {
		writer_unsigned(out, number, step->width, step->pad);
	} else if (step->pad == ' ') {
		writer_signed(out, value, step->width);
	} else {
		writer_char(out, '-');
		writer_unsigned(out, -(uint64_t)value, step->width - 1, '0');
	}
}

static size_t hex_prefix_size(const struct print_step *step)
{
	return step->text_size >= 2 && text_starts_with(step->text + step->text_size - 2, "0x") ? 2
												: 0;
}

void print_plan_write(const struct print_plan *plan, const struct decoded_record *record,
		      struct writer *out)
{
	vec_for_each(step, &plan->steps) {
		struct field_value value;
		const char *error;

		if (!step->field) {
			writer_add(out, step->text, step->text_size);
			break;
		}
		value = field_read(step->field, record);
		error = field_error_name(step->field, &value);
		writer_add(out, step->text,
			   step->text_size - (error || value.kind == FIELD_MISSING
						      ? hex_prefix_size(step)
						      : 0));
		if (value.kind == FIELD_MISSING)
			writer_char(out, '?');
		else if (error)
			writer_printf(out, "%d (%s)", (int)value.number, error);
		else if (value.kind == FIELD_TEXT)
			writer_escaped(out, value.bytes, value.size);
		else
			write_number(step, value.number, out);
	}
}

static bool is_constant(const struct tep_print_arg *arg, uint64_t min, uint64_t max)
{
	uint64_t value;

	if (!arg || arg->type != TEP_PRINT_ATOM || !arg->atom.atom)
		return false;
	value = strtoull(arg->atom.atom, NULL, 0);
	return value >= min && value <= max;
}

static bool is_bounded_count(const struct tep_print_arg *arg)
{
	return is_constant(arg, 0, MAX_CONSTANT_COUNT) ||
	       (arg && arg->type == TEP_PRINT_DYNAMIC_ARRAY_LEN);
}

/* The library divides, indexes and counts by whatever the record says. */
static bool is_safe(const struct tep_print_arg *arg, unsigned int depth)
{
	if (!arg || depth++ > MAX_NESTING)
		return false;
	switch (arg->type) {
	case TEP_PRINT_NULL:
	case TEP_PRINT_ATOM:
	case TEP_PRINT_FIELD:
	case TEP_PRINT_STRING:
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return true;
	case TEP_PRINT_TYPE:
		return is_safe(arg->typecast.item, depth);
	case TEP_PRINT_FLAGS:
		return is_safe(arg->flags.field, depth);
	case TEP_PRINT_SYMBOL:
		return is_safe(arg->symbol.field, depth);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_safe(arg->hex.field, depth) && is_bounded_count(arg->hex.size);
	case TEP_PRINT_OP:
		if (!arg->op.op ||
		    (strchr("/%", arg->op.op[0]) && !is_constant(arg->op.right, 1, INT64_MAX)) ||
		    (arg->op.op[0] == '[' && !is_constant(arg->op.right, 0, MAX_CONSTANT_COUNT)))
			return false;
		/* It reads the two arms of a condition without looking for the colon. */
		if (arg->op.op[0] == '?' && (!arg->op.right || arg->op.right->type != TEP_PRINT_OP))
			return false;
		return is_safe(arg->op.left, depth) && is_safe(arg->op.right, depth);
	default:
		return false;
	}
}

bool print_format_is_safe(const struct tep_event *format)
{
	const char *text = format->print_fmt.format;

	if (format->flags & (TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISFTRACE) || !text)
		return false;
	/* A width that is taken from the record, or is huge, would print gigabytes. */
	for (const char *at = text; (at = strchr(at, '%')); at += 1 + (at[1] == '%')) {
		size_t length = strspn(at + 1, "-+ #.*0123456789");

		if (length > 5 || (memchr(at + 1, '*', length) && !text_starts_with(at, "%.*s")))
			return false;
	}
	for (const struct tep_print_arg *arg = format->print_fmt.args; arg; arg = arg->next)
		if (!is_safe(arg, 0))
			return false;
	return true;
}
