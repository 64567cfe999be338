// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/go_frames.h"

#include <errno.h>

#include "symbols/dwarf_numbers.h"

/* The layout is that of pcHeader and _func in Go's runtime. */
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_WRITES_SP 2
#define FLAG_ASSEMBLY 4
#define MAX_NAME 32 /* of those that matter here */

/* Up to Go 1.20 a frame is opened by sub, mov and lea, and closed by mov and add. */
#define PUSH_SETUP_SIZE 3
#define LONGEST_SETUP 16
#define LONGEST_ADD 7

static const char *const roots[] = { "runtime.goexit", "runtime.mstart", "runtime.mcall",
				     "runtime.rt0_go", NULL };
/* These leave their stack but not their frame, and the stack that they left does not move. */
static const char *const visitors[] = { "runtime.systemstack",
					"runtime.nanotime1",
					"runtime.walltime",
					"runtime.vgetrandom1",
					"runtime.cgocallback",
					"time.now",
					NULL };
/* A signal handler makes it look as if these had been called. */
static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic", NULL };

static bool is_among(const struct go_function *function, const char *const *names)
{
	while (*names && strcmp(function->name, *names) != 0)
		names++;
	return *names;
}

static struct cursor from(struct cursor bytes, uint64_t at)
{
	cursor_bytes(&bytes, at);
	return bytes;
}

bool go_table_function(const struct go_table *table, uint64_t number, struct go_function *out)
{
	struct cursor index = from(table->functions, number * 2 * sizeof(uint32_t)), record, name;
	struct cursor flags;

	out->start = table->text + cursor_u32(&index);
	record = from(table->functions, cursor_u32(&index));
	out->end = table->text + cursor_u32(&index);
	flags = from(record, table->flags_at);
	out->flags = read_unsigned(&flags, 1);
	cursor_u32(&record); /* its start again */
	name = from(table->names, cursor_u32(&record));
	name.size = MIN(name.size, name.at + MAX_NAME);
	out->name = cursor_text(&name) ?: "";
	cursor_u64(&record); /* the size of its arguments, and where it runs deferred calls */
	out->deltas_at = cursor_u32(&record);
	return !index.failed && !flags.failed && out->start < out->end;
}

/* Offsets count from a place that some linkers leave to the loader, so known code must be there. */
static bool is_text_right(const struct go_table *table)
{
	const char *nop = table->image->abi->calls_push ? "\x90\xe8" : "\xe0\x03";
	struct go_function function;

	for (uint64_t i = 0; i < table->count && go_table_function(table, i, &function); i++) {
		if (function.flags & FLAG_ASSEMBLY && !strcmp(function.name, "runtime.goexit")) {
			struct cursor code = elf_image_read(table->image, function.start, 2);

			return code.size == 2 && !memcmp(code.data, nop, 2);
		}
	}
	return false;
}

static bool read_header(struct go_table *table, struct cursor bytes)
{
	const struct frame_abi *abi = table->image->abi;
	const uint8_t sizes[] = { 0, 0, abi->calls_push ? 1 : 4, abi->word_size };
	enum {
		COUNT,
		FILE_COUNT,
		TEXT,
		NAMES,
		UNITS,
		FILES,
		DELTAS,
		FUNCTIONS,
		WORDS
	};
	struct cursor in = bytes;
	uint32_t magic = cursor_u32(&in);
	const void *found = cursor_bytes(&in, sizeof(sizes));
	uint64_t words[WORDS];

	if (!found || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    memcmp(found, sizes, sizeof(sizes)) != 0)
		return false;
	for (size_t i = 0; i < WORDS; i++)
		words[i] = read_unsigned(&in, abi->word_size);
	table->text = words[TEXT];
	table->names = from(bytes, words[NAMES]);
	table->deltas = from(bytes, words[DELTAS]);
	table->functions = from(bytes, words[FUNCTIONS]);
	table->count = MIN(words[COUNT], cursor_left(&table->functions) / (2 * sizeof(uint32_t)));
	table->flags_at = magic == MAGIC_1_18 ? 37 : 41;
	return true;
}

int go_table_init(struct go_table *table, struct elf_image *image)
{
	/* A C linker merges the second into the third. */
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	Elf_Scn *section = NULL;
	struct cursor bytes;
	GElf_Shdr header;

	*table = (struct go_table){ .image = image };
	if (!elf_image_section(image, ".gopclntab", &header) &&
	    !elf_image_section(image, ".go.buildinfo", &header))
		return -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(homes) && !section; i++)
		section = elf_image_section(image, homes[i], &header);
	bytes = elf_image_read_section(image, section);
	while (!bytes.failed && !read_header(table, bytes))
		cursor_bytes(&bytes, image->abi->word_size);
	if (!table->text && elf_image_section(image, ".text", &header))
		table->text = header.sh_addr;
	return is_text_right(table) ? 0 : -ENOTSUP;
}

/* A run of code over which the stack pointer is `delta` below its value at the entry. */
struct stretch {
	struct cursor in;
	uint64_t start, end;
	int64_t delta;
};

static struct stretch before_first(const struct go_table *table, const struct go_function *function)
{
	struct stretch stretch = { .in = from(table->deltas, function->deltas_at),
				   .end = function->start,
				   .delta = -1 };

	stretch.in.failed |= !function->deltas_at;
	return stretch;
}

static bool advance(const struct go_table *table, struct stretch *stretch)
{
	uint32_t change = read_uleb(&stretch->in); /* its lowest bit is the sign */
	uint64_t length = (uint32_t)read_uleb(&stretch->in);

	stretch->delta += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
	stretch->start = stretch->end;
	stretch->end += table->image->abi->calls_push ? length : 4 * length;
	return change && length && !stretch->in.failed && stretch->delta >= 0;
}

static bool has_at(struct cursor code, size_t at, const char *bytes)
{
	return code.size >= at + strlen(bytes) && !memcmp(code.data + at, bytes, strlen(bytes));
}

unsigned int go_frame_setup_size(const struct go_table *table, const struct go_function *function)
{
	static const struct {
		const char *save, *point;
		unsigned int size; /* of each */
	} forms[] = {
		{ "\x48\x89\x2c\x24", "\x48\x8d\x2c\x24", 4 },
		{ "\x48\x89\x6c\x24", "\x48\x8d\x6c\x24", 5 },
		{ "\x48\x89\xac\x24", "\x48\x8d\xac\x24", 8 },
	};
	struct stretch stretch = before_first(table, function);
	struct cursor code;

	if (table->image->abi->machine != EM_X86_64)
		return 0;
	/* The compiler's frames all have one, and no rule of theirs depends on its size. */
	if (!(function->flags & FLAG_ASSEMBLY))
		return LONGEST_SETUP;
	/* A function starts with no frame, and the first move opens it. */
	for (int i = 0; i < 2; i++)
		if (!advance(table, &stretch))
			return 0;
	code = elf_image_read(table->image, stretch.start - 1, 1 + LONGEST_SETUP);
	if (stretch.delta == 8 && has_at(code, 0, "\x55\x48\x89\xe5"))
		return PUSH_SETUP_SIZE;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (has_at(code, 1, forms[i].save) &&
		    has_at(code, 1 + forms[i].size, forms[i].point))
			return 2 * forms[i].size;
	return 0;
}

static struct frame_value at_cfa(int64_t offset)
{
	return (struct frame_value){ .how = FRAME_AT_CFA, .offset = offset };
}

/* Go preserves no register but the frame pointer. */
static void describe(const struct frame_abi *abi, int64_t delta, struct frame_rule *rule)
{
	frame_rule_init(rule, abi);
	frame_rule_lose_untracked(rule, abi);
	rule->registers[abi->base].how = FRAME_UNDEFINED;
	rule->cfa.offset += delta;
	if (delta || abi->word_size == 4)
		rule->registers[abi->fp].how = FRAME_UNDEFINED;
	if (delta && !abi->calls_push)
		rule->registers[abi->return_column] = at_cfa(-delta);
}

int go_walk(const struct go_table *table, const struct go_function *function,
	    unsigned int setup_size, const struct frame_walk *walk)
{
	const struct frame_abi *abi = table->image->abi;
	bool switches = function->flags & FLAG_WRITES_SP;
	bool is_injected = is_among(function, injected);
	struct stretch stretch = before_first(table, function);
	struct frame_rule rule = { .kind = FRAME_ROOT };
	uint64_t opened = 0;
	int ret = 0;

	if (function->flags & FLAG_ASSEMBLY && is_among(function, roots))
		return frame_walk_visit(walk, function->start, function->end, &rule);
	if ((switches && !(setup_size && is_among(function, visitors))) ||
	    (is_injected && !abi->calls_push))
		return 0;
	while (!ret && stretch.end < walk->end && advance(table, &stretch)) {
		uint64_t start = stretch.start, end = stretch.end;

		describe(abi, stretch.delta, &rule);
		rule.is_signal = is_injected;
		if (stretch.delta && setup_size) {
			opened = opened ?: start;
			if (switches) {
				rule.cfa = (struct frame_value){ .how = FRAME_IS_REGISTER,
								 .base = abi->fp,
								 .offset = 16 };
				start = MAX(start, opened + setup_size);
				end -= setup_size == PUSH_SETUP_SIZE ? 0 : LONGEST_ADD;
			} else if (start == opened) {
				/* The instruction that starts here may be the one to save it. */
				rule.registers[abi->fp].how = FRAME_SAME;
				ret = frame_walk_visit(walk, opened, ++start, &rule);
			}
			rule.registers[abi->fp] = at_cfa(-16);
		}
		ret = ret ?: frame_walk_visit(walk, start, end, &rule);
	}
	return ret;
}
