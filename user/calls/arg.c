// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/arg.h"

#include <string.h>

uint64_t arg_count(const struct arg *arg)
{
	const uint64_t *values = arg->call->values;
	uint64_t given = values[MIN(arg->index + 1, HY_VALUE_RESULT)];
	struct piece before, after;

	switch (arg->type->count) {
	case COUNT_NEXT:
		return arg->type->shape == SHAPE_BUFFER ? given : (uint32_t)given;
	case COUNT_PREVIOUS:
		return (uint32_t)values[arg->index - 1];
	case COUNT_FIRST:
		return (uint32_t)values[0];
	case COUNT_RESULT:
		/* A call may tell of more than its buffer holds. */
		return arg->type->shape == SHAPE_BUFFER ? MIN(values[HY_VALUE_RESULT], given)
							: values[HY_VALUE_RESULT];
	case COUNT_POINTED:
		before = call_piece(arg->call, HY_PIECE_BYTES, HY_TAG_INPUT, given);
		after = call_piece(arg->call, HY_PIECE_BYTES, HY_TAG_OUTPUT, given);
		return MIN(piece_unsigned(before.data ? before : after, 0, sizeof(int)),
			   piece_unsigned(after, 0, sizeof(int)));
	default:
		return 1;
	}
}

struct piece arg_bytes(const struct arg *arg, uint64_t address)
{
	return address == ANY_ADDRESS ? (struct piece){ 0 }
				      : call_piece(arg->call, HY_PIECE_BYTES, arg->tag, address);
}

int64_t arg_long_at(const struct arg *arg, size_t index)
{
	return piece_signed(arg->data, index * arg->word, arg->word);
}

uint64_t arg_word_at(const struct arg *arg, size_t index)
{
	return piece_unsigned(arg->data, index * arg->word, arg->word);
}

void put_text(const struct arg *arg, const char *text)
{
	buf_add_text(arg->out, text);
}

/* printf would be most of the cost of a flood of calls. */
static inline void put_digits(const struct arg *arg, uint64_t value, unsigned int base)
{
	char digits[20], *at = digits + sizeof(digits);

	do
		*--at = "0123456789abcdef"[value % base];
	while (value /= base);
	buf_add(arg->out, at, digits + sizeof(digits) - at);
}

void put_unsigned(const struct arg *arg, uint64_t value)
{
	put_digits(arg, value, 10);
}

void put_signed(const struct arg *arg, int64_t value)
{
	if (value < 0)
		put_text(arg, "-");
	put_digits(arg, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void put_hex(const struct arg *arg, uint64_t value)
{
	if (value)
		put_text(arg, "0x");
	put_digits(arg, value, 16);
}

void put_address(const struct arg *arg, uint64_t address)
{
	if (address)
		put_hex(arg, address);
	else
		put_text(arg, "NULL");
}

const char *constant_name(const struct constant *names, uint32_t value)
{
	while (names->name && (uint32_t)names->value != value)
		names++;
	return names->name;
}

void put_choice(const struct arg *arg, const struct constant *names, uint32_t value)
{
	const char *name = constant_name(names, value);

	if (name)
		put_text(arg, name);
	else
		put_hex(arg, value);
}

static void put_bits(const struct arg *arg, const struct constant *names, uint64_t value,
		     const char *separator)
{
	for (; value && names->name; names++) {
		if (!names->value || (value & names->value) != names->value)
			continue;
		put_text(arg, separator);
		put_text(arg, names->name);
		value &= ~names->value;
		separator = "|";
	}
	if (value) {
		put_text(arg, separator);
		put_hex(arg, value);
	}
}

void put_flags(const struct arg *arg, const struct constant *names, uint64_t value)
{
	if (value)
		put_bits(arg, names, value, "");
	else
		put_text(arg, names->value ? "0" : names->name);
}

void put_more_flags(const struct arg *arg, const struct constant *names, uint64_t value)
{
	put_bits(arg, names, value, "|");
}

void put_escaped(const struct arg *arg, const char *bytes, size_t size, const char *special)
{
	static const char letters[] = { ['\t'] = 't', ['\n'] = 'n', ['\v'] = 'v', ['\f'] = 'f',
					['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\' };
	char *to = buf_reserve(arg->out, 4 * size);

	for (size_t i = 0; to && i < size; i++) {
		unsigned char byte = bytes[i];
		bool precedes_digit = i + 1 < size && bytes[i + 1] >= '0' && bytes[i + 1] <= '7';

		if (byte < sizeof(letters) && letters[byte]) {
			*to++ = '\\';
			*to++ = letters[byte];
		} else if (byte >= ' ' && byte <= '~' && !(*special && strchr(special, byte))) {
			*to++ = byte;
		} else {
			*to++ = '\\';
			if (precedes_digit || byte >> 6)
				*to++ = '0' + (byte >> 6);
			if (precedes_digit || byte >> 3)
				*to++ = '0' + (byte >> 3 & 7);
			*to++ = '0' + (byte & 7);
		}
	}
	if (!to)
		return;
	*to = '\0';
	arg->out->size = to - arg->out->data;
}

void put_quoted(const struct arg *arg, const char *bytes, size_t size)
{
	put_text(arg, "\"");
	put_escaped(arg, bytes, size, "");
	put_text(arg, "\"");
}

void put_string(const struct arg *arg, struct piece string, uint64_t address)
{
	size_t length;

	if (!string.data) {
		put_address(arg, address);
		return;
	}
	length = strnlen(string.data, string.size);
	put_quoted(arg, string.data, length);
	if (length == string.size)
		put_text(arg, "...");
}

void put_buffer(const struct arg *arg, uint64_t address, uint64_t size)
{
	struct piece bytes = arg_bytes(arg, address);

	if (!address || (size && !bytes.data)) {
		put_address(arg, address);
		return;
	}
	put_quoted(arg, bytes.data, MIN(size, bytes.size));
	if (bytes.size < size)
		put_text(arg, "...");
}

void put_array(const struct arg *arg, uint64_t count, size_t size,
	       void (*print)(const struct arg *element))
{
	struct arg element = *arg;

	put_text(arg, "[");
	for (uint64_t i = 0; i < count; i++) {
		element.data = piece_part(arg->data, i * size, size);
		put_text(arg, i ? ", " : "");
		if (!element.data.data) {
			put_text(arg, "...");
			break;
		}
		print(&element);
	}
	put_text(arg, "]");
}

void print_int(const struct arg *arg)
{
	put_signed(arg, (int32_t)arg->value);
}

void print_unsigned(const struct arg *arg)
{
	put_unsigned(arg, (uint32_t)arg->value);
}

void print_long(const struct arg *arg)
{
	put_signed(arg, arg->word == 4 && !arg->type->is_wide ? (int32_t)arg->value
							      : (int64_t)arg->value);
}

void print_size(const struct arg *arg)
{
	put_unsigned(arg, arg->value);
}

void print_hex(const struct arg *arg)
{
	put_hex(arg, arg->value);
}

void print_address(const struct arg *arg)
{
	put_address(arg, arg->value);
}

void print_choice(const struct arg *arg)
{
	put_choice(arg, arg->type->names, arg->value);
}

void print_flags(const struct arg *arg)
{
	put_flags(arg, arg->type->names, (uint32_t)arg->value);
}

void print_string(const struct arg *arg)
{
	put_string(arg, arg->data, arg->value);
}

void print_buffer(const struct arg *arg)
{
	put_buffer(arg, arg->value, arg_count(arg));
}

void print_hex_buffer(const struct arg *arg)
{
	put_text(arg, "\"");
	for (size_t i = 0; i < MIN(arg->data.size, arg_count(arg)); i++)
		buf_printf(arg->out, "\\x%02x", (unsigned char)arg->data.data[i]);
	put_text(arg, arg->data.size < arg_count(arg) ? "\"..." : "\"");
}

/* [3], or [3 => 5] if the call has changed it. */
void print_pointed_number(const struct arg *arg)
{
	struct piece after = call_piece(arg->call, HY_PIECE_BYTES, HY_TAG_OUTPUT, arg->value);
	size_t size = arg_type_size(arg->type, arg->word);

	put_text(arg, "[");
	put_signed(arg, piece_signed(arg->data, 0, size));
	if (after.data && piece_signed(after, 0, size) != piece_signed(arg->data, 0, size)) {
		put_text(arg, " => ");
		put_signed(arg, piece_signed(after, 0, size));
	}
	put_text(arg, "]");
}

void put_iovecs(const struct arg *arg, uint64_t address, uint64_t count, uint64_t total)
{
	struct arg array = *arg;

	array.data = arg_bytes(arg, address);
	if (!address || (count && !array.data.data)) {
		put_address(arg, address);
		return;
	}
	put_text(arg, "[");
	for (uint64_t i = 0; i < count; i++) {
		uint64_t size = arg_word_at(&array, 2 * i + 1);

		put_text(arg, i ? ", " : "");
		if (2 * (i + 1) * arg->word > array.data.size) {
			put_text(arg, "...");
			break;
		}
		put_text(arg, "{iov_base=");
		put_buffer(arg, arg_word_at(&array, 2 * i), MIN(size, total));
		put_text(arg, ", iov_len=");
		put_unsigned(arg, size);
		put_text(arg, "}");
		total -= MIN(size, total);
	}
	put_text(arg, "]");
}

void print_iovecs(const struct arg *arg)
{
	put_iovecs(arg, arg->value, arg_count(arg),
		   arg->tag == HY_TAG_OUTPUT ? arg->call->values[HY_VALUE_RESULT] : UINT64_MAX);
}
