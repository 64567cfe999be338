// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a small recording with every kind of event, as DIR/hytrace.data, and DIR/calls. */
#include "calls/call_table.h"
#include "perfdata/layout.h"
#include "support/forge.h"
#include "support/forge_perf.h"

#define MS 1000000ULL

static void add_samples(uint32_t tid, uint64_t time)
{
	const uint64_t *stack = STACK(KERNEL(0), USER(1), USER(0));

	SAMPLE(FORGED_CLOCK, 10, tid, .time = time, .period = MS, .stack = stack);
	SAMPLE(FORGED_FAULTS, 10, tid, .time = time + 1, .stack = STACK(USER(1)));
	SAMPLE(FORGED_ENTER_LSEEK, 10, tid, .time = time + 2, RAW(forged_syscall, 8, { 3, 4, 1 }));
	SAMPLE(FORGED_EXIT_LSEEK, 10, tid, .time = time + 3, RAW(forged_syscall, 8, { -9 }));
	SAMPLE(FORGED_RAW_ENTER, 10, tid, .time = time + 4, RAW(forged_syscall, 9, { 0, 4096, 3 }));
	SAMPLE(FORGED_RAW_EXIT, 10, tid, .time = time + 5, RAW(forged_syscall, 9, { 0 }));
	SAMPLE(FORGED_WAKER, 10, tid, .time = time + MS, .stack = stack,
	       RAW(forged_waker, tid, 10, 10, 1, "app"));
	SAMPLE(FORGED_OFF_CPU, 10, tid, .time = time + 2 * MS, .period = MS + 9, .address = 1000,
	       .stack = stack);
}

/* Every argument, result and word is this, so it serves as an address and as a count. */
#define ANY 2

static void add_pieces(struct buf *out, enum hy_call_tag tag, size_t head_at, size_t head_size)
{
	static const uint32_t sizes[] = { [HY_PIECE_BYTES] = 160,
					  [HY_PIECE_STRING] = 8,
					  [HY_PIECE_COUNT] = 8,
					  [HY_PIECE_FILE] = 24 };

	for (size_t kind = 0; kind < ARRAY_SIZE(sizes); kind++) {
		buf_add(out, &(struct hy_piece){ ANY, sizes[kind], kind, .tag = tag },
			sizeof(struct hy_piece));
		for (size_t at = 0; at < sizes[kind]; at += sizeof(uint64_t))
			buf_add_u64(out, ANY);
	}
	((struct hy_call_head *)(out->data + head_at))->pieces =
		head_size | (out->size - head_at - head_size) << 16;
}

static void forge_call(uint32_t abi, int number, const struct call_variant *variant)
{
	const struct call_spec *spec = call_spec_of(abi, number);
	struct hy_call_entry entry = { { .number = number, .abi = abi },
				       { ANY, ANY, ANY, ANY, ANY, ANY } };
	struct hy_call_exit exit = { entry.head, ANY };
	AUTO_BUF records = { 0 };
	size_t exit_at;

	if (variant)
		entry.arguments[spec->variants->selector] = variant->match;
	/* The mode comes last in the first word, and what is before it is left out. */
	buf_add(&records, "       c", sizeof(uint64_t));
	buf_add(&records, &entry, sizeof(entry));
	add_pieces(&records, HY_TAG_INPUT, sizeof(uint64_t), sizeof(entry));
	exit_at = records.size;
	buf_add(&records, &exit, sizeof(exit));
	add_pieces(&records, HY_TAG_OUTPUT, exit_at, sizeof(exit));
	test_write_file(
		test_format("calls/%u-%s-%x", abi, spec->name, variant ? variant->match : 0),
		records.data + 7, records.size - 7);
}

static void forge_calls(void)
{
	run_ok("mkdir calls");
	for (uint32_t abi = CALL_NATIVE_ABI; abi <= CALL_NATIVE_ABI + 1; abi++) {
		for (int number = 0; number < HY_CALL_NUMBERS; number++) {
			const struct call_spec *spec = call_spec_of(abi, number);

			if (spec->args[0])
				forge_call(abi, number, NULL);
			for (size_t i = 0; spec->variants && i < spec->variants->count; i++)
				forge_call(abi, number, &spec->variants->items[i]);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 2 || test_setup(NULL))
		return 2;
	forge_begin(true);
	forge_kernel(NAMES("schedule"));
	forge_process(10, "app", NAMES("main", "_ZN3app4workEv"));
	synth_task(&forged, PERF_RECORD_FORK, 0, 10, 10, forge_at(10, 11, 2 * MS));
	synth_task(&forged, PERF_RECORD_EXIT, 0, 10, 10, forge_at(10, 11, 8 * MS));
	synth_comm(&forged, "next", PERF_RECORD_MISC_COMM_EXEC, forge_at(10, 10, 9 * MS));
	forge_file("track");
	add_samples(10, MS);
	forge_file("10");
	add_samples(11, 4 * MS);
	synth_lost_samples(&forged, 3, forge_at(10, 11, 7 * MS));
	forge_file("11");
	forge_life(10, 10, "app", 1, 10 * MS, MS);
	forge_life(10, 11, "app", 2 * MS, 8 * MS, MS);
	forge_perf_group("group.pipe", false);
	forge_perf_deferred("deferred.pipe");
	forge_perf_off_cpu("off-cpu.pipe");
	forge_perf_calls("calls.pipe", 2);
	forge_perf_strangers("strangers.pipe");
	forge_calls();
	run_ok("cp -r " RECORDING_DEFAULT_PATH " calls *.pipe '%s'", argv[1]);
	return !!test_teardown(NULL);
}
