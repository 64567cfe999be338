// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/filter.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "calls/call.h"
#include "hytrace/notice.h"
#include "perfdata/layout.h"
#include "record/events/matcher.h"
#include "record/events/syscall_strings.h"

#define MAX_NESTING 32
#define MAX_MATCHERS 1024
#define MAX_ERRNO 4095

/* Jumps whose target is not known yet: bit 2n is test n's if_true, and bit 2n + 1 its if_false. */
struct exits {
	uint64_t when_true, when_false;
};

struct parser {
	struct filter_code *code;
	struct tep_event *event;
	const char *at;
	size_t first;
	int nesting;
	struct error *err;
};

void filter_code_deinit(struct filter_code *code)
{
	vec_deinit(&code->tests);
	vec_deinit(&code->matchers);
}

static int expected(struct parser *parser, const char *what)
{
	if (!*parser->at)
		return error_set(parser->err, -EINVAL, "expected %s at the end", what);
	return error_set(parser->err, -EINVAL, "expected %s at '%.20s'", what, parser->at);
}

static void patch(struct parser *parser, uint64_t jumps, uint16_t target)
{
	for (; jumps; jumps &= jumps - 1) {
		int bit = __builtin_ctzll(jumps);
		struct hy_test *test = &parser->code->tests.items[parser->first + bit / 2];

		*(bit % 2 ? &test->if_false : &test->if_true) = target;
	}
}

static int unknown_field(struct parser *parser, const char *name)
{
	AUTO_BUF names = { 0 };
	int ret = error_set(parser->err, -EINVAL, "it has no field '%s'", name);

	for (const struct tep_format_field *field = parser->event->format.fields; field;
	     field = field->next)
		buf_printf(&names, "%s, ", field->name);
	error_hint(parser->err, "its fields are %scomm, cpu and common_pid", buf_text(&names));
	return ret;
}

static bool is_probe(const struct parser *parser)
{
	return parser->event->id >= MADE_UP_FIRST_ID;
}

static int describe_field(struct parser *parser, const char *name, bool is_user,
			  struct hy_test *test)
{
	const struct tep_format_field *field = tep_find_field(parser->event, name);
	bool is_syscall = !strcmp(parser->event->system, "syscalls");

	*test = (struct hy_test){ .size = sizeof(int), .is_signed = true };
	if (field && is_syscall && field->flags & TEP_FIELD_IS_DYNAMIC &&
	    text_ends_with(name, "_val"))
		field = syscall_strings_argument(parser->event, name);
	if (!field && !strcasecmp(name, "comm"))
		test->source = HY_TEST_COMM;
	else if (!field && (!strcasecmp(name, "cpu") || !strcmp(name, "common_cpu")))
		test->source = HY_TEST_CPU;
	else if (!field && !strcmp(name, "common_pid"))
		test->source = HY_TEST_TID;
	else if (!field)
		return unknown_field(parser, name);
	if (!field)
		return 0;
	*test = (struct hy_test){ .offset = field->offset,
				  .size = field->size,
				  .is_signed = !!(field->flags & TEP_FIELD_IS_SIGNED) };
	if (!strcmp(field->type, PROBE_ERROR_POINTER_TYPE)) {
		test->is_signed = false;
		test->bias = MAX_ERRNO;
	}
	if (is_probe(parser) && field->offset >= (int)HY_PROBE_FIELD_AT(0))
		test->unread_mask = 1U << (field->offset - HY_PROBE_FIELD_AT(0)) / 8;
	if (field->flags & TEP_FIELD_IS_STRING &&
	    !(field->flags & (TEP_FIELD_IS_RELATIVE | TEP_FIELD_IS_POINTER)))
		test->source =
			field->flags & TEP_FIELD_IS_DYNAMIC ? HY_TEST_DATA_LOC : HY_TEST_TEXT;
	else if (text_ends_with(field->type, "char *"))
		test->source =
			is_user || is_syscall ? HY_TEST_USER_POINTER : HY_TEST_KERNEL_POINTER;
	else if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || field->size > 8 ||
		 field->size < 1)
		return error_set(parser->err, -EINVAL,
				 "its field '%s' is neither a number nor a string", name);
	return 0;
}

static int parse_text_test(struct parser *parser, struct hy_test *test, bool *inverted)
{
	bool is_glob = text_skip(&parser->at, "~");
	AUTO_FREE char *pattern = NULL;
	struct hy_matcher matcher;
	const char *end;

	*inverted = !is_glob && text_skip(&parser->at, "!=");
	if (!is_glob && !*inverted && !text_skip(&parser->at, "=="))
		return expected(parser, "==, != or ~ for a string");
	if (text_skip(&parser->at, "\"") || text_skip(&parser->at, "'")) {
		end = strchr(parser->at, parser->at[-1]);
		if (!end)
			return error_set(parser->err, -EINVAL, "a quote is never closed");
		if (is_glob && *parser->at == '!') {
			*inverted = true;
			parser->at++;
		}
	} else {
		return expected(parser, "a quoted string");
	}
	pattern = strndup(parser->at, end - parser->at);
	parser->at = end + 1;
	if (pattern && (matcher_compile(pattern, is_glob, &matcher) ||
			parser->code->matchers.count == MAX_MATCHERS))
		return error_set(
			parser->err, -EINVAL,
			"a string can have at most %d characters besides *, and there can be %d strings",
			HY_MAX_PATTERN_LENGTH, MAX_MATCHERS);
	test->value = HY_MAX_AWAITED + parser->code->matchers.count;
	return !pattern || vec_push(&parser->code->matchers, matcher) ? error_no_memory(parser->err)
								      : 0;
}

/* NULL, or an errno's name after its minus sign. Returns whether it is one. */
static bool parse_named_number(struct parser *parser, __u64 *out)
{
	size_t length = strspn(parser->at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	*out = 0;
	for (int64_t error = -1; *parser->at == '-' && error >= -MAX_ERRNO; error--) {
		const char *name = syscall_error_name(error);

		if (name && strlen(name) == length && text_starts_with(parser->at + 1, name)) {
			*out = error;
			parser->at += 1 + length;
			return true;
		}
	}
	return text_skip(&parser->at, "NULL");
}

static int parse_number_test(struct parser *parser, struct hy_test *test, bool *inverted)
{
	static const struct {
		const char *token;
		enum hy_test_operation operation;
		bool inverted;
	} operators[] = {
		{ "==", HY_TEST_EQUAL, false },	 { "!=", HY_TEST_EQUAL, true },
		{ "<=", HY_TEST_GREATER, true }, { "<", HY_TEST_LESS, false },
		{ ">=", HY_TEST_LESS, true },	 { ">", HY_TEST_GREATER, false },
		{ "&", HY_TEST_ANY_BIT, false },
	};
	size_t i = 0;
	char *end;

	while (i < ARRAY_SIZE(operators) && !text_skip(&parser->at, operators[i].token))
		i++;
	if (i == ARRAY_SIZE(operators))
		return expected(parser, "==, !=, <, <=, >, >= or & for a number");
	test->operation = operators[i].operation;
	*inverted = operators[i].inverted;
	text_skip(&parser->at, "");
	if (*parser->at == '-' && !test->is_signed && !test->bias)
		return expected(parser, "a number without a sign, as the field is unsigned,");
	if (test->operation == HY_TEST_ANY_BIT)
		test->bias = 0;
	if (*parser->at && parse_named_number(parser, &test->value))
		return 0;
	errno = 0;
	test->value = test->is_signed ? (uint64_t)strtoll(parser->at, &end, 0)
				      : strtoull(parser->at, &end, 0);
	if (end == parser->at || *parser->at == '+' || isalnum((unsigned char)*end) || errno)
		return expected(parser, *parser->at == 'E' ? "a number, or a name such as -EINVAL,"
							   : "a number");
	if (is_probe(parser) && !test->is_signed && !test->bias && !test->value &&
	    test->operation == HY_TEST_LESS) {
		int ret = error_set(parser->err, -EINVAL, "an unsigned field is never below 0");

		error_hint(parser->err, "give it a signed type, as in FUNCTION(retval:s32)");
		return ret;
	}
	parser->at = end;
	return 0;
}

static int parse_test(struct parser *parser, struct exits *out)
{
	size_t length = 0, index = parser->code->tests.count - parser->first;
	struct hy_test test;
	bool inverted = false;
	char name[64];
	int ret;

	while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
		length++;
	if (!length)
		return expected(parser, "a field");
	if (index == HY_MAX_TESTS || parser->code->tests.count == HY_FILTER_REJECT)
		return error_set(parser->err, -EINVAL, "it makes more than %d comparisons",
				 HY_MAX_TESTS);
	snprintf(name, sizeof(name), "%.*s", (int)length, parser->at);
	parser->at += length;
	ret = describe_field(parser, name, text_skip(&parser->at, ".ustring"), &test);
	if (!ret && is_probe(parser) && text_skip(&parser->at, "->")) {
		ret = error_set(parser->err, -EINVAL, "a filter cannot follow '%s' to a member",
				name);
		error_hint(parser->err,
			   "make that a field, as in FUNCTION(x=%s->MEMBER), and test x", name);
	}
	if (!ret)
		ret = test.source >= HY_TEST_COMM ? parse_text_test(parser, &test, &inverted)
						  : parse_number_test(parser, &test, &inverted);
	if (ret)
		return ret;
	*out = (struct exits){ 1ULL << (2 * index + inverted), 1ULL << (2 * index + !inverted) };
	return vec_push(&parser->code->tests, test) ? error_no_memory(parser->err) : 0;
}

static int parse_any(struct parser *parser, struct exits *out);

static int parse_term(struct parser *parser, struct exits *out)
{
	bool inverted = false;
	int ret;

	while (text_skip(&parser->at, "!"))
		inverted = !inverted;
	if (!text_skip(&parser->at, "(")) {
		ret = parse_test(parser, out);
	} else if (++parser->nesting > MAX_NESTING) {
		return error_set(parser->err, -EINVAL, "its parentheses are nested too deeply");
	} else {
		ret = parse_any(parser, out);
		if (!ret && !text_skip(&parser->at, ")"))
			ret = expected(parser, "')'");
		parser->nesting--;
	}
	if (!ret && inverted)
		*out = (struct exits){ out->when_false, out->when_true };
	return ret;
}

static int parse_all(struct parser *parser, struct exits *out)
{
	int ret = parse_term(parser, out);

	while (!ret && text_skip(&parser->at, "&&")) {
		uint64_t failed = out->when_false;

		patch(parser, out->when_true, parser->code->tests.count);
		ret = parse_term(parser, out);
		out->when_false |= failed;
	}
	return ret;
}

static int parse_any(struct parser *parser, struct exits *out)
{
	int ret = parse_all(parser, out);

	while (!ret && text_skip(&parser->at, "||")) {
		uint64_t passed = out->when_true;

		patch(parser, out->when_false, parser->code->tests.count);
		ret = parse_all(parser, out);
		out->when_true |= passed;
	}
	return ret;
}

int filter_compile(struct filter_code *code, const char *text, struct tep_event *event,
		   uint16_t *first_test, struct error *err)
{
	struct parser parser = { code, event, text, code->tests.count, .err = err };
	struct exits exits = { 0 };
	int ret = parse_any(&parser, &exits);

	if (ret)
		return ret;
	if (*parser.at)
		return expected(&parser, "&& or ||");
	patch(&parser, exits.when_true, HY_FILTER_ACCEPT);
	patch(&parser, exits.when_false, HY_FILTER_REJECT);
	*first_test = parser.first;
	return 0;
}

int filter_describe_field(struct tep_event *event, const char *name, struct hy_test *out,
			  struct error *err)
{
	return describe_field(&(struct parser){ .event = event, .err = err }, name, false, out);
}
