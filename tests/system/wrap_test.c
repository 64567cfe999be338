// SPDX-License-Identifier: GPL-2.0-or-later
/* The three kinds of ring, filled by the kernel and drained in random steps over many laps. */
#include <bpf/bpf.h>
#include <sys/prctl.h>

#include "perfdata/format.h"
#include "record/bpf/backward_ring.h"
#include "support/dice.h"
#include "sys/bpf_ring.h"
#include "sys/perf_event.h"

#define STEPS 2000
#define LARGEST_COMM_RECORD 32
#define LARGEST_BPF_RECORD 256

/* Each change of this thread's name is a record, of one of two sizes, that holds its number. */
static void write_names(long *next, long count)
{
	char name[32];

	while (count--) {
		snprintf(name, sizeof(name), "%0*ld", (int)dice(16), (*next)++);
		assert_int_equal(prctl(PR_SET_NAME, name), 0);
	}
}

static int open_names(struct perf_ring *ring, bool overwrites)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.comm = 1,
					.write_backward = overwrites };
	int fd = perf_event_open(&attr, 0, -1);

	assert_true(fd >= 0);
	assert_int_equal(perf_ring_init(ring, fd, getpagesize() << dice(2), overwrites), 0);
	return fd;
}

/* Takes the next record, and returns the number in it. */
static long take_name(struct perf_ring *ring, struct perf_event_header header)
{
	uint64_t words[LARGEST_COMM_RECORD / 8];
	const struct perf_record_comm *record = (void *)words;

	assert_int_equal(header.type, PERF_RECORD_COMM);
	assert_in_range(header.size, sizeof(*record) + 8, sizeof(words));
	perf_ring_copy(ring, words, header.size);
	for (size_t i = 0; i < header.size / 8; i++)
		assert_int_equal(perf_ring_word(ring, 8 * i), words[i]);
	assert_int_equal(record->tid, gettid());
	perf_ring_skip(ring, header.size);
	return atol(record->comm);
}

static void a_perf_ring_gives_or_counts_each_record(UNUSED void **state)
{
	CLEANUP(perf_ring_deinit) struct perf_ring ring = { 0 };
	AUTO_CLOSE int fd = open_names(&ring, false);
	long written = 0, expected = 0, lost = 0;
	struct perf_event_header header;

	assert_true(fd >= 0);
	for (int step = 0; step < STEPS || expected < written; step++) {
		write_names(&written,
			    step < STEPS ? dice_size(ring.size / 16) : !perf_ring_fill(&ring));
		perf_ring_refresh(&ring);
		assert_in_range(perf_ring_fill(&ring), 0, ring.size);
		for (long n = dice_size(ring.size / 4); n && perf_ring_peek(&ring, &header); n--) {
			if (header.type == PERF_RECORD_LOST) {
				long count = perf_ring_word(
					&ring, offsetof(struct perf_record_lost, count));

				expected += count;
				lost += count;
				perf_ring_skip(&ring, header.size);
			} else {
				assert_int_equal(take_name(&ring, header), expected++);
			}
		}
		if (dice(4))
			perf_ring_release(&ring);
	}
	assert_int_equal(expected, written);
	assert_in_range(lost, 1, written - 1);
	assert_true(ring.tail > 50 * ring.size);
}

static void a_backward_ring_gives_the_newest_records(UNUSED void **state)
{
	CLEANUP(perf_ring_deinit) struct perf_ring ring = { 0 };
	AUTO_CLOSE int fd = open_names(&ring, true);
	long written = 0, overruns = 0;
	AUTO_BUF storage = { 0 };
	uint64_t seen_head = 0;

	for (int step = 0; step < STEPS; step++) {
		long count = dice_size(ring.size / 8) - 1, found = 0, last = -1;
		struct perf_event_header header;
		struct perf_ring view;
		int was_overrun;

		write_names(&written, count);
		was_overrun = backward_ring_copy(&ring, fd, &seen_head, &storage, &view);
		for (; perf_ring_peek(&view, &header); found++) {
			long number = take_name(&view, header);

			assert_true(!found || number == last + 1);
			last = number;
		}
		assert_int_equal(last, count ? written - 1 : -1);
		assert_in_range(found, MIN(count, (long)ring.size / 2 / LARGEST_COMM_RECORD),
				count);
		assert_int_equal(was_overrun, found < count);
		overruns += was_overrun;
	}
	assert_in_range(overruns, 1, STEPS - 1);
}

#define INSN(...) ((struct bpf_insn){ __VA_ARGS__ })

/* A program that sends the first argument's number of bytes, in words that hold the second. */
static int load_sender(int ring_fd)
{
	const struct bpf_insn send[] = {
		INSN(BPF_LDX | BPF_MEM | BPF_DW, .dst_reg = 3, .src_reg = 1),
		INSN(BPF_ALU64 | BPF_AND | BPF_K, .dst_reg = 3, .imm = LARGEST_BPF_RECORD - 1),
		INSN(BPF_LD | BPF_IMM | BPF_DW, .dst_reg = 1, .src_reg = BPF_PSEUDO_MAP_FD,
		     .imm = ring_fd),
		INSN(.imm = 0),
		INSN(BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 2, .src_reg = 10),
		INSN(BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = 2, .imm = -LARGEST_BPF_RECORD),
		INSN(BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = 4, .imm = BPF_RB_NO_WAKEUP),
		INSN(BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ringbuf_output),
		INSN(BPF_JMP | BPF_EXIT, .imm = 0),
	};
	struct bpf_insn code[64] = { INSN(BPF_LDX | BPF_MEM | BPF_DW, .dst_reg = 2, .src_reg = 1,
					  .off = 8) };
	size_t count = 1;

	for (int at = 8; at <= LARGEST_BPF_RECORD; at += 8)
		code[count++] =
			INSN(BPF_STX | BPF_MEM | BPF_DW, .dst_reg = 10, .src_reg = 2, .off = -at);
	memcpy(code + count, send, sizeof(send));
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "wrap_test", "GPL", code,
			     count + ARRAY_SIZE(send), NULL);
}

/* The low byte of a record's word is its size, and the rest its number. */
static bool send_record(int program_fd, uint64_t number)
{
	uint64_t size = 8 + dice(LARGEST_BPF_RECORD - 8),
		 arguments[] = { size, number << 8 | size };
	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	assert_int_equal(bpf_prog_test_run_opts(program_fd, &opts), 0);
	return !opts.retval;
}

static void a_bpf_ring_gives_each_record_whole(UNUSED void **state)
{
	CLEANUP(bpf_ring_deinit) struct bpf_ring ring = { 0 };
	uint64_t sent = 0, taken = 0, refused = 0;
	AUTO_CLOSE int program_fd = -1;

	assert_int_equal(bpf_ring_init(&ring, getpagesize() << dice(2)), 0);
	program_fd = load_sender(ring.fd);
	assert_true(program_fd >= 0);
	for (int step = 0; step < STEPS || taken < sent; step++) {
		for (long n = step < STEPS ? dice_size(ring.size / 64) : 0; n; n--)
			++*(send_record(program_fd, sent) ? &sent : &refused);
		bpf_ring_refresh(&ring);
		assert_int_equal(!bpf_ring_fill(&ring), taken == sent);
		for (long n = dice_size(ring.size / 16); n && bpf_ring_fill(&ring); n--) {
			uint32_t size;
			const char *record = bpf_ring_await(&ring, &size);
			uint64_t word = taken++ << 8 | size;

			for (size_t at = 0; at < size; at += 8)
				assert_memory_equal(record + at, &word, MIN(size - at, 8));
			bpf_ring_skip(&ring, size);
		}
		if (dice(4))
			bpf_ring_release(&ring);
	}
	assert_true(refused && ring.tail > 50 * ring.size);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SEEDED_TEST(a_perf_ring_gives_or_counts_each_record),
		SEEDED_TEST(a_backward_ring_gives_the_newest_records),
		SEEDED_TEST(a_bpf_ring_gives_each_record_whole),
	};

	return RUN_TESTS(tests, argc, argv);
}
