// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/go/frames.h"

#include "base/text.h"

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
					"runtime.asmcgocall",
					"runtime.callCgoMmap",
					"runtime.callCgoMunmap",
					"runtime.callCgoSigaction",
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

bool go_ends_signals(const struct go_function *function)
{
	return text_starts_with(function->name, "runtime.sigreturn");
}

/* The value of each run is how far the stack pointer is below its value at the entry. */
static bool advance(const struct go_table *table, struct go_run *stretch)
{
	return go_run_next(table, stretch) && stretch->value >= 0;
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
	struct go_run stretch = go_runs(table, function, function->deltas_at);
	struct cursor code;

	if (table->image->abi->machine != EM_X86_64)
		return 0;
	/* The compiler's frames all have one, and no rule of theirs depends on its size. */
	if (!(function->flags & GO_ASSEMBLY))
		return LONGEST_SETUP;
	/* A function starts with no frame, and the first move opens it. */
	for (int i = 0; i < 2; i++)
		if (!advance(table, &stretch))
			return 0;
	code = elf_image_read(table->image, stretch.start - 1, 1 + LONGEST_SETUP);
	if (stretch.value == 8 && has_at(code, 0, "\x55\x48\x89\xe5"))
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

static int walk_by_table(const struct go_table *table, const struct go_function *function,
			 unsigned int setup_size, const struct frame_walk *walk)
{
	const struct frame_abi *abi = table->image->abi;
	bool switches = function->flags & GO_WRITES_SP;
	bool is_injected = is_among(function, injected);
	struct go_run stretch = go_runs(table, function, function->deltas_at);
	struct frame_rule rule = { .kind = FRAME_ROOT };
	uint64_t opened = 0;
	int ret = 0;

	if (function->flags & GO_ASSEMBLY && is_among(function, roots))
		return frame_walk_visit(walk, function->start, function->end, &rule);
	if ((switches && !(setup_size && is_among(function, visitors))) ||
	    (is_injected && !abi->calls_push))
		return 0;
	while (!ret && stretch.end < walk->end && advance(table, &stretch)) {
		uint64_t start = stretch.start, end = stretch.end;

		describe(abi, stretch.value, &rule);
		rule.is_signal = is_injected;
		if (stretch.value && setup_size) {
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

int go_walk(const struct go_table *table, const struct go_switches *switches,
	    const struct go_function *function, unsigned int setup_size,
	    const struct frame_walk *walk)
{
	struct frame_walk part = *walk;
	struct frame_rule rule;
	int ret = 0;

	for (size_t i = 0; !ret && function->flags & GO_WRITES_SP && i < switches->count; i++) {
		const struct go_piece *piece = &switches->pieces[i];

		if (piece->start < function->start || piece->end > function->end)
			continue;
		describe(table->image->abi, 0, &rule);
		rule.kind = piece->has_switched ? FRAME_GO_SWITCH : FRAME_DESCRIBED;
		rule.go = piece->how;
		part.end = MIN(walk->end, piece->start);
		ret = walk_by_table(table, function, setup_size, &part);
		part.end = walk->end;
		ret = ret ?: frame_walk_visit(&part, piece->start, piece->end, &rule);
		part.start = MAX(part.start, piece->end);
	}
	return ret ?: walk_by_table(table, function, setup_size, &part);
}
