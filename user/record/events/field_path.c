// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/field_path.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define LONGEST_TEXT 4095
#define VALUE_POINTER HY_VALUE_SPARE
#define VALUE_CONSTANT (HY_VALUE_SPARE + 1)

/* What the expression has come to. It is always in memory: registers are, for BPF. */
struct place {
	uint8_t base; /* the value that holds an address */
	int64_t offset;
	bool in_kernel;
	struct c_type type; /* void if it has none; then the next two tell what is known */
	unsigned int size;  /* 0 if not even that */
	bool is_signed;
	unsigned int shift, bits; /* of a bit field */
};

struct parser {
	const struct probe_scope *scope;
	const char *at;
	struct place place;
	char last_name[PROBE_NAME_SIZE];
	struct field_path *out;
	struct error *err;
};

static int expected(struct parser *parser, const char *what)
{
	int ret = *parser->at ? error_set(parser->err, -EINVAL, "expected %s at '%.20s'", what,
					  parser->at)
			      : error_set(parser->err, -EINVAL, "expected %s at the end", what);

	error_hint(parser->err, "a field is [NAME=]ARGUMENT[->MEMBER...][:TYPE]");
	return ret;
}

static int take_name(struct parser *parser, const char *what)
{
	size_t length = (text_skip(&parser->at, ""), probe_name_length(parser->at));

	if (!length || length >= PROBE_NAME_SIZE)
		return expected(parser, what);
	snprintf(parser->last_name, sizeof(parser->last_name), "%.*s", (int)length, parser->at);
	parser->at += length;
	return 0;
}

/* The step starts at the current place. */
static int add_step(struct parser *parser, struct hy_fetch step)
{
	struct field_path *out = parser->out;

	if (out->count == ARRAY_SIZE(out->steps) ||
	    parser->place.offset != (int32_t)parser->place.offset)
		return error_set(parser->err, -EINVAL, "it is too long, or reaches too far");
	step.from = parser->place.base;
	step.offset = parser->place.offset;
	step.in_kernel = parser->place.in_kernel;
	out->steps[out->count++] = step;
	return 0;
}

static uint64_t size_of(const struct place *place)
{
	return place->type.id ? c_type_size(place->type) : place->size;
}

/* From a pointer to what it points to, or from an array to its first element. */
static int follow(struct parser *parser)
{
	struct place *place = &parser->place;
	struct c_type target = c_type_target(place->type);
	int ret = 0;

	if (c_type_kind(place->type) != C_ARRAY) {
		ret = add_step(parser, (struct hy_fetch){ HY_FETCH_LOAD, .other = VALUE_POINTER,
							  .size = MIN(size_of(place) ?: 8, 8U) });
		*place = (struct place){ .base = VALUE_POINTER,
					 .in_kernel = parser->scope->in_kernel };
	}
	place->type = target;
	return ret;
}

static int unknown_value(struct parser *parser)
{
	const struct probe_scope *scope = parser->scope;
	int ret = error_set(parser->err, -EINVAL, "there is no '%s' here", parser->last_name);
	AUTO_BUF names = { 0 };

	for (size_t i = 0; i < scope->count; i++)
		buf_printf(&names, "%s%s", i ? ", " : "", scope->values[i].name);
	if (scope->is_return)
		error_hint(
			parser->err, "%s",
			scope->count
				? "at a return there is only retval; probe the entry for arguments"
				: "the function returns no number or pointer");
	else
		error_hint(parser->err, "it has %s", names.size ? names.data : "no arguments");
	return ret;
}

static int start_at_value(struct parser *parser)
{
	struct place *place = &parser->place;
	const struct probe_value *value;
	struct origin origin;
	int ret = (text_skip(&parser->at, "$"), take_name(parser, "an argument"));

	if (ret || !(value = probe_scope_find(parser->scope, parser->last_name)))
		return ret ?: unknown_value(parser);
	origin = value->origin;
	*place = (struct place){ .base = HY_VALUE_ZERO, .in_kernel = true };
	if (origin.kind == ORIGIN_CONSTANT) {
		place->offset = origin.number;
		ret = add_step(parser,
			       (struct hy_fetch){ HY_FETCH_CONSTANT, .other = VALUE_CONSTANT });
		origin = (struct origin){ .kind = ORIGIN_WORD, .number = VALUE_CONSTANT };
	}
	if (origin.kind != ORIGIN_NOWHERE) {
		place->base = origin.kind == ORIGIN_WORD ? HY_VALUE_VALUES : HY_VALUE_REGISTERS;
		place->offset = origin.kind == ORIGIN_WORD ? 8LL * origin.number : origin.number;
	}
	if (origin.is_indirect) {
		ret = ret ?: follow(parser);
		place->offset = origin.displacement;
	}
	place->type = value->type;
	place->size = value->size;
	place->is_signed = value->is_signed;
	return ret;
}

struct member_list {
	const char *typed, *nearest;
	unsigned int distance;
	struct buf names;
};

static bool list_member(const struct c_member *member, void *context)
{
	struct member_list *list = context;
	unsigned int distance = text_distance(list->typed, member->name);

	if (distance < list->distance) {
		list->distance = distance;
		list->nearest = member->name;
	}
	buf_printf(&list->names, "%s%s", list->names.size ? ", " : "", member->name);
	return false;
}

static int unknown_member(struct parser *parser, const char *owner)
{
	struct member_list list = { parser->last_name, .distance = 3 };
	struct c_type type = parser->place.type;
	AUTO_BUF name = { 0 };
	int ret;

	c_type_declare(type, "", &name);
	if (!type.id) {
		ret = error_set(parser->err, -EINVAL, "the type behind '%s' is not known", owner);
		error_hint(
			parser->err,
			"use the argument's name, which takes %s; or give a type, as in %s[1]:u32",
			parser->scope->in_kernel ? "BTF" : "DWARF (-g)", owner);
	} else if (c_type_kind(type) == C_VOID) {
		ret = error_set(parser->err, -EINVAL,
				"%s is only declared here, so its members are not known",
				buf_text(&name));
	} else {
		ret = error_set(parser->err, -EINVAL, "%s has no member '%s'", buf_text(&name),
				parser->last_name);
		c_type_each_member(type, list_member, &list);
		if (list.names.size)
			error_hint(parser->err, "%s%s%sits members are %s",
				   list.nearest ? "did you mean " : "", list.nearest ?: "",
				   list.nearest ? "? " : "", list.names.data);
	}
	buf_deinit(&list.names);
	return ret;
}

/* Either of . and -> will do. */
static int take_member(struct parser *parser)
{
	struct place *place = &parser->place;
	enum c_kind kind = c_type_kind(place->type);
	char owner[PROBE_NAME_SIZE];
	struct c_member member;
	int ret = kind == C_POINTER || kind == C_ARRAY ? follow(parser) : 0;

	memcpy(owner, parser->last_name, sizeof(owner));
	ret = ret ?: take_name(parser, "a member");
	if (ret || !c_type_member(place->type, parser->last_name, &member))
		return ret ?: unknown_member(parser, owner);
	place->type = member.type;
	place->offset += member.bit_offset / 8;
	place->shift = member.bit_offset % 8;
	place->bits = member.bits;
	return 0;
}

static int follow_pointer(struct parser *parser)
{
	enum c_kind kind = c_type_kind(parser->place.type);

	if (parser->place.bits || kind == C_STRUCT || kind == C_FLOAT ||
	    (parser->place.type.id && kind != C_ARRAY && size_of(&parser->place) != 8))
		return error_set(parser->err, -EINVAL, "'%s' is no pointer", parser->last_name);
	return follow(parser);
}

/* What has no type has elements of the field's own size. */
static int take_index(struct parser *parser, unsigned int field_size)
{
	char *end;
	long index = strtol(parser->at, &end, 0);
	int ret;

	if (end == parser->at || index != (int32_t)index)
		return expected(parser, "an index");
	parser->at = end;
	ret = text_skip(&parser->at, "]") ? follow_pointer(parser) : expected(parser, "]");
	parser->place.offset +=
		index * (int64_t)MIN(size_of(&parser->place) ?: field_size, INT32_MAX);
	return ret;
}

static int take_expression(struct parser *parser, unsigned int field_size)
{
	size_t stars = 0;
	int ret;

	while (text_skip(&parser->at, "*"))
		stars++;
	ret = start_at_value(parser);
	parser->out->is_result = parser->scope->is_return && !stars;
	for (;;) {
		if (!ret && (text_skip(&parser->at, "->") || text_skip(&parser->at, ".")))
			ret = take_member(parser);
		else if (!ret && text_skip(&parser->at, "["))
			ret = take_index(parser, field_size);
		else
			break;
		parser->out->is_result = false;
	}
	while (!ret && stars--)
		ret = follow_pointer(parser);
	return ret;
}

struct typed_as {
	bool is_given, in_user;
	enum field_form form;
	unsigned int size;
};

static int parse_type(const char *text, struct typed_as *out, struct error *err)
{
	static const char letters[] = {
		[FORM_SIGNED] = 's', [FORM_UNSIGNED] = 'u', [FORM_HEX] = 'x'
	};
	char word[16] = "", name[16], junk;
	int ret;

	*out = (struct typed_as){ .is_given = true, .form = FORM_TEXT, .size = 1 };
	if (sscanf(text, "%15s %c", word, &junk) == 1) {
		out->in_user = !strcmp(word, "ustring");
		if (out->in_user || !strcmp(word, "string"))
			return 0;
		for (out->form = 0; out->form < sizeof(letters); out->form++) {
			for (out->size = 1; out->size <= 8; out->size *= 2) {
				snprintf(name, sizeof(name), "%c%u", letters[out->form],
					 8 * out->size);
				if (!strcmp(name, word))
					return 0;
			}
		}
	}
	ret = error_set(err, -EINVAL, "'%s' is no type", text);
	error_hint(
		err,
		"the types are s8, s16, s32 and s64; the same with u, or x for hex; string; and ustring for user memory");
	return ret;
}

static int finish_text(struct parser *parser, const struct typed_as *as)
{
	struct place *place = &parser->place;
	uint64_t room = c_type_kind(place->type) == C_ARRAY ? c_type_size(place->type) : 0;
	int ret = follow_pointer(parser);

	place->in_kernel &= !as->in_user;
	parser->out->form = FORM_TEXT;
	parser->out->is_result = false;
	/* An array may be full, with no NUL. */
	return ret
		       ?: add_step(parser, (struct hy_fetch){ HY_FETCH_TEXT_FIELD,
							      .size = room && room <= LONGEST_TEXT,
							      .limit = MIN(room ?: LONGEST_TEXT,
									   LONGEST_TEXT) });
}

static enum field_form form_of(const struct place *place)
{
	switch (c_type_kind(place->type)) {
	case C_SIGNED:
		return FORM_SIGNED;
	case C_UNSIGNED:
		return FORM_UNSIGNED;
	case C_POINTER:
		return FORM_POINTER;
	default:
		if (place->type.id || place->size == 8 || !place->size)
			return !place->type.id && place->is_signed ? FORM_SIGNED : FORM_HEX;
		return place->is_signed ? FORM_SIGNED : FORM_UNSIGNED;
	}
}

static int finish_number(struct parser *parser, const struct typed_as *as)
{
	const struct place *place = &parser->place;
	struct field_path *out = parser->out;
	enum c_kind kind = c_type_kind(place->type);
	uint64_t size = size_of(place) ?: as->is_given ? as->size : place->type.id ? 0 : 8;
	unsigned int bits;

	if (!as->is_given &&
	    (kind == C_FLOAT || kind == C_ARRAY || size > 8 || __builtin_popcountll(size) != 1)) {
		int ret = error_set(parser->err, -EINVAL,
				    "'%s' is no whole number, pointer or text", parser->last_name);

		error_hint(
			parser->err,
			"pick a member or an element, or give a type such as :x64 for its bytes");
		return ret;
	}
	out->form = as->is_given ? as->form : form_of(place);
	out->size = as->is_given ? as->size : size;
	bits = MIN(place->bits ?: 8 * MIN(size, 8U), 8 * out->size);
	if (place->shift + bits > 64)
		return error_set(parser->err, -EINVAL, "the bit field '%s' is too wide",
				 parser->last_name);
	/* A wider type keeps the value, and a narrower one its low bits. */
	return add_step(parser,
			(struct hy_fetch){
				HY_FETCH_NUMBER_FIELD, .size = (place->shift + bits + 7) / 8,
				.shift = place->shift, .bits = bits,
				.is_signed = (bits < 8 * out->size ? form_of(place) : out->form) ==
					     FORM_SIGNED });
}

int field_path_parse(const struct probe_scope *scope, const char *text, struct field_path *out,
		     struct error *err)
{
	struct parser parser = { scope, text, .out = out, .err = err };
	const char *colon = strchr(text, ':');
	struct typed_as as = { .size = 8 };
	int ret = colon ? parse_type(colon + 1, &as, err) : 0;

	out->count = 0;
	*out->name = '\0';
	if (!ret && strchr(text, '=')) {
		ret = take_name(&parser, "a name");
		memcpy(out->name, parser.last_name, sizeof(out->name));
		ret = ret ?: text_skip(&parser.at, "=") ? 0 : expected(&parser, "=");
	}
	ret = ret ?: take_expression(&parser, as.size);
	if (ret || (*parser.at && parser.at != colon))
		return ret ?: expected(&parser, "->, [ or :");
	if (!*out->name)
		memcpy(out->name, parser.last_name, sizeof(out->name));
	if (as.is_given ? as.form == FORM_TEXT
			: c_type_kind(parser.place.type) == C_ARRAY &&
				  c_type_is_text(parser.place.type))
		return finish_text(&parser, &as);
	return finish_number(&parser, &as);
}
