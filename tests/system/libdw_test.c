// SPDX-License-Identifier: GPL-2.0-or-later
/* The stacks of real programs, frame by frame against those that libdw finds in a copy. */
#include <inttypes.h>

#include "analysis/stream/analysis.h"
#include "support/libdw_stack.h"
#include "support/test.h"

#define MAX_SHOWN 20

struct comparison {
	struct libdw_machine machine;
	long samples, rooted, by_bpf, different;
	long guessed; /* they differ only from where libdw has no CFI, and tries the frame pointer
		       */
};

/* Returns the number of the first frame that differs, or -1. */
static long find_difference(const struct stack_entry *ours, size_t depth,
			    const struct libdw_stack *theirs)
{
	for (size_t i = 0; i < MIN(depth, theirs->depth); i++) {
		const struct libdw_frame *frame = &theirs->frames[i];

		/* BPF stores an address that a signal interrupted plus one. */
		if (ours[i].address != frame->pc &&
		    !(i && frame->is_activation && ours[i].address == frame->pc + 1))
			return i;
	}
	return depth == theirs->depth ? -1 : (long)MIN(depth, theirs->depth);
}

static void show_difference(const struct trace_event *event, const struct stack_entry *ours,
			    size_t depth, const struct libdw_stack *theirs, size_t at)
{
	const struct frame *callee = ours[at ? at - 1 : 0].frame;

	print_message(
		"%s: %zu frames (%s, end %d) against libdw's %zu; they part after %zu, at %s (%s+%#" PRIx64
		"), which has %s\n",
		event->comm, depth, ending_name(event->ending),
		HY_STACK_END_OF(event->record->header->misc), theirs->depth, at,
		callee->function->name, callee->function->object->name, callee->offset,
		theirs->frames[at ? at - 1 : 0].has_cfi ? "CFI" : "no CFI");
}

static bool has_user_frames(const struct decoded_record *record)
{
	for (uint32_t i = 0; i < record->callchain_length; i++)
		if (record->callchain[i] == PERF_CONTEXT_USER)
			return true;
	return false;
}

static int compare(void *context, UNUSED unsigned int worker, struct resolver *resolver,
		   struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	bool is_in_copy = HY_STACK_END_OF(record->header->misc) == HY_STACK_IN_COPY;
	struct comparison *comparison = context;
	static struct libdw_stack theirs;
	static struct decoded_record native;
	size_t first = 0;
	long at;

	libdw_machine_apply(&comparison->machine, record);
	if (event->kind != TRACE_SAMPLE || !record->user_registers)
		return 0;
	comparison->samples++;
	/* Its registers are those of some caller. */
	if (is_in_copy && has_user_frames(record))
		return 0;
	libdw_unwind(&comparison->machine, record, &theirs);
	if (!theirs.reaches_root)
		return 0;
	/* libdw knows nothing of Python's own frames. */
	native = *record;
	native.runtime_frame_count = 0;
	event->record = &native;
	assert_int_equal(resolver_stack(resolver, event), 0);
	comparison->rooted++;
	comparison->by_bpf += !is_in_copy;
	while (first + 1 < event->depth &&
	       event->stack[first].frame->function->object->kind == CODE_KERNEL)
		first++;
	at = find_difference(event->stack + first, event->depth - first, &theirs);
	if (at < 0 && event->ending == ENDING_WHOLE)
		return 0;
	if (at > 0 && !theirs.frames[at - 1].has_cfi)
		comparison->guessed++;
	else
		comparison->different++;
	if (comparison->different + comparison->guessed <= MAX_SHOWN)
		show_difference(event, event->stack + first, event->depth - first, &theirs,
				at < 0 ? theirs.depth : (size_t)at);
	return 0;
}

static struct comparison compare_on(const char *command)
{
	CLEANUP(selection_deinit) struct selection everything = { 0 };
	struct comparison comparison = { 0 };
	struct visitor visitor = { .resolve = { .inlines = INLINE_NEVER,
						.shows_interpreter = true },
				   .is_lazy = true,
				   .visit = compare,
				   .context = &comparison };
	AUTO(analysis) *analysis = NULL;
	struct error err;

	run_ok("HYTRACE_CHECK_UNWIND=1 hytrace -F $((3000 / ${HYTRACE_TEST_SCALE:-1})) -- %s",
	       command);
	assert_int_equal(analysis_open("hytrace.data", &(struct symbol_opts){ 0 }, &everything,
				       &analysis, &err),
			 0);
	assert_int_equal(analysis_visit_in_order(analysis, &visitor, &err), 0);
	libdw_machine_deinit(&comparison.machine);
	print_message(
		"%.12s: of %ld stacks libdw takes %ld to the root; BPF has unwound %ld of those; %ld differ, and %ld where libdw guesses\n",
		command, comparison.samples, comparison.rooted, comparison.by_bpf,
		comparison.different, comparison.guessed);
	return comparison;
}

static void real_programs_have_the_frames_that_libdw_finds(UNUSED void **state)
{
	static const char source[] =
		"#include <stdio.h>\n"
		"#define F(n) int f##n(int *p, int k) { int s = 0; while (k--) s += p[k] % n; return printf(\"%d\", s); }\n"
		"#define G(n) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8)\n"
		"#define H(n) G(n##1) G(n##2) G(n##3) G(n##4) G(n##5) G(n##6) G(n##7) G(n##8)\n"
		"H(1)\n";
	static const char *const commands[] = {
		"/usr/bin/python3 -IS -c 'import json, re, time, zlib\n"
		"for i in range(1500):\n"
		"    text = json.dumps({str(n): [n, time.time()] for n in range(50)})\n"
		"    sorted(json.loads(text), key=lambda k: re.sub(\"1\", \"\", k))\n"
		"    zlib.compress(text.encode())'",
		"perl -e '$SIG{USR1} = sub { $n++ }; for (1 .. 10000) { kill USR1 => $$; "
		"my %h = map { $_ => sprintf \"%x\", $_ } 1 .. 40; join(\",\", sort values %h) =~ s/a+/b/gr }'",
		"/usr/bin/gcc -O2 -c many.c",
	};
	/* Without them BPF finds no file, and all stacks come from copies. */
	bool has_maple_trees = !run("grep -q maple_tree /sys/kernel/btf/vmlinux").status;
	long rooted = 0, different = 0;

	test_write_file("many.c", source, strlen(source));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct comparison comparison = compare_on(commands[i]);

		assert_true(comparison.rooted > comparison.samples / 2);
		assert_true(comparison.by_bpf > 0 || !has_maple_trees);
		rooted += comparison.rooted;
		different += comparison.different;
	}
	assert_in_range(different, 0, rooted / 1000);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(real_programs_have_the_frames_that_libdw_finds),
	};

	return RUN_TESTS(tests, argc, argv);
}
